/* median and quantile, which sort each line and then read it */
#include <stdio.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/records.h"
#include "kernels/sources.h"
#include "proto/element.h"

#define QUANTILES_MAX 65536
/* As in quantile.cl. */
#define METHOD_MEDIAN 5

typedef struct {
    Records records;
    Buffer *sorted;
    Lookup lookup;
} QuantileProgress;

static ValueList quantiles_of(const OpCall *call)
{
    static const Value half = {MSGPACK_OBJECT_FLOAT64, {.f64 = 0.5}};
    const Value *given = op_param(call, "q")->given;
    return value_as_list(given ? given : &half);
}

static Step check_quantiles(const OpCall *call, ValueList list)
{
    if (list.count > QUANTILES_MAX)
        return op_fail(call, ERROR_TOO_LARGE, "q has %zu items, but may have at most %d",
                       list.count, QUANTILES_MAX);
    for (size_t i = 0; i < list.count; i++) {
        double q;
        if (!value_get_double(&list.items[i], &q) || !(q >= 0 && q <= 1))
            return op_fail(call, ERROR_OUT_OF_RANGE,
                           "q holds %s, but quantiles are numbers from 0 to 1",
                           value_describe(&list.items[i]).chars);
    }
    return STEP_DONE;
}

static Step apply_quantiles(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    const Value *q = op_param(call, "q")->given;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    TRY(check_quantiles(call, quantiles_of(call)));

    Shape *result = &call->result_shape;
    *result = q && value_is_array(q) ? shape_flat(quantiles_of(call).count) : (Shape){0};
    for (uint32_t i = 0; i < shape->rank; i++) {
        bool is_reduced = axis == AXIS_NONE || axis == i;
        if (is_reduced && !op_param(call, "keepdims")->flag)
            continue;
        if (result->rank == SHAPE_RANK_MAX)
            return op_fail(call, ERROR_TOO_LARGE,
                           "a list of quantiles of the shape %s gives more than %d axes",
                           shape_describe(shape).chars, SHAPE_RANK_MAX);
        result->extents[result->rank++] = is_reduced ? 1 : shape->extents[i];
    }
    return STEP_DONE;
}

static Step send_quantiles(Passes *passes, Lookup *lookup, Dtype dtype)
{
    ValueList list = quantiles_of(passes->call);
    if (passes->is_rehearsal)
        return lookup_prepare(lookup, &passes->command, dtype, list.count);
    REQUIRE(elements_from_list(list, dtype, lookup->staged.bytes, op_error(passes->call)));
    return lookup_send(lookup, passes->call->work);
}

static Step find_quantiles(Passes *passes)
{
    OpCall *call = passes->call;
    QuantileProgress *progress = OP_PROGRESS(call, QuantileProgress);
    Dtype widest = work_device_info(call->work)->fp64 ? DTYPE_F64 : DTYPE_F32;
    TRY(send_quantiles(passes, &progress->lookup, widest));

    Buffer *x = call->in[0].buffer;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    Lines lines = lines_of(&x->layout, axis);
    TRY(records_sort_aside(passes, &progress->records, (Sorting){x, .lines = lines},
                           &progress->sorted, NULL));

    const Param *chosen = op_param(call, "method");
    uint32_t method = chosen->given ? chosen->choice : METHOD_MEDIAN;
    uint32_t skips_nan = op_param(call, "skip_nan")->flag;
    uint64_t count = call->out->layout.count;
    uint64_t shape[4] = {lines.outer * lines.inner, lines.length, lines.inner};
    char options[32];
    snprintf(options, sizeof options, "-DT=%s -DR=%s -DQ=%s", dtype_name(call->dtype),
             dtype_name(call->result_dtype), dtype_name(widest));
    Argument arguments[] = {passes_write(passes, call->out),
                            passes_read(passes, progress->sorted),
                            ARGUMENT_BOUND(progress->lookup.binding),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(shape),
                            ARGUMENT_OF(method),
                            ARGUMENT_OF(skips_nan)};
    return passes_launch(passes, &(Pass){quantile_cl, "quantile", options, .items = count},
                         arguments);
}

static Step run_quantiles(OpCall *call)
{
    return passes_run(call, find_quantiles);
}

static const ShapeRule reduced = {
    "that of x without the axis, or [] without one; a list q adds a first axis",
    .apply = apply_quantiles};

static const Op ops[] = {
#include "kernels/quantile.def"
};
OP_FAMILY(quantile, ops);
