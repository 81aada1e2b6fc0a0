/* Holds commands back until policy.h admits them.
 *
 * A command is held by parking its task before it has enqueued anything, so nothing has to be
 * undone if its client leaves. The policy hears of batches from queue.c. */
#pragma once

#include "daemon/core/queues/board.h"
#include "daemon/core/queues/queue.h"
#include "daemon/core/runtime/fine_timer.h"

typedef struct {
    Queues *queues;
    Board board;
    uint64_t read_ns; /* when the board was last read */
    bool was_active;  /* as of the last post */
    FineTimer timer;
    uint32_t openings; /* see scheduler_open() */
} Scheduler;

void scheduler_init(Scheduler *scheduler, Queues *queues);
/* Follows the runtime's settings after they have been reloaded. */
void scheduler_on_new_settings(Scheduler *scheduler);

/* Waits until the queue may enqueue a command of this width. */
Step scheduler_admit(Scheduler *scheduler, Queue *queue, Task *task, uint32_t width);
/* Between these, every command is admitted at once. A hand-over needs that, since what is under way
 * must all reach the driver even if the device is stuck. They can be nested. */
void scheduler_open(Scheduler *scheduler);
void scheduler_close(Scheduler *scheduler);
/* Whether others have wanted the device lately, so that long commands should go in slices. */
bool scheduler_has_company(const Scheduler *scheduler);

/* In each turn of the loop: first of all; after finished batches have been retired; and last. */
void scheduler_begin_turn(Scheduler *scheduler);
void scheduler_wake_admitted(Scheduler *scheduler);
void scheduler_end_turn(Scheduler *scheduler, bool will_sleep);
