#include "daemon/core/queue.h"

#include <stdlib.h>

#include "daemon/core/engine.h"
#include "proto/checked.h"

/* Inline data that waits for the device is host memory outside every other budget. */
#define STAGED_BYTES_MAX MIB(64)
#define SPARE_STREAMS_MAX 64
#define SPARE_BATCHES_MAX 1024

typedef struct {
    Job job;
    Stream *stream;
} StreamRelease;

static void release_work(Job *job)
{
    stream_free(CONTAINER_OF(job, StreamRelease, job)->stream);
}

static void release_finish(Job *job)
{
    free(CONTAINER_OF(job, StreamRelease, job));
}

static void drop_stream(Queue *queue)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    StreamRelease *release = queue->stream ? malloc(sizeof *release) : NULL;
    if (release) {
        release->stream = queue->stream;
        lane_submit(&queue->engine->lanes[LANE_RELEASE], &release->job, &type);
    } else {
        stream_free(queue->stream);
    }
    queue->stream = NULL;
    queue->is_timed = false;
}

/* Files the queue where it now belongs. */
static void settle(Queue *queue)
{
    Queues *queues = &queue->engine->queues;
    if (!list_is_empty(&queue->sealed))
        return;
    list_remove(&queue->link);
    if (queue->in_use || queue->open || queue->making_stream)
        return;
    if (queue->is_timed || queues->spare_streams == SPARE_STREAMS_MAX)
        drop_stream(queue);
    queues->spare_streams += queue->stream != NULL;
    list_append(queue->stream ? &queues->spare : &queues->bare, &queue->link);
}

Queue *queue_acquire(Engine *engine)
{
    Queues *queues = &engine->queues;
    Queue *queue = LIST_LAST(queues->spare_streams ? &queues->spare : &queues->bare, Queue, link);
    if (queue) {
        queues->spare_streams -= queue->stream != NULL;
        list_remove(&queue->link);
    } else if ((queue = calloc(1, sizeof *queue))) {
        queue->engine = engine;
        list_init(&queue->link);
        list_init(&queue->sealed);
        list_init(&queue->waiters);
    } else {
        return NULL;
    }
    queue->in_use = true;
    queue->wants_timing = false;
    queue->busy_ns = 0;
    queue->failure.code = ERROR_NONE;
    return queue;
}

void queue_release(Queue *queue)
{
    queue_submit(queue);
    queue->in_use = false;
    queue->listener = NULL;
    settle(queue);
}

static void make_stream_work(Job *job)
{
    Queue *queue = CONTAINER_OF(job, Queue, job);
    queue->made_stream = stream_new(queue->engine->device, queue->wants_timing, &queue->failure);
}

static void make_stream_finish(Job *job)
{
    Queue *queue = CONTAINER_OF(job, Queue, job);
    queue->making_stream = false;
    queue->stream = queue->made_stream;
    queue->is_timed = queue->stream && queue->wants_timing;
    tasks_wake(&queue->waiters);
    settle(queue);
}

static Step obtain_stream(Queue *queue, Task *task)
{
    static const JobType type = {.work = make_stream_work, .finish = make_stream_finish};
    if (!queue->making_stream) {
        if (queue->failure.code) {
            task->error = queue->failure;
            queue->failure.code = ERROR_NONE;
            return STEP_FAILED;
        }
        queue->making_stream = true;
        lane_submit(&queue->engine->lanes[LANE_ALLOCATE], &queue->job, &type);
    }
    return task_wait(task, &queue->waiters);
}

Step queue_ready(Queue *queue, Task *task)
{
    if (!queue->stream)
        return obtain_stream(queue, task);
    /* A driver blocks its caller once its own queue is full, so ours must fill first. */
    if (queue->is_lent || queue->commands >= queue->engine->settings.queued_commands ||
        queue->staged_bytes >= STAGED_BYTES_MAX)
        return task_wait(task, &queue->waiters);
    return STEP_DONE;
}

Step queue_drain(Queue *queue, Task *task)
{
    return queue_is_idle(queue) ? STEP_DONE : task_wait(task, &queue->waiters);
}

Step queue_enable_timing(Queue *queue, Task *task)
{
    if (!queue->is_timed && !queue->making_stream) {
        TRY(queue_drain(queue, task));
        drop_stream(queue);
        queue->wants_timing = true;
    }
    return queue_ready(queue, task);
}

static Batch *batch_new(Queues *queues)
{
    Batch *batch = LIST_LAST(&queues->spare_batches, Batch, link);
    if (batch) {
        queues->spare_batch_count--;
        list_remove(&batch->link);
    } else if ((batch = calloc(1, sizeof *batch))) {
        list_init(&batch->link);
    }
    return batch;
}

static void batch_free(Queues *queues, Batch *batch)
{
    list_remove(&batch->link);
    fence_unref(batch->fence);
    /* Newest first, so that a slice goes before the block it was cut from. */
    while (batch->hold_count)
        object_unref(batch->holds[--batch->hold_count]);
    if (queues->spare_batch_count == SPARE_BATCHES_MAX) {
        free(batch->holds);
        free(batch);
        return;
    }
    *batch = (Batch){.holds = batch->holds, .hold_capacity = batch->hold_capacity};
    list_init(&batch->link);
    list_append(&queues->spare_batches, &batch->link);
    queues->spare_batch_count++;
}

static Step open_batch(Queue *queue, Task *task)
{
    if (queue->open)
        return STEP_DONE;
    queue->open = batch_new(&queue->engine->queues);
    if (!queue->open)
        return task_out_of_memory(task);
    queue->newest = queue->open->number = engine_next_serial(queue->engine);
    return STEP_DONE;
}

