/* The command that multiplies matrices. */
#pragma once

#include "daemon/core/commands/work.h"
#include "daemon/opencl/gemm.h"

typedef struct {
    PlanUse *plans[2]; /* without and with batches */
    Buffer *stand_ins[GEMM_OPERANDS];
    Buffer *scratch;
} MatmulProgress;

/* The operands have one dtype, are not empty, and the problem's offsets are 0. They may overlap.
 * On success the command counts as enqueued, though the queue is still lent. */
Step matmul_enqueue(Work *work, Buffer *const operands[GEMM_OPERANDS], GemmProblem problem,
                    MatmulProgress *progress);
