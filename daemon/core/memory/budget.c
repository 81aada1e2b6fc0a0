#include "daemon/core/memory/budget.h"

#include <inttypes.h>

#include "proto/checked.h"

#define SPARE_BYTES_MAX MIB(256)

static void tell_supervisor(const Budget *budget, ControlType type, uint64_t bytes)
{
    channel_send(budget->runtime->supervisor, type,
                 &(ControlBudget){.kind = budget->kind, .bytes = bytes});
}

/* Nobody is to spill or to wait in line for a client that has gone. */
static void withdraw_ask(TaskRef *asker)
{
    tell_supervisor(CONTAINER_OF(asker, Budget, asker), CONTROL_BUDGET_WITHDRAW, 0);
}

static void withdraw_passing(TaskRef *passer)
{
    Budget *budget = CONTAINER_OF(passer, Budget, passer);
    task_ref_set(passer, NULL);
    tell_supervisor(budget, CONTROL_BUDGET_PASS_ASK, 0);
    tasks_wake(&budget->waiters);
}

void budget_init(Budget *budget, Runtime *runtime, BudgetKind kind, uint64_t limit)
{
    *budget = (Budget){.runtime = runtime, .kind = kind, .limit = limit};
    list_init(&budget->waiters);
    task_ref_init(&budget->asker, withdraw_ask);
    task_ref_init(&budget->passer, withdraw_passing);
}

Step budget_refuse(Task *task, const char *setting, uint64_t requested, uint64_t used,
                   uint64_t limit)
{
    error_format(&task->error, ERROR_QUOTA_EXCEEDED,
                 "requested %" PRIu64 " bytes (%s) with %" PRIu64 " used, but the limit is %" PRIu64
                 " (%s); free something, or raise --%s",
                 requested, text_bytes(requested).chars, used, limit, text_bytes(limit).chars,
                 setting);
    error_set_amounts(&task->error, requested, used, limit);
    return STEP_FAILED;
}

static void ask(Budget *budget, Task *asker, ControlBudget question)
{
    if (asker && budget->passer.task == asker)
        withdraw_passing(&budget->passer);
    question.kind = budget->kind;
    budget->asking = true;
    task_ref_set(&budget->asker, asker);
    budget->question = question;
    channel_send(budget->runtime->supervisor, CONTROL_BUDGET_ASK, &question);
    if (budget->listener)
        task_wake(budget->listener);
}

/* Memory has been freed here since the ask, which may therefore fit now. */
static void amend_ask(Budget *budget, uint64_t bytes)
{
    budget->question.bytes = bytes - budget_slack(budget);
    budget->question.least_lease = budget->used + bytes;
    channel_send(budget->runtime->supervisor, CONTROL_BUDGET_AMEND, &budget->question);
}

Step budget_ensure(Budget *budget, Task *task, uint64_t bytes, uint64_t idle_before_ns)
{
    static const char *const settings[] = {"device-memory", "host-memory", "user-memory"};
    bool refused = task->refusals & 1U << budget->kind;
    /* Device memory that has been lent since the refusal can be had again, by spilling. Of other
     * kinds it cannot, and two refused workers would go on taking each other's slack. */
    if (budget->kind == BUDGET_DEVICE && budget->granted + budget->others < budget->limit)
        refused = false;
    task->refusals &= ~(1U << budget->kind);
    if (budget->is_overdrawn && budget_return_slack(budget))
        refused = false;
    if (bytes <= budget_slack(budget))
        return STEP_DONE;

    if (budget->granted == budget->limit)
        budget->others = 0;
    else if (!refused) {
        if (!budget->asking)
            ask(budget, task,
                (ControlBudget){.bytes = bytes - budget_slack(budget),
                                .spare_bytes = min_u64(budget->limit / 16, SPARE_BYTES_MAX),
                                .least_lease = budget->used + bytes,
                                .idle_before_ns = idle_before_ns});
        else if (budget->asker.task != task)
            budget_ask_to_pass(budget, task, bytes);
        else if (budget->used + bytes < budget->question.least_lease)
            amend_ask(budget, bytes);
        return task_wait(task, &budget->waiters);
    }
    return budget_refuse(task, settings[budget->kind], bytes, budget->used + budget->others,
                         budget->limit);
}

void budget_report_full_device(Budget *budget, uint64_t bytes)
{
    if (!budget->asking)
        ask(budget, NULL,
            (ControlBudget){.bytes = bytes, .idle_before_ns = UINT64_MAX, .device_is_full = true});
}

void budget_on_grant(Budget *budget, const ControlBudget *grant)
{
    budget->granted += grant->bytes;
    budget->others = grant->others_bytes;
    if (grant->bytes)
        budget->is_overdrawn = false;
    budget->asking = false;
    Task *asker = budget->asker.task;
    if (asker) {
        /* A short lease is a refusal only if the ledger is really full. Otherwise this worker gave
         * slack back while the answer was on its way, and asking again will get it. */
        if (budget->granted < budget->question.least_lease &&
            budget->granted + budget->others >= budget->limit)
            asker->refusals |= 1U << budget->kind;
        /* The asker runs before the other waiters, which would otherwise spend its grant. */
        task_wake(asker);
    }
    task_ref_set(&budget->asker, NULL);
    tasks_wake(&budget->waiters);
}

void budget_ask_to_pass(Budget *budget, Task *task, uint64_t bytes)
{
    if (budget->passer.task && budget->passing_bytes <= bytes)
        return;
    task_ref_set(&budget->passer, task);
    budget->passing_bytes = bytes;
    tell_supervisor(budget, CONTROL_BUDGET_PASS_ASK, bytes);
}

void budget_on_pass(Budget *budget, const ControlBudget *grant)
{
    budget->granted += grant->bytes;
    budget->is_overdrawn = false;
    /* As with an ask, the task runs before the other waiters. */
    if (budget->passer.task)
        task_wake(budget->passer.task);
    task_ref_set(&budget->passer, NULL);
    tasks_wake(&budget->waiters);
}

void budget_inherit(Budget *budget, uint64_t bytes)
{
    budget->granted += bytes;
}

void budget_take(Budget *budget, uint64_t bytes)
{
    budget->used += bytes;
}

void budget_refund(Budget *budget, uint64_t bytes, bool was_leaving)
{
    budget->used -= bytes;
    if (was_leaving)
        budget->leaving -= bytes;
    tasks_wake(&budget->waiters);
}

void budget_return(Budget *budget, uint64_t bytes)
{
    budget->granted -= bytes;
    if (bytes)
        tell_supervisor(budget, CONTROL_BUDGET_RETURN, bytes);
}

uint64_t budget_return_slack(Budget *budget)
{
    uint64_t slack = budget_slack(budget);
    budget_return(budget, slack);
    return slack;
}
