/* Notices that the device has finished something.
 *
 * After any activity the loop polls fences for a while, which is the quickest way. Then it sleeps:
 * until the driver's callback, or on a timer where callbacks come late or fences may be flags. The
 * timer's period grows with the wait, so its delay stays a small part of the whole.
 *
 * A fence that is only a flag cannot fail (see opencl/beacon.h). Whenever the oldest batch of a
 * queue has such a fence and is late, it is given an event, so a fault is still noticed. */
#pragma once

#include "daemon/core/queues/queue.h"
#include "daemon/core/runtime/fine_timer.h"
#include "proto/spin_budget.h"

typedef struct {
    Queues *queues;
    uv_async_t alarm;
    FenceBell bell;
    bool sleeps_on_timer; /* instead of waiting for callbacks */
    FineTimer timer;

    uint64_t busy_spin_ns; /* while the device has work */
    uint64_t idle_spin_ns; /* for a client's next message; it follows the pauses between them */
    bool is_idle;          /* the device had no work at the end of the last turn */
    bool has_few_cores;
    SpinBudget spin_budget;
    uint64_t active_ns; /* when something last happened */
} Completion;

void completion_init(Completion *completion, Queues *queues);
/* Retires every batch that has finished. */
void completion_collect(Queues *queues);
/* For a turn that has tasks to run. */
void completion_note_activity(Completion *completion);
/* Whether a loop that polls may take another turn first, having polled its sockets at that time.
 * The system call takes longer than a whole turn, and would delay what comes through memory. */
bool completion_may_skip_sockets(const Completion *completion, uint64_t polled_ns);
/* Whether the loop should come round again at once. If not, it is safe to sleep. */
bool completion_keep_polling(Completion *completion);
