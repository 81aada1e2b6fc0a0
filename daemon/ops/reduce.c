/* Reductions and cumsum. */
#include "daemon/ops/catalogue.h"
#include "daemon/ops/lines.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

static Dtype widened(Dtype dtype)
{
    if (!dtypes_have(DTYPES_INTEGER, dtype))
        return dtype;
    return dtype_table[dtype].kind == NUMBER_SIGNED ? DTYPE_I64 : DTYPE_U64;
}

static Dtype inexact(Dtype dtype)
{
    return dtypes_have(DTYPES_INTEGER, dtype) ? DTYPE_F64 : dtype;
}

static Dtype index_dtype(Dtype dtype)
{
    (void)dtype;
    return DTYPE_I64;
}

static Step find_lines(const OpCall *call, Lines *lines)
{
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    *lines = lines_of(&call->in[0].buffer->layout, axis);
    return STEP_DONE;
}

static Step apply_reduced(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    Shape *result = &call->result_shape;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    *result = (Shape){0};
    for (uint32_t i = 0; i < shape->rank; i++) {
        bool is_reduced = axis == AXIS_NONE || axis == i;
        if (!is_reduced || op_param(call, "keepdims")->flag)
            result->extents[result->rank++] = is_reduced ? 1 : shape->extents[i];
    }
    return STEP_DONE;
}

static Step apply_chosen(OpCall *call)
{
    Lines lines;
    TRY(find_lines(call, &lines));
    if (lines.length == 0)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "there are no elements to choose from in the shape %s",
                       shape_describe(&call->in[0].buffer->layout.shape).chars);
    return apply_reduced(call);
}

static Step apply_paired(OpCall *call)
{
    const Shape *a = &call->in[0].buffer->layout.shape, *b = &call->in[1].buffer->layout.shape;
    if (!shape_equal(a, b))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "a has the shape %s, but b has %s; they must be equal",
                       shape_describe(a).chars, shape_describe(b).chars);
    return apply_reduced(call);
}

static Step apply_scanned(OpCall *call)
{
    const Layout *layout = &call->in[0].buffer->layout;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    call->result_shape = axis == AXIS_NONE ? shape_flat(layout->count) : layout->shape;
    return STEP_DONE;
}

static const ShapeRule reduced = {"x without the axis, or [] without one", .apply = apply_reduced};
static const ShapeRule chosen = {"x without the axis, which is not empty, or [] without one",
                                 .apply = apply_chosen};
static const ShapeRule paired = {"that of both a and b without the axis, or [] without one",
                                 .apply = apply_paired};
static const ShapeRule scanned = {"that of x, flattened without an axis", .apply = apply_scanned};

static Step reduce(OpCall *call, const Reduction *reduction)
{
    Command command;
    command_init(&command, call->work);
    ReductionBindings bound = reduction_bind(reduction, &command, call->out, call->in[0].buffer,
                                             call->input_count > 1 ? call->in[1].buffer : NULL);
    TRY(command_begin(&command));
    TRY(reduction_launch(reduction, &command, &bound));
    return command_end(&command);
}

static Step run_sum(OpCall *call)
{
    Lines lines;
    Reduction *reduction = OP_PROGRESS(call, Reduction);
    TRY(find_lines(call, &lines));
    TRY(reduction_prepare_sum(reduction, call, call->dtype, lines, (uint32_t)call->op->variant));
    return reduce(call, reduction);
}

static Step run_extreme(OpCall *call)
{
    Lines lines;
    Reduction *reduction = OP_PROGRESS(call, Reduction);
    TRY(find_lines(call, &lines));
    TRY(reduction_prepare_extreme(reduction, call, call->dtype, lines,
                                  (uint32_t)call->op->variant));
    return reduce(call, reduction);
}

/* Long lines are read twice: for the totals of their parts, and then to scan each part. */
static Step run_cumsum(OpCall *call)
{
    Lines lines;
    Kernel *kernel;
    TRY(find_lines(call, &lines));
    TRY(share_kernel(call, cumsum_cl, "cumsum", &kernel, "-DT=%s -DS=%s", dtype_name(call->dtype),
                     dtype_name(sum_precision(call->dtype, SUM_PLAIN))));
    Split split = split_plan(call, lines, call->dtype);
    Reduction *totals = OP_PROGRESS(call, Reduction);
    if (split.parts > 1)
        TRY(reduction_prepare_sum(totals, call, call->dtype, lines, SUM_PLAIN));

    Command command;
    command_init(&command, call->work);
    ReductionBindings bound = reduction_bind(totals, &command, NULL, call->in[0].buffer, NULL);
    const Binding *out = command_use(&command, call->out, ACCESS_REPLACE);
    TRY(command_begin(&command));
    if (split.parts > 1)
        TRY(reduction_launch(totals, &command, &bound));
    Argument arguments[] = {ARGUMENT_BOUND(out), ARGUMENT_BOUND(bound.partials),
                            ARGUMENT_BOUND(bound.a), ARGUMENT_OF(split)};
    TRY(share_launch_tasks(&command, kernel, arguments, split.tasks, call->out->layout.count));
    return command_end(&command);
}

static const Op ops[] = {
#include "kernels/reduce.def"
};
OP_FAMILY(reduce, ops);
