#include "daemon/supervisor/chatter.h"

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

struct Chatter {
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
    if (now - user->chatter_since_ns > ALLOWANCE_NS) {
        user->chatter_since_ns = now;
        user->chatter_bytes = 0;
    }
    if (user->chatter_bytes > ALLOWANCE_BYTES)
        return false;
    user->chatter_bytes += PREFIX_BYTES + bytes;
    if (user->chatter_bytes <= ALLOWANCE_BYTES)
        return true;
    log_warning("the workers of uid %u say too much, and go unheard for up to a minute", user->uid);
    return false;
}

static void say(const Chatter *chatter, LogLevel level, const char *source, Text text)
{
    char escaped[LOG_LINE_BYTES - PREFIX_BYTES];
    if (!log_wants(level))
        return;
    text_escape(escaped, sizeof escaped, text);
    if (log_wants(LOG_LEVEL_DEBUG) || spend_allowance(chatter->user, strlen(escaped)))
        log_write(level, "worker %d%s: %s", chatter->worker->pid, source, escaped);
}

void chatter_relay(const Chatter *chatter, const ControlLog *line)
{
    if (line->level <= LOG_LEVEL_DEBUG)
        say(chatter, (LogLevel)line->level, "",
            (Text){line->text, strnlen(line->text, sizeof line->text)});
}

static void end_line(Chatter *chatter)
{
    if (chatter->length)
        say(chatter, LOG_LEVEL_INFO, " stderr", (Text){chatter->line, chatter->length});
    chatter->length = 0;
}

static ssize_t read_some(Chatter *chatter)
{
    char bytes[READ_BYTES];
    ssize_t length = read(chatter->fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] != '\n')
            chatter->line[chatter->length++] = bytes[i];
        if (bytes[i] == '\n' || chatter->length == sizeof chatter->line)
            end_line(chatter);
    }
    return length;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    if (read_some(CONTAINER_OF(poll, Chatter, poll)) == 0)
        uv_poll_stop(poll);
}

Chatter *chatter_new(uv_loop_t *loop, User *user, const WorkerIdentity *worker, int *write_end)
{
    int ends[2] = {-1, -1};
    Chatter *chatter = calloc(1, sizeof *chatter);
    if (!chatter || pipe2(ends, O_CLOEXEC) < 0 || uv_poll_init(loop, &chatter->poll, ends[0]) < 0) {
        descriptor_close(&ends[0]);
        descriptor_close(&ends[1]);
        free(chatter);
        return NULL;
    }
    chatter->fd = ends[0];
    chatter->user = user;
    chatter->worker = worker;
    *write_end = ends[1];
    uv_poll_start(&chatter->poll, UV_READABLE, on_readable);
    return chatter;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Chatter, poll));
}

void chatter_free(Chatter *chatter)
{
    if (!chatter)
        return;
    for (int i = 0; i < LAST_READS && read_some(chatter) > 0; i++)
        continue;
    end_line(chatter);
    uv_close((uv_handle_t *)&chatter->poll, on_closed);
    descriptor_close(&chatter->fd);
}
