/* A plan is the compiling of CLBlast's kernels for one dtype, which a worker's clients share. The
 * library keeps them for good, so a plan that has succeeded is kept too. */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/runtime.h"
#include "daemon/core/runtime/task.h"
#include "proto/dtype.h"

typedef struct Plan Plan;

typedef struct {
    Runtime *runtime;
    List all;
} Plans;

void plans_init(Plans *plans, Runtime *runtime);
/* A reference to a plan that may still be compiling, or NULL if out of memory. */
Plan *plan_obtain(Plans *plans, Dtype dtype);
/* Waits for the compiler, and fails as it did. */
Step plan_await(Plan *plan, Task *task);
