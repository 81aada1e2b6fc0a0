/* Sums of products of several arrays, in Einstein's notation: each axis has a label, and labels
 * that the result lacks are summed over. matmul, tensordot and einsum are all described in this
 * way.
 *
 * The arrays are multiplied two at a time, each pair by one product (see product.h). Only the last
 * command writes the result, so a call that fails on the way has changed nothing. */
#pragma once

#include "daemon/ops/product.h"

#define LABELS_MAX 64

typedef uint8_t Label;

/* An input's axis has its label's extent, or else 1, in which case it is broadcast. An input that
 * has a label twice stands for its diagonal. The result has each label at most once. */
typedef struct {
    Label inputs[OP_INPUTS_MAX][SHAPE_RANK_MAX];
    Label result[SHAPE_RANK_MAX];
    uint32_t result_rank;
    uint64_t extents[LABELS_MAX];
} Contraction;

Shape contraction_shape(const Contraction *contraction);
/* An operation's whole launch, from call->in to call->out. It uses the call's progress. */
Step contraction_run(OpCall *call, const Contraction *contraction);
