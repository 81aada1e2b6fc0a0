/* Repeats the commands that a donor's driver never ran.
 *
 * Each goes through the ordinary path, on a queue of its client's, so the watchdog blames the right
 * one if it too is endless. They run in their first order, one after the other, because what kept
 * them in order through host memory is not in the manifest.
 *
 * The storages already count these commands as done. So their versions stay as they are, and a
 * command may write to one that has become read-only or mapped since. */
#pragma once

#include "daemon/core/commands/transfer.h"
#include "daemon/handover/load_command.h"

/* Set the first three fields, and zero the rest. */
typedef struct {
    Engine *engine;
    const Writer *commands; /* an array of pointers to ReplayCommand */
    Task *waiter;           /* woken whenever replay_enqueue() can go on */
    size_t enqueued;
    Table works; /* by owner */
    Ticket last;
} Replay;

/* Once this is done, the commands have finished when `last` has passed. A failure leaves its cause
 * in the waiter. */
Step replay_enqueue(Replay *replay);
void replay_deinit(Replay *replay);
