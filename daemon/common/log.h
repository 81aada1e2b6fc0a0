/* One line for each event, on standard error. Safe from any thread. */
#pragma once

#include "proto/error.h"

typedef enum {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
} LogLevel;

#define LOG_LINE_BYTES 1024

/* Also finds out whether standard error is the journal, which wants priorities, not labels. */
void log_start(LogLevel level);
void log_set_level(LogLevel level);
bool log_wants(LogLevel level);
/* Gives every later line, not yet escaped, to `sink` instead. Only before there are threads. */
void log_redirect(void (*sink)(LogLevel level, const char *line));
/* The line is escaped as a whole, so no argument can forge another or drive a terminal. */
void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);

/* One place in the source that logs. */
typedef struct {
    uint64_t since_ns, lines;
} LogSite;

/* Whether the site may write another line now. Past a burst it is silenced for some seconds, which
 * the log is told, with the number of lines lost when the site next speaks. */
bool log_admit(LogSite *site, LogLevel level);

#define log_limited(level, ...)                                                                    \
    do {                                                                                           \
        static LogSite log_site;                                                                   \
        if (log_admit(&log_site, level))                                                           \
            log_write(level, __VA_ARGS__);                                                         \
    } while (0)

#define log_error(...) log_limited(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_limited(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_limited(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
