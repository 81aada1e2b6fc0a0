/* Declares the worker stuck when a kernel or a compile takes too long. Neither can be cancelled, so
 * the worker will have to end.
 *
 * A launch that is not known to be quick has a fence to itself and is timed alone. Quick launches
 * share a fence, and their batch is allowed the time-out once for each of them. An endless kernel
 * among them is thus caught late, but a healthy one is never ended. Only the batch that has been
 * ready for longest is timed, so that waiting behind a neighbour does not count. */
#pragma once

#include "daemon/common/report.h"
#include "daemon/core/queues/queue.h"

typedef struct Watchdog {
    Queues *queues;
    uv_timer_t timer;
    uint64_t ticked_ns;
    /* Whether ending the worker would cost nobody a connection or a buffer. */
    bool (*is_worker_unused)(const struct Watchdog *watchdog);
    /* Once the worker is stuck, what it is stuck on. One of them is set. */
    const Queue *stuck_queue;
    const Job *stuck_job;
} Watchdog;

void watchdog_init(Watchdog *watchdog, Queues *queues, bool (*is_worker_unused)(const Watchdog *));
/* Starts the timer if there is something to time. It stops by itself. */
void watchdog_arm(Watchdog *watchdog);
/* The queue most likely to be running a kernel, preferably one of this name. NULL if none is. It is
 * certain if no other client is running a kernel of that name. */
const Queue *watchdog_find_suspect(Queues *queues, const char *kernel, bool *is_certain);
/* A queue whose kernel has outlived its client by --orphan-timeout, or NULL. */
const Queue *watchdog_find_orphan(const Queues *queues);
void watchdog_describe_orphan(const Queue *orphan, ControlFault *fault);
/* Leaves the report alone unless a kernel has outlived its client by --orphan-timeout. */
void watchdog_report_orphan(const Queues *queues, OrphanReport *report);
