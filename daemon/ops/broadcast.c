#include "daemon/ops/broadcast.h"

uint64_t extent_from_end(const Shape *shape, uint32_t distance)
{
    return distance < shape->rank ? shape->extents[shape->rank - 1 - distance] : 1;
}

bool shape_broadcast(Shape *shape, const Shape *other)
{
    Shape both = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (uint32_t distance = 0; distance < both.rank; distance++) {
        uint64_t a = extent_from_end(shape, distance), b = extent_from_end(other, distance);
        if (a != b && a != 1 && b != 1)
            return false;
        both.extents[both.rank - 1 - distance] = a == 1 ? b : a;
    }
    *shape = both;
    return true;
}

static Step apply_broadcast(OpCall *call)
{
    call->result_shape = (Shape){0};
    for (size_t i = 0; i < call->input_count; i++) {
        const Buffer *buffer = call->in[i].buffer;
        if (buffer && !shape_broadcast(&call->result_shape, &buffer->layout.shape))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "in[%zu] has shape %s, which does not broadcast with the %s before it",
                           i, shape_describe(&buffer->layout.shape).chars,
                           shape_describe(&call->result_shape).chars);
    }
    return STEP_DONE;
}

const ShapeRule broadcast_rule = {"the inputs' shapes, broadcast", apply_broadcast,
                                  .works_in_place = true};
