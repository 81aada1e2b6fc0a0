#include "daemon/supervisor/log_relay.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/log.h"

/* Room for several sanitizer reports. */
#define ALLOWANCE_BYTES KIB(256)
#define ALLOWANCE_NS (60 * NS_PER_SECOND)
#define PREFIX_BYTES 40
#define READ_BYTES KIB(16)
/* A full pipe and more. A process that the worker started may still be writing. */
#define LAST_READS 8

struct LogRelay {
    uv_poll_t poll;
    int fd;
    User *user;
    const WorkerIdentity *worker;
    size_t length;
    char line[512];
};

static bool spend_allowance(User *user, size_t bytes)
{
    uint64_t now = uv_hrtime();
    if (now - user->logged_since_ns > ALLOWANCE_NS) {
        user->logged_since_ns = now;
        user->logged_bytes = 0;
    }
    if (user->logged_bytes > ALLOWANCE_BYTES)
        return false;
    user->logged_bytes += PREFIX_BYTES + bytes;
    if (user->logged_bytes <= ALLOWANCE_BYTES)
        return true;
    log_warning("the workers of uid %u say too much, and go unheard for up to a minute", user->uid);
    return false;
}

static void say(const LogRelay *log_relay, LogLevel level, const char *source, Text text)
{
    char escaped[LOG_LINE_BYTES - PREFIX_BYTES];
    if (!log_wants(level))
        return;
    text_escape(escaped, sizeof escaped, text);
    if (log_wants(LOG_LEVEL_DEBUG) || spend_allowance(log_relay->user, strlen(escaped)))
        log_write(level, "worker %d%s: %s", log_relay->worker->pid, source, escaped);
}

void log_relay_pass(const LogRelay *log_relay, const ControlLog *line)
{
    if (line->level <= LOG_LEVEL_DEBUG)
        say(log_relay, (LogLevel)line->level, "",
            (Text){line->text, strnlen(line->text, sizeof line->text)});
}

static void end_line(LogRelay *log_relay)
{
    if (log_relay->length)
        say(log_relay, LOG_LEVEL_INFO, " stderr", (Text){log_relay->line, log_relay->length});
    log_relay->length = 0;
}

static ssize_t read_some(LogRelay *log_relay)
{
    char bytes[READ_BYTES];
    ssize_t length = read(log_relay->fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] != '\n')
            log_relay->line[log_relay->length++] = bytes[i];
        if (bytes[i] == '\n' || log_relay->length == sizeof log_relay->line)
            end_line(log_relay);
    }
    return length;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    if (read_some(CONTAINER_OF(poll, LogRelay, poll)) == 0)
        uv_poll_stop(poll);
}

LogRelay *log_relay_new(uv_loop_t *loop, User *user, const WorkerIdentity *worker, int *write_end)
{
    int ends[2] = {-1, -1};
    LogRelay *log_relay = calloc(1, sizeof *log_relay);
    if (!log_relay || pipe2(ends, O_CLOEXEC) < 0 ||
        uv_poll_init(loop, &log_relay->poll, ends[0]) < 0) {
        descriptor_close(&ends[0]);
        descriptor_close(&ends[1]);
        free(log_relay);
        return NULL;
    }
    log_relay->fd = ends[0];
    log_relay->user = user;
    log_relay->worker = worker;
    *write_end = ends[1];
    uv_poll_start(&log_relay->poll, UV_READABLE, on_readable);
    return log_relay;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, LogRelay, poll));
}

void log_relay_free(LogRelay *log_relay)
{
    if (!log_relay)
        return;
    for (int i = 0; i < LAST_READS && read_some(log_relay) > 0; i++)
        continue;
    end_line(log_relay);
    uv_close((uv_handle_t *)&log_relay->poll, on_closed);
    descriptor_close(&log_relay->fd);
}
