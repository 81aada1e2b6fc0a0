/* What CLBlast has compiled, shared by a worker's clients. There are at most two plans for each
 * dtype, so all are kept. */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/runtime.h"
#include "daemon/core/runtime/task.h"
#include "daemon/opencl/gemm.h"

typedef struct Plan Plan;

typedef struct {
    Runtime *runtime;
    List all;
} Plans;

/* One message's claim on a plan. */
typedef struct {
    Object object;
    Plan *plan;
    Gemm *gemm;
} PlanUse;

typedef struct {
    Dtype dtype;
    bool is_batched;
} PlanKey;

void plans_init(Plans *plans, Runtime *runtime);
/* Gives a reference to a use of the plan, which may still be compiling. */
Step plan_use(Plans *plans, Task *task, const PlanKey *key, PlanUse **use);
/* Waits for the compiler, and fails as it did. */
Step plan_await(PlanUse *use, Task *task);
