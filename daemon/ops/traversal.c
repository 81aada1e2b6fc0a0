#include "daemon/ops/traversal.h"

#include <stdlib.h>

static void swap_axes(Traversal *traversal, uint32_t a, uint32_t b)
{
    uint64_t extent = traversal->extents[a];
    traversal->extents[a] = traversal->extents[b];
    traversal->extents[b] = extent;
    for (size_t i = 0; i < traversal->array_count; i++) {
        int64_t *strides = traversal->arrays[i].strides, stride = strides[a];
        strides[a] = strides[b];
        strides[b] = stride;
    }
}

/* Turns the axis round if the first array descends along it, and sorts it in by that stride. */
static void add_axis(Traversal *traversal, Buffer *const *buffers, uint32_t axis)
{
    const Shape *shape = &buffers[0]->layout.shape;
    uint32_t at = traversal->rank++;
    bool descends = buffer_stride(buffers[0], axis) < 0;
    traversal->extents[at] = shape->extents[axis];
    for (size_t i = 0; i < traversal->array_count; i++) {
        Placement *array = &traversal->arrays[i];
        int64_t stride = buffer_broadcast_stride(buffers[i], shape, axis);
        array->first += descends ? stride * (int64_t)(shape->extents[axis] - 1) : 0;
        array->strides[at] = descends ? -stride : stride;
    }
    for (const int64_t *lead = traversal->arrays[0].strides; at && lead[at - 1] > lead[at]; at--)
        swap_axes(traversal, at - 1, at);
}

static bool continues(const Traversal *traversal, uint32_t inner, uint32_t outer)
{
    for (size_t i = 0; i < traversal->array_count; i++) {
        const int64_t *strides = traversal->arrays[i].strides;
        if (strides[outer] != strides[inner] * (int64_t)traversal->extents[inner])
            return false;
    }
    return true;
}

static void merge_axes(Traversal *traversal)
{
    uint32_t last = 0;
    for (uint32_t axis = 1; axis < traversal->rank; axis++) {
        if (!continues(traversal, last, axis)) {
            swap_axes(traversal, ++last, axis);
            continue;
        }
        traversal->extents[last] *= traversal->extents[axis];
        traversal->extents[axis] = 1;
        for (size_t i = 0; i < traversal->array_count; i++)
            traversal->arrays[i].strides[axis] = 0;
    }
    traversal->rank = last + 1;
}

void traversal_init(Traversal *traversal, Buffer *const *buffers, size_t count)
{
    const Layout *layout = &buffers[0]->layout;
    traversal->rank = 0;
    traversal->count = layout->count;
    traversal->array_count = count;
    for (uint32_t axis = 0; axis < SHAPE_RANK_MAX; axis++)
        traversal->extents[axis] = 1;
    /* A single element counts as contiguous, so that it needs no kernel of its own. */
    for (size_t i = 0; i < count; i++)
        traversal->arrays[i] = (Placement){buffer_first(buffers[i]), {layout->count == 1}};
    for (uint32_t axis = layout->shape.rank; axis--;)
        if (layout->shape.extents[axis] > 1)
            add_axis(traversal, buffers, axis);
    merge_axes(traversal);
}

bool traversal_find_crossing(Traversal *traversal, uint64_t least)
{
    for (size_t i = 1; traversal->extents[0] >= least && i < traversal->array_count; i++) {
        const int64_t *strides = traversal->arrays[i].strides;
        for (uint32_t axis = 1; llabs(strides[0]) > 1 && axis < traversal->rank; axis++) {
            if (llabs(strides[axis]) == 1 && traversal->extents[axis] >= least) {
                swap_axes(traversal, 1, axis);
                return true;
            }
        }
    }
    return false;
}
