#include "daemon/ops/lines.h"

#include <inttypes.h>

Step axis_resolve(const OpCall *call, const Shape *shape, int64_t given, uint32_t *axis)
{
    int64_t rank = shape->rank;
    if (given < -rank || given >= rank)
        return op_fail(call, ERROR_OUT_OF_RANGE, "there is no axis %" PRId64 " in the shape %s",
                       given, shape_describe(shape).chars);
    *axis = (uint32_t)(given < 0 ? given + rank : given);
    return STEP_DONE;
}

Step axis_of_call(const OpCall *call, uint32_t *axis)
{
    const Param *param = op_param(call, "axis");
    *axis = AXIS_NONE;
    return param->given
               ? axis_resolve(call, &call->in[0].buffer->layout.shape, param->integer, axis)
               : STEP_DONE;
}

Step axes_of_call(const OpCall *call, AxisSet *axes)
{
    const Value *given = op_param(call, "axis")->given;
    ValueList list = given ? value_as_list(given) : (ValueList){0};
    *axes = given ? 0 : AXES_ALL;
    for (size_t i = 0; i < list.count; i++) {
        int64_t number;
        uint32_t axis;
        if (!value_to_i64(&list.items[i], &number, op_error(call)))
            return op_blame(call, "axis ");
        TRY(axis_resolve(call, &call->in[0].buffer->layout.shape, number, &axis));
        if (*axes >> axis & 1)
            return op_fail(call, ERROR_INVALID_ARGUMENT, "axis names axis %" PRIu32 " twice", axis);
        *axes |= 1U << axis;
    }
    return STEP_DONE;
}

Lines lines_of(const Layout *layout, uint32_t axis)
{
    if (axis == AXIS_NONE)
        return (Lines){1, layout->count, 1};
    Lines lines = {1, layout->shape.extents[axis], 1};
    for (uint32_t i = 0; i < layout->shape.rank; i++)
        if (i != axis)
            *(i < axis ? &lines.outer : &lines.inner) *= layout->shape.extents[i];
    return lines;
}
