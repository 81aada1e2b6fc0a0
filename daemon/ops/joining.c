/* Copies that follow strides: concatenate, stack, repeat and repeat_counts */
#include <inttypes.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/marks.h"
#include "daemon/ops/selection.h"
#include "kernels/sources.h"

/* An entry's `variant`. */
enum {
    CONCATENATE,
    STACK,
};

static Step refuse_size(const OpCall *call)
{
    return op_fail(call, ERROR_TOO_LARGE, "the result would have 2^64 elements or more");
}

/* An input's part of the result. A stacked input gets an axis of one element. */
static Shape part_shape(const OpCall *call, size_t input, uint32_t axis)
{
    Shape shape = call->in[input].buffer->layout.shape;
    if (call->op->variant == STACK) {
        memmove(shape.extents + axis + 1, shape.extents + axis,
                (shape.rank++ - axis) * sizeof *shape.extents);
        shape.extents[axis] = 1;
    }
    return shape;
}

static Step joining_axis(const OpCall *call, uint32_t *axis)
{
    const Shape *first = &call->in[0].buffer->layout.shape;
    if (call->op->variant == CONCATENATE)
        return axis_of_call(call, axis);
    if (first->rank == SHAPE_RANK_MAX)
        return op_fail(call, ERROR_TOO_LARGE, "stacking the shape %s gives more than %d axes",
                       shape_describe(first).chars, SHAPE_RANK_MAX);
    int64_t given = op_param(call, "axis")->integer, rank = first->rank + 1;
    if (given < -rank || given >= rank)
        return op_fail(call, ERROR_OUT_OF_RANGE,
                       "there is no axis %" PRId64 " in a stack of the shape %s", given,
                       shape_describe(first).chars);
    *axis = (uint32_t)(given < 0 ? given + rank : given);
    return STEP_DONE;
}

static Step apply_joined(OpCall *call)
{
    uint32_t axis;
    TRY(joining_axis(call, &axis));
    const Shape *first = &call->in[0].buffer->layout.shape;
    call->result_shape = part_shape(call, 0, axis);
    uint64_t *length = &call->result_shape.extents[axis];
    for (size_t i = 1; i < call->input_count; i++) {
        const Shape *shape = &call->in[i].buffer->layout.shape;
        Shape wanted = *first;
        if (call->op->variant == CONCATENATE && shape->rank == first->rank)
            wanted.extents[axis] = shape->extents[axis];
        if (!shape_equal(shape, &wanted))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "in[%zu] has the shape %s and in[0] has %s, but they %s", i,
                           shape_describe(shape).chars, shape_describe(first).chars,
                           call->op->variant == STACK ? "must be the same"
                                                      : "may differ only along the axis");
        if (!checked_add(*length, part_shape(call, i, axis).extents[axis], length))
            return refuse_size(call);
    }
    return STEP_DONE;
}

static Step copy_parts(Passes *passes)
{
    OpCall *call = passes->call;
    uint32_t axis;
    TRY(joining_axis(call, &axis));
    Strides to = strides_packed(&call->result_shape);
    int64_t step = to.along[axis];
    if (call->op->variant == STACK)
        memmove(to.along + axis, to.along + axis + 1,
                (SHAPE_RANK_MAX - axis - 1) * sizeof *to.along);
    for (size_t i = 0; i < call->input_count; i++) {
        Buffer *part = call->in[i].buffer;
        const Shape *shape = &part->layout.shape;
        Strides from = strides_of(part, shape);
        TRY(route_move(passes, &(Move){passes_write(passes, call->out),
                                       passes_storage(passes, part, ACCESS_READ), call->dtype,
                                       .route = route_of(shape, &to, &from, NULL)}));
        to.first += step * (int64_t)part_shape(call, i, axis).extents[axis];
    }
    return STEP_DONE;
}

static Step run_join(OpCall *call)
{
    return passes_run(call, copy_parts);
}

typedef struct {
    Lines lines;
    uint64_t *length; /* the result's extent along the axis */
    Question question;
    Sums sums;
    Selection selection;
} RepeatProgress;

