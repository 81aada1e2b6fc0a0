/* What a worker has to say, on its way to the log.
 *
 * Its standard error is a pipe, because drivers and compilers quote clients' text there. Every line
 * is escaped and marked as the worker's, and each user's workers share an allowance. */
#pragma once

#include "daemon/supervisor/user.h"

typedef struct LogRelay LogRelay;

/* NULL on failure, with errno. `worker` must outlive it. The caller closes `write_end`. */
LogRelay *log_relay_new(uv_loop_t *loop, User *user, const WorkerIdentity *worker, int *write_end);
/* Logs what is still in the pipe first. */
void log_relay_free(LogRelay *log_relay);
/* For a line that the worker itself has logged. */
void log_relay_pass(const LogRelay *log_relay, const ControlLog *line);
