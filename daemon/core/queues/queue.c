#include "daemon/core/queues/queue.h"

#include <stdlib.h>

#include "daemon/opencl/timing.h"
#include "proto/checked.h"

/* Inline data that waits for the device is host memory outside every other budget. */
#define QUEUE_STAGED_BYTES_MAX MIB(64)
#define OWNER_STAGED_BYTES_MAX MIB(256)
/* More commands to a fence would save little, and delay the return of what they hold. Longer ones
 * would leave the scheduler too coarse a view: it needs a few batches to a window. */
#define BATCH_COMMANDS 32
#define BATCH_ALONE_NS NS_PER_MS
#define BATCH_SHARED_NS (150 * NS_PER_US)
/* Each priority gets this many times the device time of the one below. */
#define PRIORITY_STEP 4
/* How far past --queued-commands a queue may go for a message that has taken effect in part. */
#define FINISHING_COMMANDS 32
#define SPARE_STREAMS_MAX 64
#define SPARE_BATCHES_MAX 1024

void queues_init(Queues *queues, Runtime *runtime)
{
    queues->runtime = runtime;
    queues->clock.epoch_ns = runtime->daemon_started_ns;
    policy_init(&queues->policy, 1);
    list_init(&queues->busy);
    list_init(&queues->spare);
    list_init(&queues->bare);
    list_init(&queues->spare_batches);
}

static void owner_destroy(Object *object)
{
    QueueOwner *owner = (QueueOwner *)object;
    for (size_t level = 0; owner->policy && level < PRIORITY_COUNT; level++)
        policy_depart(owner->policy, &owner->shares[level]);
    free(owner);
}

QueueOwner *queue_owner_new(int32_t pid)
{
    static const ObjectType type = {.name = "owner of queues", .destroy = owner_destroy};
    QueueOwner *owner = calloc(1, sizeof *owner);
    if (owner) {
        object_init(&owner->object, &type);
        owner->pid = pid;
        owner->priority = PRIORITY_NORMAL;
        for (uint32_t level = 0, weight = 1; level < PRIORITY_COUNT;
             level++, weight *= PRIORITY_STEP)
            owner->shares[level] = (Share){.weight = weight, .times = &owner->times};
        list_init(&owner->waiters);
    }
    return owner;
}

void queue_settle(Queue *queue)
{
    Queues *queues = queue->queues;
    if (!list_is_empty(&queue->sealed))
        return;
    list_remove(&queue->link);
    if (queue->in_use || queue->open || queue->next.is_under_way)
        return;
    policy_withdraw(&queues->policy, &queue->flow);
    object_unref(queue->owner);
    queue->owner = NULL;
    queue_drop_stream(queues->runtime, &queue->next.stream);
    /* Timestamps slow every command down, so the next client must not inherit them. */
    if (queue->is_timed || queues->spare_streams == SPARE_STREAMS_MAX)
        queue_drop_stream(queues->runtime, &queue->stream);
    queue->is_timed = false;
    queues->spare_streams += queue->stream != NULL;
    list_append(queue->stream ? &queues->spare : &queues->bare, &queue->link);
}

Queue *queue_acquire(Queues *queues, QueueOwner *owner)
{
    Queue *queue = LIST_LAST(queues->spare_streams ? &queues->spare : &queues->bare, Queue, link);
    if (queue) {
        queues->spare_streams -= queue->stream != NULL;
        list_remove(&queue->link);
    } else if ((queue = calloc(1, sizeof *queue))) {
        queue->queues = queues;
        list_init(&queue->link);
        list_init(&queue->sealed);
        list_init(&queue->waiters);
        list_init(&queue->held);
    } else {
        return NULL;
    }
    queue->in_use = true;
    queue->wants_timing = queue->is_metered = queue->is_exempt = false;
    queue->id = 0;
    queue->is_traced = false;
    queue->priority = PRIORITY_COUNT;
    queue->next_cost = (Cost){0};
    flow_init(&queue->flow);
    queue->owner = owner ? object_ref(owner) : NULL;
    if (owner)
        owner->policy = &queues->policy;
    queue->next.failure.code = ERROR_NONE;
    return queue;
}

void queue_release(Queue *queue)
{
    queue_submit(queue);
    queue->in_use = false;
    queue->listener = NULL;
    queue_settle(queue);
}

Step queue_ready(Queue *queue, Task *task)
{
    if (!queue->stream)
        return queue_make_stream(queue, task, queue->wants_timing);
    /* A driver blocks its caller once its own queue is full, so ours must fill first. */
    uint64_t limit = task->runtime->settings.queued_commands;
    /* A message that is stopped halfway could not be rescued from behind an endless kernel. */
    if (task->must_finish)
        limit += FINISHING_COMMANDS;
    bool is_full = queue->commands >= limit && !queue->is_exempt;
    if (queue->is_lent || is_full || queue->staged_bytes >= QUEUE_STAGED_BYTES_MAX)
        return task_wait(task, &queue->waiters);
    return STEP_DONE;
}

