/* One client's commands on the device.
 *
 * Commands are grouped into batches. A batch holds references to what its commands use and ends in
 * one fence, so a command costs no event of its own. Batches are numbered across the worker, and a
 * queue is never freed, only reused: a (queue, number) pair can be kept and checked at any time. */
#pragma once

#include "daemon/core/lane.h"
#include "daemon/core/object.h"
#include "daemon/core/task.h"
#include "daemon/opencl/stream.h"

typedef struct Queue Queue;

/* A point in a queue. A zeroed Ticket has passed. */
typedef struct {
    Queue *queue;
    uint64_t batch;
} Ticket;

#define WORKLOAD_NEVER_QUICK 1

/* What the watchdog needs to know about a run of commands. */
typedef struct {
    uint32_t commands, kernels;
    uint64_t fingerprint; /* set if its only kernel is not known to be quick */
    const char *kernel_name;
    Ticket awaits;
} Workload;

typedef struct {
    List link;
    uint64_t number;
    Fence *fence; /* in an open batch: of its last command, if that has one */
    bool watched;
    Workload workload;
    uint64_t staged_bytes;
    Object **holds;
    size_t hold_count, hold_capacity;
} Batch;

struct Queue {
    Engine *engine;
    List link; /* among the busy queues, or the spare ones */
    Stream *stream;
    bool is_timed;

    Batch *open;
    List sealed;
    uint64_t newest, newest_sealed, finished; /* batch numbers */
    uint32_t commands;                        /* in flight */
    uint64_t staged_bytes;                    /* in flight */
    bool needs_flush;
    bool is_lent;
    List waiters;   /* woken by all progress */
    Task *listener; /* likewise, but for good */

    bool in_use;
    int32_t client_pid;
    uint64_t head_since_ns, busy_ns;
    uint64_t running_ns, compiling_ns; /* of the oldest batch, as the watchdog has counted them */

    Job job; /* makes the stream */
    bool making_stream, wants_timing;
    Stream *made_stream;
    Error failure;
};

/* All the queues of a worker. */
typedef struct {
    List busy;  /* with sealed batches */
    List spare; /* unused, with a stream */
    List bare;  /* unused, without one */
    List spare_batches;
    size_t spare_streams, spare_batch_count;
} Queues;

static inline bool queue_is_idle(const Queue *queue)
{
    return !queue->open && list_is_empty(&queue->sealed);
}

static inline bool ticket_has_passed(Ticket ticket)
{
    return !ticket.queue || ticket.batch <= ticket.queue->finished;
}

Queue *queue_acquire(Engine *engine);
/* What has been submitted still runs. */
void queue_release(Queue *queue);

/* Waits until the queue can take a command. */
Step queue_ready(Queue *queue, Task *task);
/* Waits until all commands have finished. */
Step queue_drain(Queue *queue, Task *task);
/* Waits until launches can be timed. */
Step queue_enable_timing(Queue *queue, Task *task);
/* Orders later commands after a point in another queue. Comes before a command's holds. */
Step queue_follow(Queue *queue, Task *task, Ticket ticket);

/* Keeps an object until the commands enqueued so far, and the next, have finished. */
Step queue_hold(Queue *queue, Task *task, void *object);
/* Accounts for a command just enqueued, after at least one hold. Takes over its fence, if any. */
void queue_count(Queue *queue, Fence *fence);
/* Also for an upload: what comes from staging memory counts against the queue until it is done. */
void queue_count_upload(Queue *queue, const Object *source, uint64_t bytes);
/* Whether a launch's own fence would also wait for other queues, unlike one from queue_mark(). */
bool queue_is_crowded(const Queue *queue);
/* A fence behind the commands so far. If there is none to be had, the worker has failed. */
Fence *queue_mark(Queue *queue);
/* Gives the commands so far a fence for the watchdog, without ending the batch. */
void queue_checkpoint(Queue *queue);
/* Ends the open batch, if there is one. */
void queue_seal(Queue *queue);
/* Seals, and has the driver start on everything. */
void queue_submit(Queue *queue);

/* Accounts for the kernels that a library is about to enqueue, after at least one hold. `name` is
 * for fault reports and must be static. Either queue_end_library() or queue_lend() follows. */
void queue_count_library(Queue *queue, const char *name, uint64_t kernels);
/* The library has enqueued them, on this thread. */
void queue_end_library(Queue *queue);
/* Between these, a job on another thread may enqueue on the stream, as part of the open batch.
 * Later commands wait, as do those of other queues that must follow this batch. */
void queue_lend(Queue *queue);
void queue_take_back(Queue *queue);

/* Retires the oldest batch, whose fence has passed. */
void queue_retire(Queue *queue);
