#include "daemon/core/memory/reclaim.h"

#include "proto/checked.h"

static Step free_device_memory(Reclaimer *reclaimer)
{
    Task *task = &reclaimer->task;
    Budget *budget = reclaimer->budget;
    Pool *pool = reclaimer->residency->pool;
    if (reclaimer->owed > budget->leaving)
        pool_release(pool, reclaimer->owed - budget->leaving);
    Step step = residency_evict(reclaimer->residency, task, &reclaimer->claim, reclaimer->owed,
                                reclaimer->idle_before_ns);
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

/* A closed claim has kept tasks from passing, so they are given another look. */
static void forget_claim(Reclaimer *reclaimer)
{
    if (reclaimer->claim.is_closed)
        task_wake(&reclaimer->residency->turns.usher);
    reclaimer->claim = (RoomClaim){0};
}

static Step await_turn(Reclaimer *reclaimer)
{
    Turns *turns = &reclaimer->residency->turns;
    /* A task that is getting its blocks may finish first. But if it is waiting for the supervisor,
     * it is queued there behind the very worker that is waiting for us, and neither would move. */
    if (!reclaimer->budget->asking && turns_take(turns, &reclaimer->task, 0) == STEP_WAIT) {
        forget_claim(reclaimer);
        return STEP_WAIT;
    }
    if (!reclaimer->claim.number) {
        reclaimer->claim.number = runtime_next_serial(reclaimer->task.runtime);
        turns->squeeze = &reclaimer->claim;
    }
    return STEP_DONE;
}

/* What was returned may have gone to requests that passed the asker. Replying would use up one of
 * the rounds in which they can, although the asker still waits for the same kernel as before. */
static Step linger(Reclaimer *reclaimer)
{
    if (reclaimer->is_last_resort &&
        pool_awaits_older_block(reclaimer->residency->pool, reclaimer->claim.number))
        return task_wait(&reclaimer->task, &reclaimer->budget->waiters);
    return STEP_DONE;
}

static Step reclaim(Reclaimer *reclaimer)
{
    Budget *budget = reclaimer->budget;
    if (reclaimer->owed == 0)
        return linger(reclaimer);
    if (budget->kind == BUDGET_DEVICE)
        TRY(await_turn(reclaimer));

    reclaimer->owed -= min_u64(budget_return_slack(budget), reclaimer->owed);
    if (reclaimer->owed == 0)
        return linger(reclaimer);
    if (budget->kind == BUDGET_DEVICE)
        TRY(free_device_memory(reclaimer));
    else if (budget->kind == BUDGET_HOST)
        storages_drop_spare_host_copies(reclaimer->residency->storages, reclaimer->owed);
    return budget->leaving ? task_wait(&reclaimer->task, &budget->waiters) : STEP_DONE;
}

static void run(Task *task)
{
    Reclaimer *reclaimer = CONTAINER_OF(task, Reclaimer, task);
    if (runtime_await_thaw(task) == STEP_WAIT || reclaim(reclaimer) == STEP_WAIT)
        return;
    const Storage *oldest =
        LIST_FIRST(&reclaimer->residency->storages->resident, Storage, resident_link);
    ControlBudget reply = {.kind = reclaimer->budget->kind,
                           .oldest_use_ns = oldest ? oldest->used_ns : UINT64_MAX};
    for (; reclaimer->squeezes; reclaimer->squeezes--)
        channel_send(task->runtime->supervisor, CONTROL_BUDGET_SQUEEZED, &reply);
    reclaimer->budget->listener = NULL;
    forget_claim(reclaimer);
    task_reset(task);
}

/* Cached blocks take a moment to go, and come back as slack in a later run. */
static uint64_t gather_device_memory(Reclaimer *reclaimer, uint64_t slack)
{
    Turns *turns = &reclaimer->residency->turns;
    reclaimer->own_bytes -=
        min_u64(pool_release(turns->pool, reclaimer->own_bytes), reclaimer->own_bytes);
    if (turns_allow_passing(turns, reclaimer->called_bytes))
        pool_release(turns->pool, reclaimer->called_bytes - slack);
    return turns_pass(turns, slack) ? slack : 0;
}

static void lend(Task *task)
{
    Reclaimer *reclaimer = CONTAINER_OF(task, Reclaimer, lender);
    Budget *budget = reclaimer->budget;
    uint64_t bytes = min_u64(budget_slack(budget), reclaimer->called_bytes);
    if (budget->kind == BUDGET_DEVICE)
        bytes = gather_device_memory(reclaimer, bytes);
    budget_return(budget, bytes);
    reclaimer->called_bytes -= bytes;
    /* It counts towards a squeeze too, or the same bytes would be spilled again. */
    if (bytes && reclaimer->squeezes) {
        reclaimer->owed -= min_u64(bytes, reclaimer->owed);
        task_wake(&reclaimer->task);
    }
    if (reclaimer->called_bytes || reclaimer->own_bytes)
        task_wait(task, &budget->waiters);
}

void reclaimer_init(Reclaimer *reclaimer, Budget *budget, Residency *residency)
{
    *reclaimer = (Reclaimer){.budget = budget, .residency = residency};
    task_init(&reclaimer->task, budget->runtime, run);
    task_init(&reclaimer->lender, budget->runtime, lend);
}

void reclaimer_on_squeeze(Reclaimer *reclaimer, const ControlBudget *squeeze)
{
    Budget *budget = reclaimer->budget;
    budget->is_overdrawn |= squeeze->is_overdrawn != 0;
    budget->listener = &reclaimer->task;
    /* The supervisor serves one ask at a time, so this squeeze replaces any earlier one. One
     * for no bytes thus calls the work off. */
    reclaimer->squeezes++;
    forget_claim(reclaimer);
    reclaimer->owed = squeeze->bytes;
    /* Slack is only a figure in the ledger, so returning it makes no room in the driver. */
    if (squeeze->device_is_full)
        reclaimer->owed += budget_slack(budget);
    reclaimer->idle_before_ns = squeeze->idle_before_ns;
    reclaimer->is_last_resort =
        squeeze->idle_before_ns == UINT64_MAX && !squeeze->is_overdrawn && !squeeze->device_is_full;
    task_wake(&reclaimer->task);
}

void reclaimer_on_call(Reclaimer *reclaimer, const ControlBudget *call)
{
    reclaimer->called_bytes = call->bytes;
    reclaimer->own_bytes = call->own_bytes;
    task_wake(&reclaimer->lender);
}
