#include "daemon/core/programs/plan.h"

#include <stdlib.h>

#include "daemon/common/scratch.h"

struct Plan {
    Object object;
    Plans *plans;
    List link; /* alone once the plan has failed */
    PlanKey key;
    bool is_pending;
    List waiters;

    Job job;
    Gemm *gemm;
    Error failure;
};

void plans_init(Plans *plans, Runtime *runtime)
{
    plans->runtime = runtime;
    list_init(&plans->all);
}

/* A plan that has compiled stays in the list without a reference. */
static void plan_destroy(Object *object)
{
    if (!((Plan *)object)->gemm)
        free(object);
}

static const ObjectType plan_type = {.name = "plan", .destroy = plan_destroy};

static bool compile_is_wanted(Job *job)
{
    return CONTAINER_OF(job, Plan, job)->object.refs > 1;
}

static void compile_work(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    Device *device = plan->plans->runtime->device;
    if (scratch_tend(&plan->failure))
        plan->gemm = gemm_new(device, plan->key.dtype, plan->key.is_batched, &plan->failure);
}

static void compile_finish(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    plan->is_pending = false;
    if (!plan->gemm)
        list_remove(&plan->link);
    tasks_wake(&plan->waiters);
    object_unref(plan);
}

static Plan *plan_new(Plans *plans, const PlanKey *key)
{
    static const JobType type = {
        .work = compile_work, .finish = compile_finish, .is_wanted = compile_is_wanted};
    Plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (Plan){.plans = plans, .key = *key, .is_pending = true};
    object_init(&plan->object, &plan_type);
    list_init(&plan->link);
    list_init(&plan->waiters);
    list_append(&plans->all, &plan->link);
    lane_submit(&plans->runtime->lanes[LANE_BUILD], &plan->job, &type);
    return object_ref(plan);
}

static Plan *find_or_start(Plans *plans, const PlanKey *key)
{
    LIST_EACH (Plan, plan, &plans->all, link)
        if (plan->key.dtype == key->dtype && plan->key.is_batched == key->is_batched)
            return object_ref(plan);
    return plan_new(plans, key);
}

static void use_destroy(Object *object)
{
    PlanUse *use = (PlanUse *)object;
    object_unref(use->plan);
    free(use);
}

static const ObjectType use_type = {.name = "use of a plan", .destroy = use_destroy};

Step plan_use(Plans *plans, Task *task, const PlanKey *key, PlanUse **use)
{
    Plan *plan = find_or_start(plans, key);
    if (!plan || !(*use = malloc(sizeof **use))) {
        object_unref(plan);
        return task_out_of_memory(task);
    }
    **use = (PlanUse){.plan = plan};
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
    if (plan->gemm)
        return STEP_DONE;
    task->error = plan->failure;
    return STEP_FAILED;
}
