/* Decides how much of a chain becomes one kernel. */
#pragma once

#include "daemon/ops/chain.h"

/* The last step to fuse with those before it, or 0 if the first step is to run alone. At most
 * SWEEP_RESULTS_MAX of those steps have results that are not temporary, and they have one shape.
 * The answer depends on the messages alone, so a loop comes back to the same few kernels. */
size_t chain_cut(const Chain *chain);
