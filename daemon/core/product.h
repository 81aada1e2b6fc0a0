/* The command that multiplies matrices. */
#pragma once

#include "daemon/core/session.h"
#include "daemon/opencl/gemm.h"

/* The operands have one dtype, are not empty, and the problem's offsets are 0. They may overlap.
 * On success the command counts as enqueued, though the queue is still lent. */
Step product_enqueue(Session *session, Buffer *const operands[GEMM_OPERANDS], GemmProblem problem);
