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

void log_set_level(LogLevel level);
bool log_wants(LogLevel level);
/* Gives every later line, not yet escaped, to `sink` instead. Only before there are threads. */
void log_redirect(void (*sink)(LogLevel level, const char *line));
/* The line is escaped as a whole, so no argument can forge another or drive a terminal. */
void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
