/* An in-order queue of commands on the device.
 *
 * Asking the driver for an event with every command is slow, so commands are grouped into batches,
 * and only the end of a batch has a fence. A batch is open while it takes commands, sealed once it
 * has its fence, and retired when that fence has passed. Until then it holds a reference to all
 * that its commands use.
 *
 * Batches are numbered across the whole worker, and a Queue is never freed, only reused. So a
 * Ticket, which is a queue and a batch number, can be kept for any length of time and still tells
 * whether that point has passed. */
#pragma once

#include "daemon/core/queues/event.h"
#include "daemon/core/queues/journal.h"
#include "daemon/core/queues/workload.h"
#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"
#include "daemon/opencl/stream.h"

/* The client behind some queues. It lasts until the last of their commands has finished. */
typedef struct {
    Object object;
    int32_t pid;
    uint32_t number; /* tells the connections of one process apart */
    uint64_t to_device_bytes, from_device_bytes;
    bool has_gone;
    Priority priority; /* of those of its queues that have none of their own */
    Share shares[PRIORITY_COUNT];
    Policy *policy; /* that of its queues, once it has had one */
    DeviceTimes times;
    uint32_t busy_queues;
    uint64_t busy_ns, counted_until_ns; /* the time for which any of its queues had work */
    uint64_t staged_bytes;              /* of all its queues */
    List waiters;                       /* woken when that shrinks */
} QueueOwner;

/* What a trace needs to know of the message that a batch belongs to. */
typedef struct {
    uint64_t asked_ns; /* since when it has wanted the device; 0 if there is no label */
    uint64_t sealed_ns;
    bool is_launch; /* the batch has the kernel's name, which may be longer */
    char name[23];
} BatchLabel;

typedef struct {
    List link;
    uint64_t number;
    Fence *fence; /* in an open batch: of its last command, if that has one */
    bool watched; /* the driver will call back when the fence passes */
    Workload workload;
    Journal journal;
    Ticket awaits; /* the point in another queue that it starts by waiting for */
    Event *timed;  /* the event that gets its timestamps from the fence */
    uint64_t staged_bytes;
    BatchLabel label;
    Object **holds;
    size_t hold_count, hold_capacity;
} Batch;

/* All the queues of a worker. */
typedef struct {
    Runtime *runtime;
    List busy;  /* with sealed batches */
    List spare; /* unused, with a stream */
    List bare;  /* unused, without one */
    List spare_batches;
    size_t spare_streams, spare_batch_count;
    LaunchHistory history;
    Policy policy;
    size_t lent_count;
    EventClock clock;
    uint64_t last_batch_ns; /* how long the latest batch to finish took */
} Queues;

struct Queue {
    Queues *queues;
    List link; /* among the busy queues, or the unused ones */
    Stream *stream;
    bool is_timed;     /* the stream records timestamps */
    bool wants_timing; /* its owner may set this at once, to have a first stream that does */

    Batch *open;
    List sealed;
    uint64_t newest, newest_sealed, finished; /* batch numbers */
    uint64_t long_copy;    /* the latest batch with a copy that could have gone in slices */
    uint32_t commands;     /* in flight */
    uint64_t staged_bytes; /* of inline data that is still to be uploaded */
    bool needs_flush;
    bool is_lent;   /* see queue_lend() */
    bool is_exempt; /* from --queued-commands; its user may set this */
    List waiters;   /* woken by all progress */
    Task *listener; /* likewise, but without having to park again each time */

    bool in_use;
    QueueOwner *owner; /* NULL for the worker's own queues */
    Priority priority; /* PRIORITY_COUNT for that of its owner */
    Flow flow;         /* unused without an owner: spills are never held back */
    List held;         /* the task that waits for the scheduler */
    Cost next_cost;    /* what queue_count() adds for the next command that is no launch */
    bool is_metered;   /* see queue_should_meter() */
    uint64_t head_since_ns;
    uint64_t running_ns, compiling_ns; /* of the oldest batch, as the watchdog has counted them */

    /* Only for traces. */
    uint32_t id;      /* by which its client knows it */
    BatchLabel label; /* for the batches that are sealed from now on */
    uint64_t traced_until_ns;
    bool is_traced;     /* whether the tracer was on at queue_adjust_timing() */
    bool is_for_spills; /* the only one of the worker's own queues that is shown */

    /* Making a stream can block, so a job does it and leaves the outcome here. */
    struct {
        Job job;
        bool is_under_way, is_timed;
        Stream *stream;
        Error failure;
    } next;
};

static inline bool queue_is_idle(const Queue *queue)
{
    return !queue->open && list_is_empty(&queue->sealed);
}

static inline Priority queue_priority(const Queue *queue)
{
    return queue->priority == PRIORITY_COUNT ? queue->owner->priority : queue->priority;
}

/* The oldest batch of a busy queue. */
static inline Batch *queue_head(const Queue *queue)
{
    return CONTAINER_OF(queue->sealed.next, Batch, link);
}

static inline bool ticket_has_passed(Ticket ticket)
{
    return !ticket.queue || ticket.batch <= ticket.queue->finished;
}