/* The result's shape is that of x until its length is set. */
static Step choose_lines(OpCall *call)
{
    RepeatProgress *progress = OP_PROGRESS(call, RepeatProgress);
    const Layout *x = &call->in[0].buffer->layout;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    progress->lines = lines_of(x, axis);
    call->result_shape = axis == AXIS_NONE ? shape_flat(x->count) : x->shape;
    progress->length = &call->result_shape.extents[axis == AXIS_NONE ? 0 : axis];
    return STEP_DONE;
}

static Step apply_repeated(OpCall *call)
{
    TRY(choose_lines(call));
    uint64_t *length = OP_PROGRESS(call, RepeatProgress)->length;
    return checked_mul(*length, op_param(call, "repeats")->count, length) ? STEP_DONE
                                                                          : refuse_size(call);
}

static Step copy_repeated(Passes *passes)
{
    OpCall *call = passes->call;
    Lines lines = OP_PROGRESS(call, RepeatProgress)->lines;
    Shape shape = {3, {lines.outer * lines.length, op_param(call, "repeats")->count, lines.inner}};
    Strides to = strides_packed(&shape), from = {.along = {(int64_t)lines.inner, 0, 1}};
    return route_move(passes, &(Move){passes_write(passes, call->out),
                                      passes_read(passes, call->in[0].buffer), call->dtype,
                                      .route = route_of(&shape, &to, &from, NULL)});
}

static Step run_repeat(OpCall *call)
{
    return passes_run(call, copy_repeated);
}

static Step apply_counted(OpCall *call)
{
    TRY(choose_lines(call));
    const Shape *counts = &call->in[1].buffer->layout.shape;
    uint64_t length = *OP_PROGRESS(call, RepeatProgress)->length;
    if (counts->rank == 1 && counts->extents[0] == length)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "counts has the shape %s, but must be [%" PRIu64
                   "], with one for each element to repeat",
                   shape_describe(counts).chars, length);
}

static Step add_up_counts(Passes *passes)
{
    RepeatProgress *progress = OP_PROGRESS(passes->call, RepeatProgress);
    TRY(sums_add_up(passes, &progress->sums, passes->call->in[1].buffer));
    progress->question.answer = progress->sums.total;
    return STEP_DONE;
}

static Step measure_counted(OpCall *call)
{
    RepeatProgress *progress = OP_PROGRESS(call, RepeatProgress);
    TRY(passes_ask(call, add_up_counts, &progress->question, progress->length));
    if (*progress->length < UINT64_MAX)
        return STEP_DONE;
    return op_fail(call, ERROR_OUT_OF_RANGE,
                   "counts holds a negative number, or adds up to 2^64 - 1 or more");
}

static Step gather_counted(Passes *passes)
{
    OpCall *call = passes->call;
    RepeatProgress *progress = OP_PROGRESS(call, RepeatProgress);
    Selection *selection = &progress->selection;
    Lines lines = progress->lines;
    selection->table = (Shape){3, {lines.outer, lines.length, lines.inner}};
    selection->picks = shape_flat(*progress->length);
    selection->strides = strides_packed(&selection->table);
    selection->axis = selection->indexed = 1;
    TRY(selection_complete(call, selection));

    TRY(passes_temporary(passes, DTYPE_U64, selection->pick_count, &selection->places));
    Argument arguments[] = {passes_write(passes, selection->places),
                            ARGUMENT_OF(selection->pick_count),
                            SUMS_ARGUMENTS(passes, progress->sums), ARGUMENT_OF(lines.length),
                            ARGUMENT_OF(lines.inner)};
    TRY(passes_launch(passes, &(Pass){marks_cl, "list_repeated", .items = selection->pick_count},
                      arguments));
    return selection_gather(passes, selection, passes_read(passes, call->in[0].buffer), call->out);
}

static Step run_repeat_counts(OpCall *call)
{
    return passes_run(call, gather_counted);
}

static const ShapeRule concatenated = {"that of the inputs, whose extents along the axis add up",
                                       .apply = apply_joined};
static const ShapeRule stacked = {"that of the inputs, with their number as a new axis",
                                  .apply = apply_joined};
static const ShapeRule repeated = {"that of x, or flat without an axis, repeats times as long",
                                   .apply = apply_repeated};
static const ShapeRule counted = {
    "that of x, or flat without an axis, as long as the sum of counts", .apply = apply_counted,
    .measure = measure_counted};

static const Op ops[] = {
#include "kernels/joining.def"
};
OP_FAMILY(joining, ops);
