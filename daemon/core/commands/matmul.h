/* The command that multiplies large matrices through CLBlast. */
#pragma once

#include "daemon/core/commands/work.h"
#include "daemon/opencl/gemm.h"

typedef struct {
    Plan *plan;
    Buffer *scratch;
} MatmulProgress;

/* The operands have one dtype, and the problem's offsets count from the start of their storages. C
 * overlaps neither A nor B. On success the command counts as enqueued, though the queue is still
 * lent. */
Step matmul_enqueue(Work *work, Buffer *const operands[GEMM_OPERANDS], const GemmProblem *problem,
                    MatmulProgress *progress);