static inline Step ticket_await(Ticket ticket, Task *task)
{
    return ticket_has_passed(ticket) ? STEP_DONE : task_wait(task, &ticket.queue->waiters);
}

void queues_init(Queues *queues, Runtime *runtime);
/* NULL if out of memory. */
QueueOwner *queue_owner_new(int32_t pid);

/* Adds a reference to the owner, which may be NULL. Returns NULL if out of memory. */
Queue *queue_acquire(Queues *queues, QueueOwner *owner);
/* What has been submitted still runs. */
void queue_release(Queue *queue);
/* Names this queue's client and oldest kernel as the suspects of a fault. */
void queue_blame(const Queue *queue, ControlFault *fault);
/* After that, if it is certain: no other client is a suspect. */
void queue_convict(const Queue *queue);
/* As runtime_fail(), and if that was the first cause, queue_blame(). */
void queue_fail(const Queue *queue, const char *format, ...) PRINTF_LIKE(2, 3);

/* Waits until the queue can take a command. */
Step queue_ready(Queue *queue, Task *task);
/* Waits until the queue's owner may have more inline data on its way to the device. */
Step queue_ready_for_staged(Queue *queue, Task *task);
/* Waits until all commands have finished. */
Step queue_drain(Queue *queue, Task *task);
/* Waits until commands get timestamps. It does not wait for the commands in flight. */
Step queue_enable_timing(Queue *queue, Task *task);
/* On a CPU device the kernels keep the loop off the cores, so it sees them end milliseconds late.
 * While clients compete there, the driver times each kernel for the scheduler. */
bool queue_should_meter(const Queue *queue);
/* As queue_enable_timing() while the tracer or the scheduler needs that, and afterwards goes back
 * to what the client itself wants. */
Step queue_adjust_timing(Queue *queue, Task *task);
/* Orders later commands after a point in another queue. Comes before a command's holds. */
Step queue_follow(Queue *queue, Task *task, Ticket ticket);

/* Keeps an object until the commands enqueued so far, and the next, have finished. */
Step queue_hold(Queue *queue, Task *task, void *object);
/* Accounts for a command just enqueued, after at least one hold. Takes over its fence, if any. */
void queue_count(Queue *queue, Fence *fence);
/* After queue_count(), these give the command its entry in the journal. The first is as
 * journal_add(), and the second takes the pattern of a fill, or NULL. */
void *queue_journal(Queue *queue, EntryKind kind, size_t size);
void queue_journal_move(Queue *queue, const JournalMove *move, const void *pattern);
/* Besides queue_count(), for an upload of inline data, which is bounded until it is done. */
void queue_count_staged(Queue *queue, uint64_t bytes);
/* Besides queue_count(), for a copy between the host and the device. */
void queue_count_moved(Queue *queue, bool to_device, uint64_t bytes);
/* Whether another queue has work on the device. */
bool queue_has_company(const Queue *queue);
/* Whether a launch's own fence would also wait for other queues, unlike one from queue_mark(). */
bool queue_is_crowded(const Queue *queue);
/* Whether a flag, which is the quickest kind of fence, could stand for the open batch so far. */
bool queue_can_end_in_flag(const Queue *queue);
/* Whether the open batch would get one if it were sealed now. */
bool queue_will_end_in_flag(const Queue *queue);
/* A fence behind the commands so far. If there is none to be had, the worker has failed. */
Fence *queue_mark(Queue *queue);
/* Gives the commands so far a fence for the watchdog, without ending the batch. */
void queue_checkpoint(Queue *queue);
/* Whether the open batch holds as much as one fence should stand for. */
bool queue_is_batch_full(const Queue *queue);
/* Ends the open batch, if there is one. */
void queue_seal(Queue *queue);
/* Ends the open batch, and makes the event complete with it. */
Step queue_record(Queue *queue, Task *task, Event *event);
/* Seals, and has the driver start on everything. */
void queue_submit(Queue *queue);

/* Accounts for the kernels that a library is about to enqueue, after at least one hold. `name` is
 * for fault reports and must be static. queue_lend() follows. */
void queue_count_library(Queue *queue, const char *name, uint64_t kernels);
/* Between these, a job or another task may enqueue on the stream, as part of the open batch.
 * Later commands wait, as do those of other queues that must follow this batch. */
void queue_lend(Queue *queue);
void queue_take_back(Queue *queue);

/* Moves the queue to the share of its present priority. */
void queue_follow_priority(Queue *queue);
/* Tells the policy what the driver has just said of the oldest batch, which has not finished. */
void queue_note_head(Queue *queue, FenceState state);
/* Retires the oldest batch, whose fence has passed. */
void queue_retire(Queue *queue);

/* The rest is only for the files named queue*.c. */

/* Takes a queue with no sealed batches off the busy list, and keeps it for reuse if it is unused.
 */
void queue_settle(Queue *queue);
/* As queue_mark(), for a queue that will end in a flag. */
Fence *queue_mark_by_flag(Queue *queue);
/* Starts on a new stream and waits for it, or reports that the last attempt failed. */
Step queue_make_stream(Queue *queue, Task *task, bool is_timed);
/* Releases the stream, if there is one, and clears the pointer. */
void queue_drop_stream(Runtime *runtime, Stream **stream);
