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
    X(fft)                                                                                         \
    X(reduce)                                                                                      \
    X(histogram)                                                                                   \
    X(strided)                                                                                     \
    X(take)                                                                                        \
    X(convolve)                                                                                    \
    /* Searched in this order. */

#define X(family) extern const OpFamily family##_family;
OP_FAMILIES(X)
#undef X

/* NULL if there is none of this name. */
const Op *family_find(const OpFamily *family, Text name);
const Op *catalogue_find(Text name);
/* The result of op.list. */
void catalogue_write(Writer *writer);
