/* How long a queue's first message has been waiting, and for what.
 *
 * Waits for the compiler count towards the client's usage. Those for the device are counted by the
 * scheduler and traced with their batch. Any other only shows in a trace. */
#pragma once

#include "daemon/clients/call.h"

/* A zeroed Wait is no wait. */
typedef struct {
    uint64_t since_ns;
    WaitCause cause;
} Wait;

/* After a run of the call that gave STEP_WAIT, or that ended a wait. */
void wait_note(Wait *wait, Call *call, Step step);
/* Of the wait so far, if it is for the compiler. */
uint64_t wait_compiling_ns(const Wait *wait, uint64_t now_ns);

/* These are for while the tracer is on. */

/* Before each run of the call: has it start a batch, and names the batches that it fills. */
void wait_label_batches(const Wait *wait, const Call *call);
/* At the end of the trace: records the wait so far. */
void wait_trace_unfinished(const Wait *wait, const Call *call);
