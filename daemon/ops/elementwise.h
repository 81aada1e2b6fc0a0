/* The elementwise operations, as steps of a formula. */
#pragma once

#include "daemon/ops/formula.h"

/* The bits of an entry's `variant`. */
enum {
    /* It takes much longer than moving an element does, so it is not computed more than once. */
    FUNCTION_IS_COSTLY = 1,
    FUNCTION_IS_CAST = 2, /* it has no function in the kernels, and only converts */
    FUNCTION_IS_POWER = 4,
    FUNCTION_COMPARES = 8,
    FUNCTION_STEPS = 16, /* its result depends on the spacing of its dtype's numbers */
};

/* One call adds at most so many nodes, its inputs included, and one scalar besides those. */
#define ELEMENTWISE_NODES_MAX 16

/* What a checked call computes. */
typedef struct {
    const Op *function;
    Dtype computed, result;
    double exponent; /* of a float's power that is computed without pow(), or else 0 */
} Elementwise;

Elementwise elementwise_of(const OpCall *call);
/* Adds the call to a formula that has its inputs, and returns its result. */
NodeId elementwise_add(Formula *formula, const Elementwise *step, const NodeId *inputs);
/* Refuses a negative scalar as the exponent of an integer, as NumPy does. */
Step elementwise_check_exponent(const OpCall *call, Dtype dtype, const char *exponent);
