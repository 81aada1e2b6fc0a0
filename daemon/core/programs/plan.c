#include "daemon/core/programs/plan.h"

#include <stdlib.h>

#include "daemon/common/scratch.h"
#include "proto/checked.h"

#define IDLE_PLANS_MAX 64
/* Idle tables get this share of --device-memory on top of it, and at least IDLE_BYTES_MIN. */
#define IDLE_SHARE 16
#define IDLE_BYTES_MIN MIB(16)

struct Plan {
    Object object;
    Plans *plans;
    List link; /* alone once the plan has failed */
    PlanKey key;
    uint64_t table_bytes;
    bool is_pending;
    List waiters;

    Job job;
    Gemm *gemm;
    Fft *fft;
    Error failure;
};

void plans_init(Plans *plans, const Budget *device_budget)
{
    *plans = (Plans){.device_budget = device_budget};
    list_init(&plans->all);
}

static void release_work(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    gemm_free(plan->gemm);
    fft_free(plan->fft);
}

static void release_finish(Job *job)
{
    free(CONTAINER_OF(job, Plan, job));
}

static void leave_idle(Plan *plan)
{
    plan->plans->idle_count--;
    plan->plans->idle_bytes -= plan->table_bytes;
}

static void release(Plan *plan)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    list_remove(&plan->link);
    lane_submit(&plan->plans->device_budget->runtime->lanes[LANE_BUILD], &plan->job, &type);
}

static void plan_destroy(Object *object)
{
    Plan *plan = (Plan *)object;
    Plans *plans = plan->plans;
    uint64_t bytes_max = max_u64(plans->device_budget->limit / IDLE_SHARE, IDLE_BYTES_MIN);
    if (!plan->gemm && !plan->fft) {
        free(plan);
        return;
    }
    if (plan->table_bytes > bytes_max) {
        release(plan);
        return;
    }
    plans->idle_count++;
    plans->idle_bytes += plan->table_bytes;
    LIST_EACH (Plan, oldest, &plans->all, link) {
        if (plans->idle_count <= IDLE_PLANS_MAX && plans->idle_bytes <= bytes_max)
            return;
        if (oldest->object.refs == 0) {
            leave_idle(oldest);
            release(oldest);
        }
    }
}

static const ObjectType plan_type = {.name = "plan", .destroy = plan_destroy};

static bool compile_is_wanted(Job *job)
{
    return CONTAINER_OF(job, Plan, job)->object.refs > 1;
}

static void compile_work(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    Device *device = plan->plans->device_budget->runtime->device;
    if (!scratch_tend(&plan->failure))
        return;
    if (plan->key.fft.length)
        plan->fft = fft_new(device, &plan->key.fft, &plan->failure);
    else
        plan->gemm = gemm_new(device, plan->key.dtype, plan->key.is_batched, &plan->failure);
}

static void compile_finish(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    plan->is_pending = false;
    if (!plan->gemm && !plan->fft)
        list_remove(&plan->link);
    tasks_wake(&plan->waiters);
    object_unref(plan);
}

static Plan *plan_new(Plans *plans, const PlanKey *key, uint64_t table_bytes)
{
    static const JobType type = {
        .work = compile_work, .finish = compile_finish, .is_wanted = compile_is_wanted};
    Plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (Plan){.plans = plans, .key = *key, .table_bytes = table_bytes, .is_pending = true};
    object_init(&plan->object, &plan_type);
    list_init(&plan->link);
    list_init(&plan->waiters);
    list_append(&plans->all, &plan->link);
    lane_submit(&plans->device_budget->runtime->lanes[LANE_BUILD], &plan->job, &type);
    return object_ref(plan);
}

static bool keys_equal(const PlanKey *a, const PlanKey *b)
{
    return a->dtype == b->dtype && a->is_batched == b->is_batched && a->fft.kind == b->fft.kind &&
           a->fft.length == b->fft.length && a->fft.rows == b->fft.rows;
}

static Plan *find_or_start(Plans *plans, const PlanKey *key, uint64_t table_bytes)
{
    LIST_EACH (Plan, plan, &plans->all, link) {
        if (!keys_equal(&plan->key, key))
            continue;
        if (plan->object.refs == 0)
            leave_idle(plan);
        list_append(&plans->all, &plan->link);
        return object_ref(plan);
    }
    return plan_new(plans, key, table_bytes);
}

static void use_destroy(Object *object)
{
    PlanUse *use = (PlanUse *)object;
    charge_refund(&use->charge);
    object_unref(use->plan);
    free(use);
}

static const ObjectType use_type = {.name = "use of a plan", .destroy = use_destroy};

Step plan_use(Plans *plans, Account *account, Task *task, const PlanKey *key, PlanUse **use)
{
    uint64_t table_bytes = key->fft.length ? fft_table_bytes(&key->fft) : 0;
    Charge charge = {0};
    if (table_bytes)
        TRY(account_charge(account, task, CHARGE_BUFFER, table_bytes, &charge));
    Plan *plan = find_or_start(plans, key, table_bytes);
    if (!plan || !(*use = malloc(sizeof **use))) {
        object_unref(plan);
        charge_refund(&charge);
        return task_out_of_memory(task);
    }
    **use = (PlanUse){.plan = plan, .charge = charge};
    object_init(&(*use)->object, &use_type);
    return STEP_DONE;
}

Step plan_await(PlanUse *use, Task *task)
{
    Plan *plan = use->plan;
    if (plan->is_pending) {
        lane_claim(&plan->job, task->client);
        return task_explain_wait(task, WAIT_COMPILER, task_wait(task, &plan->waiters));
    }
    use->gemm = plan->gemm;
    use->fft = plan->fft;
    if (plan->gemm || plan->fft)
        return STEP_DONE;
    task->error = plan->failure;
    return STEP_FAILED;
}
