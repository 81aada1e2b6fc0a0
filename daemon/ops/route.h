/* The host's side of kernels/route.clh, and the copy that follows a route. */
#pragma once

#include "daemon/ops/passes.h"

/* Where the elements of some shape lie: at first + the sum of each coordinate times its stride. */
typedef struct {
    int64_t first;
    int64_t along[SHAPE_RANK_MAX];
} Strides;

/* Of a buffer broadcast to the shape, from the start of its storage. All zero for NULL. */
Strides strides_of(const Buffer *buffer, const Shape *shape);
/* Of a contiguous array, from its own start. */
Strides strides_packed(const Shape *shape);

/* The axes from the innermost, merged wherever all three arrays allow it. */
typedef struct {
    uint64_t extents[SHAPE_RANK_MAX];
    int64_t strides[3][SHAPE_RANK_MAX];
    int64_t start[4];
    uint64_t count;
    uint32_t rank;
} Route;

/* Any of the strides may be NULL for zeros. */
Route route_of(const Shape *shape, const Strides *x, const Strides *y, const Strides *z);

#define ROUTE_ARGUMENTS(route)                                                                     \
    ARGUMENT_OF((route).extents), ARGUMENT_OF((route).strides[0]),                                 \
        ARGUMENT_OF((route).strides[1]), ARGUMENT_OF((route).strides[2]),                          \
        ARGUMENT_OF((route).start)

/* As move() in kernels/places.cl. */
typedef struct {
    Argument to, from;
    Dtype dtype;
    const char *scalar; /* DTYPE_SIZE_MAX bytes, used if `from` is null; NULL for zero */
    Route route;
    Buffer *places;      /* optional */
    uint64_t place_bits; /* has every bit that any place may have set at its low end */
    bool scatters, is_in_order;
} Move;

Step route_move(Passes *passes, Move *move);
