/* What a worker has to say, on its way to the log.
 *
 * Its standard error is a pipe, because drivers and compilers quote clients' text there. Every line
 * is escaped and marked as the worker's, and each user's workers share an allowance. */
#pragma once

#include "daemon/supervisor/user.h"

typedef struct Chatter Chatter;

/* NULL on failure, with errno. `worker` must outlive it. The caller closes `write_end`. */
Chatter *chatter_new(uv_loop_t *loop, User *user, const WorkerIdentity *worker, int *write_end);
/* Logs what is still in the pipe first. */
void chatter_free(Chatter *chatter);
/* For a line that the worker itself has logged. */
void chatter_relay(const Chatter *chatter, const ControlLog *line);
