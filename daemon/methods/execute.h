/* Carries out one decoded message, including the rules for a halted queue. */
#pragma once

#include "daemon/common/envelope.h"
#include "daemon/methods/method.h"

/* `call` needs its session, result and message filled in.
 *
 * STEP_DONE: for a request, the whole answer is now in `call`, be it a result or an error. The
 * caller owns its descriptor, and a reference to the memory of its payload.
 * STEP_WAIT: nothing was written; call again when the session's task is woken.
 * STEP_FAILED: the worker has failed, and nothing was written. */
Step execute_message(Call *call, const Envelope *envelope);
