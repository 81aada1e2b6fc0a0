/* The order in which a kernel visits the elements of several arrays of one shape.
 *
 * An elementwise result does not depend on that order, so it is chosen to suit memory: the first
 * array is walked upwards, and axes are merged wherever every array allows it. */
#pragma once

#include "daemon/core/memory/buffer.h"

#define TRAVERSAL_ARRAYS_MAX 20

/* Where an array has its elements in its storage, counted in elements. */
typedef struct {
    int64_t first;
    int64_t strides[SHAPE_RANK_MAX];
} Placement;

/* Axis 0 is the innermost. There is at least one, and those past `rank` have one element. */
typedef struct {
    uint32_t rank;
    uint64_t count, extents[SHAPE_RANK_MAX];
    size_t array_count;
    Placement arrays[TRAVERSAL_ARRAYS_MAX];
} Traversal;

/* The first buffer is not empty, and the others broadcast to its shape. */
void traversal_init(Traversal *traversal, Buffer *const *buffers, size_t count);
/* If an array is transposed against the first, and both axes have at least `least` elements, this
 * makes the one along which that array is contiguous axis 1. */
bool traversal_find_crossing(Traversal *traversal, uint64_t least);

static inline bool placement_is_crossed(const Placement *array)
{
    return (array->strides[1] == 1 || array->strides[1] == -1) &&
           (array->strides[0] > 1 || array->strides[0] < -1);
}
