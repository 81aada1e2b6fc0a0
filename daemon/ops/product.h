/* The one command behind every product of arrays: c = the sum along one axis, the depth, of a * b.
 *
 * Each operand has its own step along each axis, so transposed, sliced and broadcast operands need
 * no copy. An axis along which only a moves is one of a matrix's rows, one along which only b moves
 * is one of its columns, and the rest are a batch. The command picks a kernel to suit them; see
 * kernels/product.clh. The order of additions depends only on the device, the dtype and the
 * operands' layouts, so results repeat bit for bit. */
#pragma once

#include "daemon/core/commands/matmul.h"
#include "daemon/ops/op.h"

/* In the order of the kernels' parameters. */
enum {
    PRODUCT_C,
    PRODUCT_A,
    PRODUCT_B,
    PRODUCT_OPERANDS
};

#define PRODUCT_AXES_MAX 8

/* In elements. */
typedef struct {
    uint64_t extent;
    int64_t steps[PRODUCT_OPERANDS];
} ProductAxis;

typedef struct {
    /* The factors have one dtype. Without b, this is the plain sum of a. No element of c is also
     * one of a or b, unless c has a `destination`. */
    Buffer *buffers[PRODUCT_OPERANDS];
    int64_t starts[PRODUCT_OPERANDS]; /* in elements, from the start of the storage */
    ProductAxis depth;
    uint32_t axis_count;
    ProductAxis axes[PRODUCT_AXES_MAX];
    bool subtracts; /* c -= the sum */
} Product;

typedef struct {
    Buffer *parts; /* the partial sums, if the depth is cut up */
    MatmulProgress library;
} ProductProgress;

/* One whole command. No extent is 0. The message may go on with another, which waits for a turn of
 * its own and may use the same `progress`. */
Step product_enqueue(const OpCall *call, Product product, ProductProgress *progress);
