/* Feeds a long command to the device a slice at a time, so that others get their turns in between.
 *
 * To everyone else the command counts as enqueued at once: its batch stays open and holds all that
 * it uses, and its queue is lent until the last slice has gone. Later commands of that queue wait,
 * and so do conflicting ones of other queues, so nobody ever sees it half done. For the same reason
 * it goes on to its end even if its client leaves, unless all that it writes has been freed. */
#pragma once

#include "daemon/core/commands/access.h"

/* A slice of bytes starts at a multiple of this, which suits every pattern and every copy engine.
 */
#define SLICE_ALIGNMENT KIB(64)

/* A command that writes more storages than this always goes on to its end. */
#define SLICER_RESULTS_MAX 8

typedef struct Slicer Slicer;

/* The first member of an allocation from malloc(), which is freed after the last slice. */
struct Slicer {
    /* Enqueues one slice, and counts it with queue_count(). It must not wait. */
    Step (*enqueue)(Slicer *slicer, uint64_t index);
    void (*deinit)(Slicer *slicer); /* optional */
    uint64_t count;
    uint32_t width;

    Task task;
    Queue *queue;
    Scheduler *scheduler;
    uint64_t done;
    size_t result_count;
    const Block *results[SLICER_RESULTS_MAX]; /* that it writes; the open batch holds them */
};

/* Takes over the slicer, whose first four fields are set. It comes in place of an enqueue, inside
 * an access that has begun. It fails only if the first slice does, with nothing enqueued. */
Step slicer_start(Slicer *slicer, const Access *access);
