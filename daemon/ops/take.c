/* take */
#include <inttypes.h>

#include "daemon/ops/bounds.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/lines.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

#define MODE_RAISE 0

static void append_axes(Shape *to, const Shape *from, uint32_t begin, uint32_t end)
{
    for (uint32_t i = begin; i < end; i++)
        to->extents[to->rank++] = from->extents[i];
}

static Step apply_picked(OpCall *call)
{
    const Shape *table = &call->in[0].buffer->layout.shape;
    const Shape *indices = &call->in[1].buffer->layout.shape;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    if (axis == AXIS_NONE) {
        call->result_shape = *indices;
        return STEP_DONE;
    }
    if (table->rank - 1 + indices->rank > SHAPE_RANK_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "a table of shape %s and indices of shape %s give more than %d axes",
                       shape_describe(table).chars, shape_describe(indices).chars, SHAPE_RANK_MAX);
    call->result_shape = (Shape){0};
    append_axes(&call->result_shape, table, 0, axis);
    append_axes(&call->result_shape, indices, 0, indices->rank);
    append_axes(&call->result_shape, table, axis + 1, table->rank);
    return STEP_DONE;
}

static const ShapeRule picked = {
    "that of table with that of indices in place of the axis, or of all axes without one",
    .apply = apply_picked};

static Step check_index(const OpCall *call, Integer index, uint64_t length)
{
    if (index.magnitude - index.negative < length)
        return STEP_DONE;
    return op_fail(call, ERROR_OUT_OF_RANGE,
                   "indices holds %s%" PRIu64 ", but there are %" PRIu64
                   " elements to take from; the modes wrap and clip accept any index",
                   index.negative ? "-" : "", index.magnitude, length);
}

static Step check_indices(OpCall *call, Buffer *indices, uint64_t length, uint32_t has_sign)
{
    if (length == 0)
        return op_fail(call, ERROR_OUT_OF_RANGE,
                       "there are no elements to take from in the shape %s",
                       shape_describe(&call->in[0].buffer->layout.shape).chars);
    uint64_t highest = UINT64_MAX >> (64 - 8 * dtype_size(indices->layout.dtype) + has_sign);
    if (op_param(call, "mode")->choice != MODE_RAISE || highest < length)
        return STEP_DONE;
    Bounds bounds;
    TRY(bounds_fetch(call, indices, OP_PROGRESS(call, BoundsProgress), &bounds));
    TRY(check_index(call, bounds.greatest_integer, length));
    return check_index(call, bounds.least_integer, length);
}

static Step run_take(OpCall *call)
{
    Buffer *table = call->in[0].buffer, *indices = call->in[1].buffer;
    uint32_t axis, mode = op_param(call, "mode")->choice;
    uint32_t index_bytes = (uint32_t)dtype_size(indices->layout.dtype);
    uint32_t has_sign = dtype_table[indices->layout.dtype].kind == NUMBER_SIGNED;
    TRY(axis_of_call(call, &axis));
    Lines lines = lines_of(&table->layout, axis);
    size_t size = dtype_size(call->dtype);
    for (; share_group_size(call) > 1 && size < DTYPE_SIZE_MAX && lines.inner % 2 == 0; size *= 2)
        lines.inner /= 2;

    Kernel *kernel;
    TRY(share_moving_kernel(call, take_cl, "take", size, &kernel));
    TRY(check_indices(call, indices, lines.length, has_sign));

    Command command;
    command_init(&command, call->work);
    const Binding *out = command_use(&command, call->out, ACCESS_REPLACE);
    const Binding *from = command_use(&command, table, ACCESS_READ);
    const Binding *picks = command_use(&command, indices, ACCESS_READ);
    TRY(command_begin(&command));
    uint64_t count = call->out->layout.bytes / size;
    Argument arguments[] = {ARGUMENT_BOUND(out),       ARGUMENT_BOUND(from),
                            ARGUMENT_BOUND(picks),     ARGUMENT_OF(count),
                            ARGUMENT_OF(lines.length), ARGUMENT_OF(indices->layout.count),
                            ARGUMENT_OF(lines.inner),  ARGUMENT_OF(index_bytes),
                            ARGUMENT_OF(has_sign),     ARGUMENT_OF(mode)};
    TRY(share_launch_runs(&command, kernel, arguments, count, count));
    return command_end(&command);
}

static const Op ops[] = {
#include "kernels/take.def"
};
OP_FAMILY(take, ops);
