/* The terms that a reduction or a scan combines, and the host's side of kernels/terms.clh.
 *
 * A term is the value of a formula whose leaves are buffers of any strides. So a stored operand, a
 * view, a cast to `dtype` and a fused chain all take the same path, and none needs a copy. */
#pragma once

#include "daemon/ops/formula.h"
#include "daemon/ops/lines.h"
#include "kernels/fold.h"

/* The most that terms_arguments() appends. */
#define TERMS_ARGUMENTS_MAX (2 + 3 * FORMULA_BUFFERS_MAX + FORMULA_SCALARS_MAX)

typedef struct {
    int64_t first, strides[SHAPE_RANK_MAX];
    const Binding *binding;
} Leaf;

typedef struct {
    Formula formula;
    NodeId root; /* which the caller moves as it adds nodes */
    Shape shape;
    Dtype operand_dtype;
    bool is_chain;

    /* From terms_arrange(). Axes are merged where every leaf allows, and ordered as the kernel
     * takes them. */
    uint64_t lines, length;
    uint64_t inner;    /* how many lines lie side by side in memory; 1 if their own terms do */
    uint32_t ranks[2]; /* kept, reduced */
    int64_t extents[SHAPE_RANK_MAX];
    Leaf leaves[FORMULA_BUFFERS_MAX];
} Terms;

/* How the terms are combined. */
typedef struct {
    uint32_t fold, mode; /* from fold.h */
    Dtype result;
    double parameter;
} Folding;

/* A work-item adds `vectors` runs of `vector` consecutive terms at a time. */
typedef struct {
    uint32_t vector, vectors;
} Blocking;

/* The terms start as the call's first input, which may be a chain, or as a buffer's elements. */
void terms_init(Terms *terms, const OpCall *call);
void terms_init_buffer(Terms *terms, Buffer *buffer);

static inline Dtype terms_dtype(const Terms *terms)
{
    return formula_dtype(&terms->formula, terms->root);
}

void terms_cast(Terms *terms, Dtype dtype);
/* Applies an elementwise function in the terms' dtype. `other` is its second argument, if any. */
void terms_apply(Terms *terms, const char *function, NodeId other);

/* Makes a line of each combination of the axes that are not reduced. A line's terms are in C order,
 * unless `may_reorder`: a stored operand is then read in the order of its memory. A chain never is,
 * since its result would have been stored in C order. */
void terms_arrange(Terms *terms, AxisSet reduced, bool may_reorder);

/* Waits for a kernel of `source`, which includes terms.clh. */
Step terms_kernel(const Terms *terms, const OpCall *call, const Folding *folding, Blocking blocking,
                  const char *source, const char *name, Kernel **kernel);
/* Before command_begin(). */
void terms_bind(Terms *terms, Command *command);
/* Appends TERMS_PARAMETERS. */
void terms_arguments(const Terms *terms, Argument *next);
