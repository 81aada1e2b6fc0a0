/* An array seen along one axis, and the host's side of kernels/lines.clh and reduce.clh. */
#pragma once

#include "daemon/ops/op.h"

typedef struct {
    uint64_t outer, length, inner;
} Lines;

/* An `axis` that stands for the flattened array. */
#define AXIS_NONE UINT32_MAX

/* Resolves an axis that may count from the end. */
Step axis_resolve(const OpCall *call, const Shape *shape, int64_t given, uint32_t *axis);
/* The parameter `axis`, for the first input. */
Step axis_of_call(const OpCall *call, uint32_t *axis);
Lines lines_of(const Layout *layout, uint32_t axis);

/* As the kernels take it, in a ulong8. */
typedef struct {
    Lines lines;
    uint64_t parts, chunk, lanes;
    uint64_t tasks, unused;
} Split;

/* The modes of sum.cl and extreme.cl. */
enum {
    SUM_PLAIN,
    SUM_MEAN,
    SUM_DOT,
};
enum {
    EXTREME_LEAST = 1,
    EXTREME_INDEX = 2,
};

typedef struct {
    Kernel *kernel;
    uint32_t mode;
    Split split, merge;
    Buffer *partials; /* NULL if each line is one part */
} Reduction;

/* The dtype that sum.cl and cumsum.cl add in. */
Dtype sum_precision(Dtype dtype, uint32_t mode);
Split split_plan(const OpCall *call, Lines lines, Dtype dtype);

/* The reduction belongs in the launch's progress. There is at least one line, and for an extreme it
 * is not empty. */
Step reduction_prepare_sum(Reduction *reduction, const OpCall *call, Dtype dtype, Lines lines,
                           uint32_t mode);
Step reduction_prepare_extreme(Reduction *reduction, const OpCall *call, Dtype dtype, Lines lines,
                               uint32_t mode);

typedef struct {
    const Binding *out, *partials, *a, *b;
} ReductionBindings;

/* `out` may be NULL if only the partial results are wanted, and `b` unless it is a dot product. */
ReductionBindings reduction_bind(const Reduction *reduction, Command *command, Buffer *out,
                                 Buffer *a, Buffer *b);
Step reduction_launch(const Reduction *reduction, Command *command, const ReductionBindings *bound);
