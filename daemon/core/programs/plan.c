#include "daemon/core/programs/plan.h"

#include <stdlib.h>

#include "daemon/common/scratch.h"
#include "daemon/opencl/gemm.h"

struct Plan {
    Object object;
    Plans *plans;
    List link; /* alone once the plan has failed */
    Dtype dtype;
    bool is_pending, has_compiled;
    List waiters;

    Job job;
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
    if (!((Plan *)object)->has_compiled)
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
    plan->has_compiled =
        scratch_tend(&plan->failure) && gemm_compile(device, plan->dtype, &plan->failure);
}

static void compile_finish(Job *job)
{
    Plan *plan = CONTAINER_OF(job, Plan, job);
    plan->is_pending = false;
    if (!plan->has_compiled)
        list_remove(&plan->link);
    tasks_wake(&plan->waiters);
    object_unref(plan);
}

static Plan *plan_new(Plans *plans, Dtype dtype)
{
    static const JobType type = {
        .work = compile_work, .finish = compile_finish, .is_wanted = compile_is_wanted};
    Plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (Plan){.plans = plans, .dtype = dtype, .is_pending = true};
    object_init(&plan->object, &plan_type);
    list_init(&plan->link);
    list_init(&plan->waiters);
    list_append(&plans->all, &plan->link);
    lane_submit(&plans->runtime->lanes[LANE_BUILD], &plan->job, &type);
    return object_ref(plan);
}

Plan *plan_obtain(Plans *plans, Dtype dtype)
{
    LIST_EACH (Plan, plan, &plans->all, link)
        if (plan->dtype == dtype)
            return object_ref(plan);
    return plan_new(plans, dtype);
}

Step plan_await(Plan *plan, Task *task)
{
    if (plan->is_pending)
        return task_await_build(task, &plan->job, &plan->waiters);
    if (plan->has_compiled)
        return STEP_DONE;
    task->error = plan->failure;
    return STEP_FAILED;
}
