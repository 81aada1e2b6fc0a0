#include "daemon/common/log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic LogLevel threshold = LOG_LEVEL_INFO;
static void (*redirection)(LogLevel level, const char *line);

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

void log_write(LogLevel level, const char *format, ...)
{
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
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
    fprintf(stderr, "clmuxd[%d]: %s%s\n", (int)getpid(), labels[level], escaped);
}
