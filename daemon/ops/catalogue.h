/* Every built-in operation. */
#pragma once

#include "daemon/ops/op.h"

#define OP_FAMILIES(X)                                                                             \
    X(elementwise)                                                                                 \
    X(map)                                                                                         \
    X(ramp)                                                                                        \
    X(window)                                                                                      \
    X(random)                                                                                      \
    X(matmul)                                                                                      \
    X(solve)                                                                                       \
    X(fft)                                                                                         \
    X(reduce)                                                                                      \
    X(histogram)                                                                                   \
    X(strided)                                                                                     \
    X(take)                                                                                        \
    X(indexing)                                                                                    \
    X(bincount)                                                                                    \
    X(joining)                                                                                     \
    X(arrange)                                                                                     \
    X(sort)                                                                                        \
    X(quantile)                                                                                    \
    X(convolve)                                                                                    \
    /* op.list has them in this order. */

#define X(family) extern const OpFamily family##_family;
OP_FAMILIES(X)
#undef X

/* By its name or an alias. NULL if there is none. */
const Op *catalogue_find(Text name);
/* The result of op.list, for calls with or without `promote`. */
void catalogue_write(Writer *writer, bool promotes);

static inline bool op_is_elementwise(const Op *op)
{
    return (uintptr_t)op - (uintptr_t)elementwise_family.ops <
           elementwise_family.count * sizeof *op;
}
