/* Makes, changes and releases the stream under a queue. The driver can block in each of those, so
 * they happen on lanes. */
#include <stdlib.h>

#include "daemon/core/queues/queue.h"

/* A stream on its way out. Releasing one can block, so its last reference hands it to a lane. */
typedef struct {
    Object object;
    Job job;
    Lane *lane;
    Stream *stream;
} OldStream;

static void release_work(Job *job)
{
    stream_free(CONTAINER_OF(job, OldStream, job)->stream);
}

static void release_finish(Job *job)
{
    free(CONTAINER_OF(job, OldStream, job));
}

static void old_stream_destroy(Object *object)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    OldStream *old = (OldStream *)object;
    lane_submit(old->lane, &old->job, &type);
}

static OldStream *old_stream_new(Runtime *runtime, Stream *stream)
{
    static const ObjectType type = {.name = "old stream", .destroy = old_stream_destroy};
    OldStream *old = malloc(sizeof *old);
    if (old) {
        *old = (OldStream){.lane = &runtime->lanes[LANE_RELEASE], .stream = stream};
        object_init(&old->object, &type);
    }
    return old;
}

void queue_drop_stream(Runtime *runtime, Stream **stream)
{
    OldStream *old = *stream ? old_stream_new(runtime, *stream) : NULL;
    if (old)
        object_unref(old);
    else
        stream_free(*stream);
    *stream = NULL;
}

static void make_stream_work(Job *job)
{
    Queue *queue = CONTAINER_OF(job, Queue, next.job);
    queue->next.stream =
        stream_new(queue->queues->runtime->device, queue->next.is_timed, &queue->next.failure);
}

static void make_stream_finish(Job *job)
{
    Queue *queue = CONTAINER_OF(job, Queue, next.job);
    queue->next.is_under_way = false;
    if (!queue->stream) {
        queue->stream = queue->next.stream;
        queue->is_timed = queue->stream && queue->next.is_timed;
        queue->next.stream = NULL;
    }
    tasks_wake(&queue->waiters);
    queue_settle(queue);
}

Step queue_make_stream(Queue *queue, Task *task, bool is_timed)
{
    static const JobType type = {.work = make_stream_work, .finish = make_stream_finish};
    if (!queue->next.is_under_way) {
        if (queue->next.failure.code) {
            task->error = queue->next.failure;
            queue->next.failure.code = ERROR_NONE;
            return STEP_FAILED;
        }
        queue->next.is_under_way = true;
        queue->next.is_timed = is_timed;
        lane_submit(&task->runtime->lanes[LANE_STREAM], &queue->next.job, &type);
    }
    return task_wait(task, &queue->waiters);
}

/* Goes on with the stream in `next`. Its first command waits for the last one of the old stream,
 * and its first batch keeps the old stream alive until then. */
static Step change_stream(Queue *queue, Task *task)
{
    queue_submit(queue);
    const Batch *last = LIST_LAST(&queue->sealed, Batch, link);
    if (last) {
        OldStream *old = old_stream_new(task->runtime, NULL);
        if (!old)
            return task_out_of_memory(task);
        Step step = queue_hold(queue, task, old);
        if (step == STEP_DONE && !(fence_add_event(last->fence, &task->error) &&
                                   stream_await(queue->next.stream, last->fence, &task->error)))
            step = STEP_FAILED;
        if (step == STEP_DONE) {
            old->stream = queue->stream;
            queue->stream = NULL;
            queue_count(queue, NULL);
            queue_journal(queue, ENTRY_BARRIER, sizeof(JournalEntry));
        }
        object_unref(old);
        TRY(step);
    }
    queue_drop_stream(task->runtime, &queue->stream);
    queue->stream = queue->next.stream;
    queue->next.stream = NULL;
    queue->is_timed = queue->next.is_timed;
    return STEP_DONE;
}

static Step set_timing(Queue *queue, Task *task, bool is_timed)
{
    if (queue->is_timed == is_timed)
        return STEP_DONE;
    if (!queue->next.is_under_way && queue->next.is_timed != is_timed)
        queue_drop_stream(task->runtime, &queue->next.stream);
    if (queue->next.is_under_way || !queue->next.stream)
        return queue_make_stream(queue, task, is_timed);
    TRY(queue_ready(queue, task));
    return change_stream(queue, task);
}

Step queue_enable_timing(Queue *queue, Task *task)
{
    queue->wants_timing = true;
    return set_timing(queue, task, true);
}

bool queue_should_meter(const Queue *queue)
{
    return queue->queues->runtime->info->type == DEVICE_CPU &&
           policy_has_company(&queue->queues->policy);
}

Step queue_adjust_timing(Queue *queue, Task *task)
{
    bool is_on = task->runtime->tracer.is_on;
    bool is_metered = queue->is_metered || queue_should_meter(queue);
    /* Somebody's trace must not make a command fail, so it does without if need be. */
    if (set_timing(queue, task, is_on || is_metered || queue->wants_timing) == STEP_WAIT)
        return STEP_WAIT;
    queue->is_metered = is_metered;
    queue->is_traced = is_on;
    return STEP_DONE;
}