Step queue_hold(Queue *queue, Task *task, void *object)
{
    TRY(open_batch(queue, task));
    Batch *batch = queue->open;
    Object *held = object;
    if (held->held_by == batch->number)
        return STEP_DONE;
    if (batch->hold_count == batch->hold_capacity) {
        size_t capacity = 2 * batch->hold_capacity + 8;
        Object **holds = reallocarray(batch->holds, capacity, sizeof(Object *));
        if (!holds)
            return task_out_of_memory(task);
        batch->holds = holds;
        batch->hold_capacity = capacity;
    }
    held->held_by = batch->number;
    batch->holds[batch->hold_count++] = object_ref(held);
    return STEP_DONE;
}

bool queue_is_crowded(const Queue *queue)
{
    const List *busy = &queue->engine->queues.busy;
    bool has_company =
        !list_is_empty(busy) && (busy->next != &queue->link || busy->previous != &queue->link);
    return has_company && !queue->engine->info->unified_memory;
}

Fence *queue_mark(Queue *queue)
{
    Error error;
    Fence *fence = queue_is_crowded(queue)
                       ? stream_mark_by_copy(queue->engine->device, queue->stream, &error)
                       : stream_mark(queue->stream, &error);
    if (!fence)
        engine_fail(queue->engine, queue, "%s", error.message);
    return fence;
}

static void append_sealed(Queue *queue, Batch *batch)
{
    if (!batch->fence)
        batch->fence = queue_mark(queue);
    if (list_is_empty(&queue->sealed)) {
        queue->head_since_ns = uv_hrtime();
        list_append(&queue->engine->queues.busy, &queue->link);
    }
    list_append(&queue->sealed, &batch->link);
    queue->needs_flush = true;
}

void queue_checkpoint(Queue *queue)
{
    Batch *open = queue->open;
    Batch *checkpoint = batch_new(&queue->engine->queues);
    if (checkpoint) {
        /* The holds and the number stay with the open batch, which later commands still need. */
        checkpoint->number = queue->newest_sealed;
        checkpoint->fence = open->fence;
        checkpoint->workload = open->workload;
        open->workload = (Workload){0};
        append_sealed(queue, checkpoint);
    } else {
        fence_unref(open->fence);
    }
    open->fence = NULL;
}

void queue_count(Queue *queue, Fence *fence)
{
    Batch *open = queue->open;
    if (open->fence)
        queue_checkpoint(queue);
    open->fence = fence;
    open->workload.commands++;
    queue->commands++;
}

void queue_count_upload(Queue *queue, const Object *source, uint64_t bytes)
{
    if (source->type != &staging_type)
        return;
    queue->open->staged_bytes += bytes;
    queue->staged_bytes += bytes;
}

void queue_seal(Queue *queue)
{
    Batch *batch = queue->open;
    if (!batch || queue->is_lent)
        return;
    queue->open = NULL;
    queue->newest_sealed = batch->number;
    append_sealed(queue, batch);
}

void queue_submit(Queue *queue)
{
    Error error;
    queue_seal(queue);
    if (queue->needs_flush && !stream_flush(queue->stream, &error))
        engine_fail(queue->engine, queue, "%s", error.message);
    queue->needs_flush = false;
}

Step queue_follow(Queue *queue, Task *task, Ticket ticket)
{
    Queue *other = ticket.queue;
    if (other == queue || ticket_has_passed(ticket))
        return STEP_DONE;
    if (other->is_lent && ticket.batch > other->newest_sealed)
        return task_wait(task, &other->waiters);
    queue_submit(other);
    queue_seal(queue);
    TRY(open_batch(queue, task));

    LIST_EACH (Batch, batch, &other->sealed, link) {
        if (batch->number >= ticket.batch) {
            REQUIRE(stream_await(queue->stream, batch->fence, &task->error));
            break;
        }
    }
    queue_count(queue, NULL);
    queue->open->workload.awaits = ticket;
    return STEP_DONE;
}

void queue_count_library(Queue *queue, const char *name, uint64_t kernels)
{
    if (queue->open->workload.kernels)
        queue_checkpoint(queue);
    queue_count(queue, NULL);
    queue->open->workload.kernels = (uint32_t)min_u64(kernels, UINT32_MAX);
    queue->open->workload.kernel_name = name;
    queue->open->workload.fingerprint = WORKLOAD_NEVER_QUICK;
}

void queue_end_library(Queue *queue)
{
    /* With a fence of their own, the kernels are timed apart from the next. */
    queue->open->fence = queue_mark(queue);
}

void queue_lend(Queue *queue)
{
    queue->needs_flush = true;
    queue->is_lent = true;
    queue_submit(queue);
}

void queue_take_back(Queue *queue)
{
    queue->is_lent = false;
    queue_submit(queue);
    tasks_wake(&queue->waiters);
}

void queue_retire(Queue *queue)
{
    Batch *batch = CONTAINER_OF(queue->sealed.next, Batch, link);
    uint64_t now = uv_hrtime();
    uint64_t elapsed_ns = now - queue->head_since_ns;
    watchdog_learn(queue->engine, &batch->workload, elapsed_ns);
    queue->engine->completion.last_batch_ns = elapsed_ns;
    queue->busy_ns += elapsed_ns;
    queue->head_since_ns = now;
    queue->running_ns = queue->compiling_ns = 0;

    queue->finished = batch->number;
    queue->commands -= batch->workload.commands;
    queue->staged_bytes -= batch->staged_bytes;
    batch_free(&queue->engine->queues, batch);

    if (queue->listener)
        task_wake(queue->listener);
    tasks_wake(&queue->waiters);
    settle(queue);
}
