#include "daemon/common/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/common/clock.h"

#define BURST_LINES 40
#define BURST_SECONDS 10

static _Atomic LogLevel threshold = LOG_LEVEL_INFO;
static void (*redirection)(LogLevel level, const char *line);
static bool is_journal;

/* The variable is inherited by processes whose standard error has since gone elsewhere. */
void log_start(LogLevel level)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat info;
    char identity[48] = "";
    if (journal && fstat(STDERR_FILENO, &info) == 0) {
        text_append(identity, sizeof identity, "%ju:%ju", (uintmax_t)info.st_dev,
                    (uintmax_t)info.st_ino);
        is_journal = strcmp(identity, journal) == 0;
    }
    log_set_level(level);
}

void log_set_level(LogLevel level)
{
    threshold = level;
}

bool log_wants(LogLevel level)
{
    return level <= threshold;
}

void log_redirect(void (*sink)(LogLevel level, const char *line))
{
    redirection = sink;
}

bool log_admit(LogSite *site, LogLevel level)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!log_wants(level) || log_wants(LOG_LEVEL_DEBUG))
        return log_wants(level);

    uint64_t now = uv_hrtime(), earlier = 0;
    pthread_mutex_lock(&lock);
    if (site->lines == 0 || now > site->since_ns + BURST_SECONDS * NS_PER_SECOND) {
        earlier = site->lines;
        *site = (LogSite){.since_ns = now};
    }
    uint64_t number = ++site->lines;
    pthread_mutex_unlock(&lock);

    if (earlier > BURST_LINES)
        log_write(level, "%" PRIu64 " lines like the next were left out", earlier - BURST_LINES);
    if (number == BURST_LINES)
        log_write(level, "after the next line, more like it are left out for up to %d s",
                  BURST_SECONDS);
    return number <= BURST_LINES;
}

void log_write(LogLevel level, const char *format, ...)
{
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    static const int priorities[] = {LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
    if (!log_wants(level))
        return;

    char raw[LOG_LINE_BYTES], escaped[LOG_LINE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(raw, sizeof raw, format, args);
    va_end(args);
    if (redirection) {
        redirection(level, raw);
        return;
    }
    text_escape(escaped, sizeof escaped, text_of(raw));
    if (is_journal)
        fprintf(stderr, "<%d>%s\n", priorities[level], escaped);
    else
        fprintf(stderr, "clmuxd[%d]: %s%s\n", (int)getpid(), labels[level], escaped);
}