Step queue_ready_for_staged(Queue *queue, Task *task)
{
    if (queue->owner->staged_bytes >= OWNER_STAGED_BYTES_MAX)
        return task_wait(task, &queue->owner->waiters);
    return STEP_DONE;
}

Step queue_drain(Queue *queue, Task *task)
{
    return queue_is_idle(queue) ? STEP_DONE : task_wait(task, &queue->waiters);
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
        journal_deinit(&batch->journal);
        free(batch);
        return;
    }
    journal_clear(&batch->journal);
    *batch = (Batch){
        .journal = batch->journal, .holds = batch->holds, .hold_capacity = batch->hold_capacity};
    list_init(&batch->link);
    list_append(&queues->spare_batches, &batch->link);
    queues->spare_batch_count++;
}

static Step open_batch(Queue *queue, Task *task)
{
    if (queue->open)
        return STEP_DONE;
    queue->open = batch_new(queue->queues);
    if (!queue->open)
        return task_out_of_memory(task);
    queue->newest = queue->open->number = runtime_next_serial(task->runtime);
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

static Share *share_of(const Queue *queue)
{
    return &queue->owner->shares[queue_priority(queue)];
}

void queue_follow_priority(Queue *queue)
{
    if (queue->flow.share != share_of(queue))
        policy_move(&queue->queues->policy, &queue->flow, share_of(queue));
}

static void note_barrier(Queue *queue)
{
    queue->flow.head.is_blocked = !ticket_has_passed(queue_head(queue)->awaits);
}

void queue_note_head(Queue *queue, FenceState state)
{
    const Queues *queues = queue->queues;
    uint64_t fingerprint = queue_head(queue)->workload.fingerprint;
    note_barrier(queue);
    queue->flow.head.is_compiling =
        state == FENCE_QUEUED && fingerprint > WORKLOAD_NEVER_QUICK &&
        !launch_history_find(&queues->history, fingerprint) &&
        device_has_quirk(queues->runtime->info, QUIRK_COMPILES_AT_LAUNCH);
}

static void append_sealed(Queue *queue, Batch *batch)
{
    if (!batch->fence)
        batch->fence = queue_mark(queue);
    if (list_is_empty(&queue->sealed)) {
        queue->head_since_ns = uv_hrtime();
        list_append(&queue->queues->busy, &queue->link);
        if (queue->owner && queue->owner->busy_queues++ == 0)
            queue->owner->counted_until_ns = queue->head_since_ns;
    }
    list_append(&queue->sealed, &batch->link);
    if (queue->queues->runtime->tracer.is_on) {
        batch->label = queue->label;
        batch->label.sealed_ns = uv_hrtime();
    }
    if (queue->owner) {
        queue_follow_priority(queue);
        policy_submit(&queue->queues->policy, &queue->flow, batch->workload.cost);
        note_barrier(queue);
    }
    queue->needs_flush = true;
}

void queue_checkpoint(Queue *queue)
{
    Batch *open = queue->open;
    Batch *checkpoint = batch_new(queue->queues);
    if (checkpoint) {
        /* The holds and the number stay with the open batch, which later commands still need. */
        checkpoint->number = queue->newest_sealed;
        checkpoint->fence = open->fence;
        checkpoint->workload = open->workload;
        checkpoint->awaits = open->awaits;
        Journal empty = checkpoint->journal;
        checkpoint->journal = open->journal;
        open->journal = empty;
        open->workload = (Workload){0};
        open->awaits = (Ticket){0};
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
    open->workload.other_ns += queue->next_cost.duration_ns;
    workload_add_cost(&open->workload, queue->next_cost);
    queue->next_cost = (Cost){0};
    queue->commands++;
}

void *queue_journal(Queue *queue, EntryKind kind, size_t size)
{
    return journal_add(&queue->open->journal, kind, runtime_next_serial(queue->queues->runtime),
                       size);
}

void queue_journal_move(Queue *queue, const JournalMove *move, const void *pattern)
{
    JournalMove *kept = queue_journal(queue, ENTRY_MOVE, sizeof *move + move->pattern_size);
    if (!kept)
        return;
    JournalEntry entry = kept->entry;
    *kept = *move;
    kept->entry = entry;
    if (pattern)
        memcpy(kept->pattern, pattern, move->pattern_size);
}

void queue_count_moved(Queue *queue, bool to_device, uint64_t bytes)
{
    QueueOwner *owner = queue->owner;
    queue->open->workload.moved_bytes += bytes;
    if (owner)
        *(to_device ? &owner->to_device_bytes : &owner->from_device_bytes) += bytes;
}

void queue_count_staged(Queue *queue, uint64_t bytes)
{
    queue->open->staged_bytes += bytes;
    queue->staged_bytes += bytes;
    queue->owner->staged_bytes += bytes;
}

bool queue_is_batch_full(const Queue *queue)
{
    if (!queue->open)
        return false;
    const Workload *workload = &queue->open->workload;
    uint64_t most_ns =
        policy_has_company(&queue->queues->policy) ? BATCH_SHARED_NS : BATCH_ALONE_NS;
    return workload->commands >= BATCH_COMMANDS || workload->cost.duration_ns >= most_ns;
}

void queue_seal(Queue *queue)
{
    Batch *batch = queue->open;
    if (!batch || queue->is_lent)
        return;
    if (!batch->fence && batch->workload.commands && queue_will_end_in_flag(queue))
        batch->fence = queue_mark_by_flag(queue);
    queue->open = NULL;
    queue->newest_sealed = batch->number;
    append_sealed(queue, batch);
}

Step queue_record(Queue *queue, Task *task, Event *event)
{
    if (event->is_timed) {
        TRY(queue_hold(queue, task, event));
        queue->open->timed = event;
    }
    event->ticket = (Ticket){queue, queue->newest};
    queue_seal(queue);
    return STEP_DONE;
}

void queue_submit(Queue *queue)
{
    Error error;
    queue_seal(queue);
    if (queue->needs_flush && !stream_flush(queue->stream, &error))
        queue_fail(queue, "%s", error.message);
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
    const Batch *awaited = queue_head(other);
    while (awaited->number < ticket.batch)
        awaited = CONTAINER_OF(awaited->link.next, Batch, link);
    /* The device can wait only for an event. One that is added to a flag would also stand for the
     * commands behind its batch, so if there are any, the task waits instead. */
    bool is_last = !other->open && awaited->link.next == &other->sealed;
    if (task->runtime->failed || (fence_has_flag(awaited->fence) && !is_last))
        return task_wait(task, &other->waiters);
    REQUIRE(fence_add_event(awaited->fence, &task->error));

    queue_seal(queue);
    TRY(open_batch(queue, task));
    REQUIRE(stream_await(queue->stream, awaited->fence, &task->error));
    queue_count(queue, NULL);
    queue_journal(queue, ENTRY_BARRIER, sizeof(JournalEntry));
    queue->open->awaits = ticket;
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
    queue->open->workload.common_fingerprint = WORKLOAD_NEVER_QUICK;
    workload_add_cost(&queue->open->workload, (Cost){UNKNOWN_DURATION_NS, 0});
}

void queue_lend(Queue *queue)
{
    queue->needs_flush = true;
    queue->is_lent = true;
    queue->queues->lent_count++;
    queue_submit(queue);
}

void queue_take_back(Queue *queue)
{
    queue->is_lent = false;
    queue->queues->lent_count--;
    queue_submit(queue);
    tasks_wake(&queue->waiters);
}

static void account_to_owner(QueueOwner *owner, const Batch *batch, bool was_last, uint64_t now_ns)
{
    owner->busy_ns += now_ns - owner->counted_until_ns;
    owner->counted_until_ns = now_ns;
    owner->busy_queues -= was_last;
    owner->staged_bytes -= batch->staged_bytes;
    if (batch->staged_bytes)
        tasks_wake(&owner->waiters);
}

static void measure_head(Queue *queue)
{
    const Batch *batch = queue_head(queue);
    Timestamps times;
    if (queue->is_metered && batch->workload.has_launch_fence && batch->workload.commands == 1 &&
        fence_timestamps(batch->fence, &times) && times.started_ns &&
        times.ended_ns >= times.started_ns)
        policy_measure(&queue->queues->policy, &queue->flow, times.ended_ns - times.started_ns);
}

void queue_retire(Queue *queue)
{
    Queues *queues = queue->queues;
    Batch *batch = queue_head(queue);
    uint64_t now = uv_hrtime();
    queues->last_batch_ns = now - queue->head_since_ns;
    queue->head_since_ns = now;
    queue->running_ns = queue->compiling_ns = 0;
    if (queue->owner) {
        measure_head(queue);
        bool is_last = batch->link.next == &queue->sealed;
        Cost next =
            is_last ? (Cost){0} : CONTAINER_OF(batch->link.next, Batch, link)->workload.cost;
        uint64_t ran_ns = policy_finish(&queues->policy, &queue->flow, next);
        launch_history_learn(&queues->history, &batch->workload, queues->last_batch_ns, ran_ns);
        account_to_owner(queue->owner, batch, is_last, now);
    }
    if (batch->timed)
        event_read_timestamps(batch->timed, batch->fence, &queues->clock, now);

    queue->finished = batch->number;
    queue->commands -= batch->workload.commands;
    queue->staged_bytes -= batch->staged_bytes;
    batch_free(queues, batch);

    if (queue->listener)
        task_wake(queue->listener);
    tasks_wake(&queue->waiters);
    queue_settle(queue);
}
