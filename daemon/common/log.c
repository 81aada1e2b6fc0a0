#include "daemon/common/log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic LogLevel threshold = LOG_LEVEL_INFO;

void log_set_level(LogLevel level)
{
    threshold = level;
}

void log_write(LogLevel level, const char *format, ...)
{
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    if (level > threshold)
        return;

    char raw[1024], escaped[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(raw, sizeof raw, format, args);
    va_end(args);
    text_escape(escaped, sizeof escaped, text_of(raw));
    fprintf(stderr, "clmuxd[%d]: %s%s\n", (int)getpid(), labels[level], escaped);
}
