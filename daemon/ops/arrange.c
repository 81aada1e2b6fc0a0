/* pad, roll and tile, which continue an array beyond its ends; and tril, triu, eye and diag, which
 * keep a band of diagonals */
#include <inttypes.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/route.h"
#include "kernels/sources.h"
#include "proto/element.h"

/* As in arrange.cl. */
enum {
    MODE_CONSTANT = 0,
    MODE_WRAP = 4,
};

/* An entry's `variant`. */
enum {
    BAND_LOWER,
    BAND_UPPER,
    BAND_DIAGONAL,
};

/* Where the input lies in the result, along each of the result's axes. */
typedef struct {
    Shape input; /* with axes of one element in front, if the result has more */
    int64_t before[SHAPE_RANK_MAX];
    uint32_t mode;
} Extension;

static Step parse_integers(const OpCall *call, const char *name, size_t count, int64_t least,
                           int64_t *numbers)
{
    ValueList list = value_as_list(op_param(call, name)->given);
    if (list.count != count)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "%s has %zu items, but must have %zu for the shape %s", name, list.count,
                       count, shape_describe(&call->in[0].buffer->layout.shape).chars);
    for (size_t i = 0; i < count; i++) {
        if (!value_to_i64(&list.items[i], &numbers[i], op_error(call)))
            return op_blame(call, "%s[%zu] ", name, i);
        if (numbers[i] < least)
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "%s[%zu] is %" PRId64 ", but must not be negative", name, i, numbers[i]);
    }
    return STEP_DONE;
}

static Step refuse_extent(const OpCall *call, uint32_t axis)
{
    return op_fail(call, ERROR_TOO_LARGE,
                   "axis %" PRIu32 " of the result would have 2^64 elements or more", axis);
}

static Extension *extension_start(OpCall *call, uint32_t mode)
{
    Extension *extension = OP_PROGRESS(call, Extension);
    *extension = (Extension){call->in[0].buffer->layout.shape, .mode = mode};
    call->result_shape = extension->input;
    return extension;
}

static Step apply_padded(OpCall *call)
{
    if (call->in[1].buffer)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "in[1] (value) must be {\"scalar\": number}, not a buffer");
    Extension *extension = extension_start(call, op_param(call, "mode")->choice);
    int64_t widths[SHAPE_RANK_MAX][2] = {0};
    TRY(parse_integers(call, "widths", 2 * (size_t)extension->input.rank, 0, (int64_t *)widths));
    for (uint32_t axis = 0; axis < extension->input.rank; axis++) {
        uint64_t *extent = &call->result_shape.extents[axis];
        uint64_t added = (uint64_t)widths[axis][0] + (uint64_t)widths[axis][1];
        if (added && *extent == 0 && extension->mode != MODE_CONSTANT)
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "axis %" PRIu32 " is empty, so only the mode constant can pad it", axis);
        if (!checked_add(*extent, added, extent))
            return refuse_extent(call, axis);
        extension->before[axis] = widths[axis][0];
    }
    return STEP_DONE;
}

static Step apply_rolled(OpCall *call)
{
    Extension *extension = extension_start(call, MODE_WRAP);
    TRY(parse_integers(call, "shifts", extension->input.rank, INT64_MIN, extension->before));
    for (uint32_t axis = 0; axis < extension->input.rank && call->in[0].buffer->layout.count;
         axis++) {
        int64_t length = (int64_t)extension->input.extents[axis];
        int64_t shift = extension->before[axis] % length;
        extension->before[axis] = shift < 0 ? shift + length : shift;
    }
    return STEP_DONE;
}

