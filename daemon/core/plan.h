/* What CLBlast and VkFFT have compiled, shared by a worker's clients.
 *
 * The tables that a plan keeps on the device are charged to whoever is using it. Once nobody is,
 * they count against the bounds of this cache instead. */
#pragma once

#include "daemon/core/account.h"
#include "daemon/core/lane.h"
#include "daemon/opencl/fft.h"
#include "daemon/opencl/gemm.h"

typedef struct Session Session;
typedef struct Plan Plan;

typedef struct {
    List all; /* least recently used first */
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

/* Each of these waits for the compiler, and takes one draft. */
Step plan_gemm(Session *session, Dtype dtype, bool batched, PlanUse **use);
Step plan_fft(Session *session, const FftShape *shape, PlanUse **use);
/* Keeps the plan for the command that is about to be enqueued. */
Step plan_hold(Session *session, PlanUse *use);
