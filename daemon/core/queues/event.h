/* A point in a queue that a client can hold on to, and optionally the timestamps of the command
 * that ends there.
 *
 * An event is complete when its ticket has passed, so an event without timestamps costs the driver
 * nothing but the end of a batch. */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/opencl/timing.h"

typedef struct Queue Queue;

/* A point in a queue: the end of one of its batches. A zeroed Ticket has passed. */
typedef struct {
    Queue *queue;
    uint64_t batch;
} Ticket;

/* Moves the device's clock, which may count from 1970, so that it counts from about the daemon's
 * start. Its readings then fit the integers of every client's language. */
typedef struct {
    uint64_t epoch_ns; /* that start, on the host's clock. A hand-over passes it on. */
    bool is_set;
    uint64_t origin_ns; /* the same on the device's clock, modulo 2^64 */
    uint64_t latest_ns; /* the greatest timestamp that any event has been given */
} EventClock;

typedef struct {
    Object object;
    Ticket ticket;
    Object *failure; /* why its command never ran, in the terms of whoever made the event */

    bool is_timed;
    /* Until the event is complete: the fence of the command's launch, or else of a marker that was
     * put before the command. NULL if the command gave the device nothing to do. */
    Fence *start;
    bool start_is_launch;
    bool has_timestamps;
    Timestamps timestamps;
} Event;

extern const ObjectType event_type;

/* NULL if out of memory. */
Event *event_new(bool is_timed);
/* Takes the timestamps once `end`, the fence behind the command, has passed. */
void event_read_timestamps(Event *event, Fence *end, EventClock *clock, uint64_t now_ns);
/* The epoch with which another worker's timestamps come after all of this one's. It is earlier than
 * this clock's own if the device's clock has gained on the host's. */
uint64_t event_clock_epoch_for_heir(const EventClock *clock, uint64_t now_ns);