static Step apply_tiled(OpCall *call)
{
    Extension *extension = extension_start(call, MODE_WRAP);
    size_t count = value_as_list(op_param(call, "reps")->given).count;
    if (count > SHAPE_RANK_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "reps has %zu items, but an array has at most %d axes", count,
                       SHAPE_RANK_MAX);
    int64_t reps[SHAPE_RANK_MAX] = {0};
    TRY(parse_integers(call, "reps", count, 0, reps));

    /* Both the shape and reps are matched from their ends, and continue with ones. */
    const Shape *shape = &call->in[0].buffer->layout.shape;
    uint32_t rank = (uint32_t)max_u64(shape->rank, count);
    extension->input.rank = call->result_shape.rank = rank;
    for (uint32_t axis = 0; axis < rank; axis++) {
        uint32_t from_end = rank - axis;
        uint64_t length = from_end <= shape->rank ? shape->extents[shape->rank - from_end] : 1;
        extension->input.extents[axis] = length;
        if (!checked_mul(length, from_end <= count ? (uint64_t)reps[count - from_end] : 1,
                         &call->result_shape.extents[axis]))
            return refuse_extent(call, axis);
    }
    return STEP_DONE;
}

/* As extend() in arrange.cl takes them, from the innermost. */
typedef struct {
    int64_t extents[SHAPE_RANK_MAX], lengths[SHAPE_RANK_MAX];
    int64_t before[SHAPE_RANK_MAX], strides[SHAPE_RANK_MAX];
    uint32_t rank;
} Axes;

/* An axis is merged with the one inside it if that is copied whole. Mirroring or repeating the edge
 * of the merged axis would disturb the inner one, so those modes need both to be copied whole. */
static Axes axes_of(const Extension *extension, const Shape *result, const Strides *strides)
{
    Axes axes = {{1}, {1}, .rank = 1};
    bool keeps_order = extension->mode == MODE_CONSTANT || extension->mode == MODE_WRAP;
    for (uint32_t axis = result->rank; axis--;) {
        int64_t extent = (int64_t)result->extents[axis], before = extension->before[axis];
        int64_t length = (int64_t)extension->input.extents[axis], stride = strides->along[axis];
        uint32_t last = axes.rank - 1;
        int64_t inner = axes.lengths[last];
        bool inner_is_whole = axes.extents[last] == inner && axes.before[last] == 0;
        if (inner_is_whole && inner == 1) {
            axes.strides[last] = stride;
        } else if (!inner_is_whole || stride != inner * axes.strides[last] ||
                   (!keeps_order && extent != length)) {
            last = axes.rank++;
            inner = 1;
            axes.strides[last] = stride;
        }
        axes.extents[last] = inner * extent;
        axes.lengths[last] = inner * length;
        axes.before[last] = inner * before;
    }
    return axes;
}

static Step extend(Passes *passes)
{
    OpCall *call = passes->call;
    const Extension *extension = OP_PROGRESS(call, Extension);
    Strides strides = strides_of(call->in[0].buffer, &extension->input);
    Axes axes = axes_of(extension, &call->result_shape, &strides);
    uint64_t count = call->out->layout.count;
    uint32_t size = (uint32_t)dtype_size(call->dtype);
    char scalar[DTYPE_SIZE_MAX] = {0};
    if (call->input_count == 2)
        memcpy(scalar, call->in[1].scalar, size);
    Argument arguments[] = {passes_write(passes, call->out),
                            passes_storage(passes, call->in[0].buffer, ACCESS_READ),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(axes.rank),
                            ARGUMENT_OF(axes.extents),
                            ARGUMENT_OF(axes.lengths),
                            ARGUMENT_OF(axes.before),
                            ARGUMENT_OF(axes.strides),
                            ARGUMENT_OF(strides.first),
                            ARGUMENT_OF(extension->mode),
                            ARGUMENT_OF(size),
                            ARGUMENT_OF(scalar)};
    return passes_launch(passes, &(Pass){arrange_cl, "extend", .items = count}, arguments);
}

static Step run_extend(OpCall *call)
{
    return passes_run(call, extend);
}

static Step apply_triangle(OpCall *call)
{
    call->result_shape = call->in[0].buffer->layout.shape;
    if (call->result_shape.rank >= 2)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "x has the shape %s, but must have two axes or more",
                   shape_describe(&call->result_shape).chars);
}

