/* What CLBlast and VkFFT have compiled, shared by a worker's clients.
 *
 * The tables that a plan keeps on the device are charged to whoever is using it. Once nobody is,
 * they count against the bounds of this cache instead. */
#pragma once

#include "daemon/core/memory/account.h"
#include "daemon/opencl/fft.h"
#include "daemon/opencl/gemm.h"

typedef struct Plan Plan;

typedef struct {
    const Budget *device_budget; /* whose limit sets that of the idle tables */
    List all;                    /* least recently used first */
    uint64_t idle_count, idle_bytes;
} Plans;

/* One message's claim on a plan. */
typedef struct {
    Object object;
    Plan *plan;
    Charge charge;
    Gemm *gemm;
    Fft *fft;
} PlanUse;

typedef struct {
    Dtype dtype;
    bool is_batched;
    FftShape fft; /* zero for matmul */
} PlanKey;

void plans_init(Plans *plans, const Budget *device_budget);
/* Charges the account, and gives a reference to a use of the plan, which may still be compiling. */
Step plan_use(Plans *plans, Account *account, Task *task, const PlanKey *key, PlanUse **use);
/* Waits for the compiler, and fails as it did. */
Step plan_await(PlanUse *use, Task *task);
