#include "daemon/core/memory/warm_up.h"

#include "daemon/common/log.h"

static Step make_block(WarmUp *warm_up, uint64_t bytes)
{
    Task *task = &warm_up->task;
    const Runtime *runtime = task->runtime;
    Pool *pool = warm_up->residency->pool;
    Budget *budget = pool->budget;
    uint64_t size = pool_block_size(pool, bytes);
    if (!warm_up->pending) {
        TRY(turns_take(&warm_up->residency->turns, task, 0));
        TRY(budget_ensure(budget, task, size, 0));
        warm_up->pending = pool_allocate(pool, size, NULL);
        if (!warm_up->pending)
            return task_out_of_memory(task);
    }
    if (warm_up->pending->state == BLOCK_PENDING)
        return task_wait(task, &budget->waiters);

    uint64_t cached_before = runtime->figures.pool.cached_bytes;
    warm_up->pending->preallocated = true;
    object_unref(warm_up->pending);
    warm_up->pending = NULL;
    if (runtime->figures.pool.cached_bytes < cached_before + size)
        return task_fail(task, ERROR_OUT_OF_MEMORY,
                         "a block of %s does not fit the device, --pool-cached or --pool-max-block",
                         text_bytes(size).chars);
    return STEP_DONE;
}

static Step prepare(WarmUp *warm_up)
{
    const Runtime *runtime = warm_up->task.runtime;
    const Preallocation *list = &runtime->settings.pool_preallocate;
    if (warm_up->queue)
        TRY(queue_ready(warm_up->queue, &warm_up->task));
    for (; !runtime->identity.isolated && warm_up->group < list->count; warm_up->group++) {
        for (; warm_up->blocks_made < list->groups[warm_up->group].blocks; warm_up->blocks_made++)
            TRY(make_block(warm_up, list->groups[warm_up->group].bytes));
        warm_up->blocks_made = 0;
    }
    return STEP_DONE;
}

static void run(Task *task)
{
    WarmUp *warm_up = CONTAINER_OF(task, WarmUp, task);
    Step step = prepare(warm_up);
    if (step == STEP_WAIT)
        return;
    if (step == STEP_FAILED)
        log_warning("the pool starts with less than --pool-preallocate: %s", task->error.message);
    if (warm_up->queue)
        queue_release(warm_up->queue);
    task_reset(task);
    warm_up->is_done = true;
    tasks_wake(&warm_up->waiters);
}

void warm_up_start(WarmUp *warm_up, Residency *residency, Queues *queues)
{
    warm_up->residency = residency;
    list_init(&warm_up->waiters);
    warm_up->queue = queue_acquire(queues, NULL);
    task_init(&warm_up->task, queues->runtime, run);
    task_wake(&warm_up->task);
}