static Step apply_eye(OpCall *call)
{
    const Param *rows = op_param(call, "rows"), *columns = op_param(call, "columns");
    call->result_shape = (Shape){2, {rows->count, (columns->given ? columns : rows)->count}};
    return STEP_DONE;
}

static Step apply_diagonal(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    int64_t k = op_param(call, "k")->integer;
    uint64_t distance = k < 0 ? -(uint64_t)k : (uint64_t)k, side;
    if (shape->rank == 2) {
        uint64_t shortened = shape->extents[k >= 0];
        call->result_shape =
            shape_flat(min_u64(shortened - min_u64(distance, shortened), shape->extents[k < 0]));
        return STEP_DONE;
    }
    if (shape->rank != 1)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "x has the shape %s, but must have one axis or two",
                       shape_describe(shape).chars);
    if (!checked_add(shape->extents[0], distance, &side))
        return refuse_extent(call, 0);
    call->result_shape = (Shape){2, {side, side}};
    return STEP_DONE;
}

static Step keep_band(Passes *passes)
{
    OpCall *call = passes->call;
    const Shape *shape = &call->result_shape;
    Buffer *x = call->input_count ? call->in[0].buffer : NULL;
    int64_t k = op_param(call, "k")->integer;
    int64_t band[2] = {call->op->variant == BAND_LOWER ? INT64_MIN : k,
                       call->op->variant == BAND_UPPER ? INT64_MAX : k};
    Strides strides = strides_of(x, x ? &x->layout.shape : shape), diagonals = {0};
    diagonals.along[shape->rank - 2] = -1;
    diagonals.along[shape->rank - 1] = 1;
    /* On a diagonal above the main one, a vector's elements go by the row, and below by the column.
     */
    if (x && x->layout.shape.rank == 1 && k < 0)
        strides = (Strides){strides.first, {0, strides.along[0]}};

    Route route = route_of(shape, &strides, &diagonals, NULL);
    uint32_t size = (uint32_t)dtype_size(call->dtype);
    char one[DTYPE_SIZE_MAX] = {0};
    REQUIRE(element_from_value(&(Value){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = 1}}, call->dtype,
                               one, op_error(call)));
    Argument arguments[] = {passes_write(passes, call->out),
                            passes_storage(passes, x, ACCESS_READ),
                            ARGUMENT_OF(route.count),
                            ROUTE_ARGUMENTS(route),
                            ARGUMENT_OF(band),
                            ARGUMENT_OF(size),
                            ARGUMENT_OF(one)};
    return passes_launch(passes, &(Pass){arrange_cl, "keep_band", .items = route.count}, arguments);
}

static Step copy_diagonal(Passes *passes)
{
    OpCall *call = passes->call;
    Buffer *x = call->in[0].buffer;
    int64_t k = op_param(call, "k")->integer;
    Strides matrix = strides_of(x, &x->layout.shape), to = strides_packed(&call->result_shape);
    Strides from = {matrix.first + (k < 0 ? -k * matrix.along[0] : k * matrix.along[1]),
                    {matrix.along[0] + matrix.along[1]}};
    return route_move(passes, &(Move){passes_write(passes, call->out),
                                      passes_storage(passes, x, ACCESS_READ), call->dtype,
                                      .route = route_of(&call->result_shape, &to, &from, NULL)});
}

static Step run_band(OpCall *call)
{
    return passes_run(call, call->result_shape.rank == 1 ? copy_diagonal : keep_band);
}

static const ShapeRule padded = {"that of x, with the widths added", .apply = apply_padded};
static const ShapeRule rolled = {"that of x", .apply = apply_rolled};
static const ShapeRule tiled = {"that of x times reps, matched from the last axis",
                                .apply = apply_tiled};
static const ShapeRule triangle = {"that of x", .apply = apply_triangle};
static const ShapeRule rectangle = {"[rows, columns]", .apply = apply_eye};
static const ShapeRule diagonal = {
    "[n] gives [n + |k|, n + |k|], and a matrix its diagonal's length", .apply = apply_diagonal};

static const Op ops[] = {
#include "kernels/arrange.def"
};
OP_FAMILY(arrange, ops);
