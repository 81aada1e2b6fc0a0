/* Single elementwise operations on small arrays, on a CPU. This is the host's side of
 * kernels/multikernel.cl.
 *
 * A CPU driver takes half a second to compile a kernel that then runs for a microsecond, and each
 * function, mix of dtypes and pattern of strides would need its own. So one kernel for each dtype
 * has a whole group of functions, and is told the rest when it runs. It calls the same functions as
 * a sweep, and gives the same bits. */
#pragma once

#include "daemon/ops/sweep.h"

/* Whether an array is small enough, on this device. */
bool multikernel_serves(const Work *work, uint64_t count);
/* Whether the formula also is a single function or cast. */
bool multikernel_fits(const Work *work, const Formula *formula, const SweepResults *results);
/* As sweep_run(), for a formula that fits. */
Step multikernel_run(Work *work, const Formula *formula, const SweepResults *results);
