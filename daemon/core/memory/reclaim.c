#include "daemon/core/memory/reclaim.h"

#include "proto/checked.h"

static Step free_device_memory(Reclaimer *reclaimer)
{
    Task *task = &reclaimer->task;
    Budget *budget = reclaimer->budget;
    Pool *pool = reclaimer->residency->pool;
    if (reclaimer->owed > budget->leaving)
        pool_release(pool, reclaimer->owed - budget->leaving);
    Step step =
        residency_evict(reclaimer->residency, task, reclaimer->owed, reclaimer->idle_before_ns);
    if (step == STEP_FAILED && task->error.code == ERROR_DEVICE_ERROR)
        runtime_fail(task->runtime, "%s", task->error.message);
    if (step == STEP_WAIT)
        return step;
    /* This is the asker's last chance. Blocks that are still being made, or that are freed but
     * still in use, cannot be given up yet, so wait until they can. */
    if (reclaimer->idle_before_ns == UINT64_MAX && (pool->returning_bytes || pool->pending_bytes))
        return task_wait(task, &budget->waiters);
    return STEP_DONE;
}

static Step reclaim(Reclaimer *reclaimer)
{
    Budget *budget = reclaimer->budget;
    /* A task that is getting its blocks may finish first. But if it is waiting for the supervisor,
     * it is queued there behind the very worker that is waiting for us, and neither would move. */
    if (budget->kind == BUDGET_DEVICE && !budget->asking)
        TRY(residency_take_turn(reclaimer->residency, &reclaimer->task));

    reclaimer->owed -= min_u64(budget_return_slack(budget), reclaimer->owed);
    if (reclaimer->owed == 0)
        return STEP_DONE;
    if (budget->kind == BUDGET_DEVICE)
        TRY(free_device_memory(reclaimer));
    else if (budget->kind == BUDGET_HOST)
        storages_drop_spare_host_copies(reclaimer->residency->storages, reclaimer->owed);
    return budget->leaving ? task_wait(&reclaimer->task, &budget->waiters) : STEP_DONE;
}

static void run(Task *task)
{
    Reclaimer *reclaimer = CONTAINER_OF(task, Reclaimer, task);
    if (reclaim(reclaimer) == STEP_WAIT)
        return;
    const Storage *oldest =
        LIST_FIRST(&reclaimer->residency->storages->resident, Storage, resident_link);
    ControlBudget reply = {.kind = reclaimer->budget->kind,
                           .oldest_use_ns = oldest ? oldest->used_ns : UINT64_MAX};
    for (; reclaimer->squeezes; reclaimer->squeezes--)
        channel_send(task->runtime->supervisor, CONTROL_BUDGET_SQUEEZED, &reply);
    reclaimer->budget->listener = NULL;
    task_reset(task);
}

void reclaimer_init(Reclaimer *reclaimer, Budget *budget, Residency *residency)
{
    *reclaimer = (Reclaimer){.budget = budget, .residency = residency};
    task_init(&reclaimer->task, budget->runtime, run);
}

void reclaimer_on_squeeze(Reclaimer *reclaimer, const ControlBudget *squeeze)
{
    Budget *budget = reclaimer->budget;
    budget->is_overdrawn |= squeeze->is_overdrawn != 0;
    budget->listener = &reclaimer->task;
    /* The supervisor serves one ask at a time, so this squeeze replaces any earlier one. */
    reclaimer->squeezes++;
    reclaimer->owed = squeeze->bytes;
    /* Slack is only a figure in the ledger, so returning it makes no room in the driver. */
    if (squeeze->device_is_full)
        reclaimer->owed += budget_slack(budget);
    reclaimer->idle_before_ns = squeeze->idle_before_ns;
    task_wake(&reclaimer->task);
}
