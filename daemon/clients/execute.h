/* Carries out one message, including the rules for a halted queue. */
#pragma once

#include "daemon/clients/call.h"

/* Whether a queue is halted. A zeroed HaltState is not. */
typedef struct {
    uint32_t queue_id;
    Halt *halt;
    /* An array of the slots whose creation it has skipped. Holding them keeps the mark on them. */
    Writer skipped;
} HaltState;

/* For a queue that goes away. The client was never told, so what the halt spoiled stays spoiled. */
void halt_state_deinit(HaltState *state);

/* Adds to `skipped`. False if out of memory. */
bool halt_state_keep(HaltState *state, Slot *slot);
/* Whether it is a `sync` that would lift its queue's halt. */
bool message_resumes(const Message *message);

/* Runs `call->message`, or goes on with it.
 *
 * STEP_DONE: for a request, the whole answer is now in `call`, be it a result or an error. The
 * caller owns its descriptor, and a reference to the memory of its payload.
 * STEP_WAIT: nothing was written; call again when the task is woken.
 * STEP_FAILED: the connection cannot go on, since the worker has failed or memory has run out.
 *
 * Without a `state` there is no queue to halt, so a failed notification gives STEP_FAILED too. */
Step execute_message(Call *call, HaltState *state);
/* Adds a message that has been carried out to the figures. execute_message() does so itself. */
void execute_count(const Call *call, const Message *message);
