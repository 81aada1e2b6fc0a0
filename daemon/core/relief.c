#include "daemon/core/relief.h"

#include "daemon/core/engine.h"
#include "proto/checked.h"

static Step free_device_memory(Relief *relief)
{
    Engine *engine = relief->task.engine;
    Budget *budget = &engine->budgets[BUDGET_DEVICE];
    if (relief->owed > budget->leaving)
        pool_release(engine, relief->owed - budget->leaving);
    Step step = residency_evict(&relief->task, relief->owed, relief->idle_before_ns);
    if (step == STEP_FAILED && relief->task.error.code == ERROR_DEVICE_ERROR)
        engine_fail(engine, NULL, "%s", relief->task.error.message);
    if (step == STEP_WAIT)
        return step;
    /* Neither kind of block can be spilled yet, and the asker would fail for want of them. */
    if (relief->idle_before_ns == UINT64_MAX &&
        (engine->pool.returning_bytes || engine->pool.pending_bytes))
        return task_wait(&relief->task, &budget->waiters);
    return STEP_DONE;
}

static Step relieve(Relief *relief)
{
    Engine *engine = relief->task.engine;
    Budget *budget = &engine->budgets[relief->kind];
    /* A task that is getting its blocks may finish first, unless it is queued at the supervisor
     * behind the very worker that is waiting for us. */
    if (relief->kind == BUDGET_DEVICE && !budget->asking)
        TRY(residency_take_turn(&relief->task));

    relief->owed -= min_u64(budget_return_slack(budget), relief->owed);
    if (relief->owed == 0)
        return STEP_DONE;
    if (relief->kind == BUDGET_DEVICE)
        TRY(free_device_memory(relief));
    else if (relief->kind == BUDGET_HOST)
        storages_drop_spare_host_copies(engine, relief->owed);
    return budget->leaving ? task_wait(&relief->task, &budget->waiters) : STEP_DONE;
}

static void run(Task *task)
{
    Relief *relief = CONTAINER_OF(task, Relief, task);
    if (relief->squeezes && relieve(relief) == STEP_WAIT)
        return;
    const Storage *oldest = LIST_FIRST(&task->engine->residency.resident, Storage, resident_link);
    ControlBudget reply = {.kind = relief->kind,
                           .oldest_use_ns = oldest ? oldest->used_ns : UINT64_MAX};
    for (; relief->squeezes; relief->squeezes--)
        channel_send(task->engine->supervisor, CONTROL_BUDGET_SQUEEZED, &reply);
    task_reset(task);
}

void relief_init(Engine *engine)
{
    for (int kind = 0; kind < BUDGET_KIND_COUNT; kind++) {
        task_init(&engine->reliefs[kind].task, engine, run);
        engine->reliefs[kind].kind = (BudgetKind)kind;
    }
}

void relief_on_squeeze(Engine *engine, const ControlBudget *squeeze)
{
    /* The supervisor serves one ask at a time, so an earlier squeeze has been given up on. */
    Relief *relief = &engine->reliefs[squeeze->kind];
    engine->budgets[squeeze->kind].is_overdrawn |= squeeze->is_overdrawn != 0;
    relief->squeezes++;
    relief->owed = squeeze->bytes;
    /* Slack is only a figure in the ledger, and makes no room in the driver. */
    if (squeeze->device_is_full)
        relief->owed += budget_slack(&engine->budgets[squeeze->kind]);
    relief->idle_before_ns = squeeze->idle_before_ns;
    task_wake(&relief->task);
}

void relief_on_ask(Engine *engine, BudgetKind kind)
{
    if (engine->reliefs[kind].squeezes)
        task_wake(&engine->reliefs[kind].task);
}
