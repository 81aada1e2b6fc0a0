/* Runs a formula over every element of its results, as one command. This is the host's side of
 * kernels/sweep.cl. */
#pragma once

#include "daemon/ops/formula.h"

#define SWEEP_RESULTS_MAX 4

/* The buffers have one shape, which is not empty and which the formula's buffers broadcast to. Each
 * has its node's dtype, and either coincides with an input or does not overlap it. */
typedef struct {
    size_t count;
    Buffer *buffers[SWEEP_RESULTS_MAX];
    NodeId nodes[SWEEP_RESULTS_MAX];
} SweepResults;

Step sweep_run(Work *work, const Formula *formula, const SweepResults *results);
/* The same for one result, to whose dtype the value is cast first. */
Step sweep_into(Work *work, Formula *formula, NodeId value, Buffer *out);
