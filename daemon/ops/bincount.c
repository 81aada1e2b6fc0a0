/* bincount and bincount_weighted */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/ops/bounds.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/selection.h"
#include "kernels/sources.h"

/* histogram.cl numbers the halves of its counts in 32 bits. */
#define BINS_MAX (UINT64_C(1) << 31)
#define CHUNK_MIN 4096
#define CHUNK_MAX (UINT64_C(1) << 30)
#define TASKS 1024

typedef struct {
    BoundsProgress bounds;
    Selection selection;
    ScatterScratch scratch;
} BincountProgress;

static Step apply_bins(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    if (shape->rank != 1)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "x has the shape %s, but must have one axis",
                       shape_describe(shape).chars);
    if (call->input_count == 2 && !shape_equal(&call->in[1].buffer->layout.shape, shape))
        return op_fail(call, ERROR_INVALID_ARGUMENT, "weights has the shape %s, but x has %s",
                       shape_describe(&call->in[1].buffer->layout.shape).chars,
                       shape_describe(shape).chars);
    call->result_shape = shape_flat(op_param(call, "minlength")->count);
    return STEP_DONE;
}

static Step measure_bins(OpCall *call)
{
    Buffer *x = call->in[0].buffer;
    uint64_t *bins = &call->result_shape.extents[0];
    if (x->layout.count) {
        Bounds bounds;
        TRY(bounds_fetch(call, x, &OP_PROGRESS(call, BincountProgress)->bounds, &bounds));
        if (bounds.least_integer.negative)
            return op_fail(call, ERROR_OUT_OF_RANGE,
                           "x holds -%" PRIu64 ", but the bins are numbered from 0",
                           bounds.least_integer.magnitude);
        *bins = max_u64(*bins, min_u64(bounds.greatest_integer.magnitude, BINS_MAX) + 1);
    }
    if (*bins <= BINS_MAX)
        return STEP_DONE;
    return op_fail(call, ERROR_TOO_LARGE,
                   "minlength or the greatest element of x asks for more than 2^31 bins");
}

static Step clear_bins(Passes *passes)
{
    Buffer *out = passes->call->out;
    Strides packed = strides_packed(&out->layout.shape);
    return route_move(passes,
                      &(Move){passes_write(passes, out), ARGUMENT_BOUND(NULL), out->layout.dtype,
                              .route = route_of(&out->layout.shape, &packed, NULL, NULL)});
}

static Step count_elements(Passes *passes)
{
    OpCall *call = passes->call;
    TRY(clear_bins(passes));
    Buffer *x = call->in[0].buffer;
    uint32_t bins = (uint32_t)call->out->layout.count;
    uint64_t count = x->layout.count;
    uint64_t chunk = min_u64(round_up(count / TASKS + 1, CHUNK_MIN), CHUNK_MAX);
    _Alignas(8) float unused_line[2] = {0};
    char options[32];
    snprintf(options, sizeof options, "-DT=%s -DIS_BINCOUNT", dtype_name(call->dtype));
    Argument arguments[] = {passes_write(passes, call->out),
                            passes_read(passes, x),
                            ARGUMENT_BOUND(NULL),
                            ARGUMENT_OF(bins),
                            ARGUMENT_OF(unused_line),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(chunk)};
    Pass pass = {histogram_cl, "histogram", options, .tasks = divide_up(count, chunk),
                 .work = count};
    return passes_launch(passes, &pass, arguments);
}

static Step add_weights(Passes *passes)
{
    OpCall *call = passes->call;
    BincountProgress *progress = OP_PROGRESS(call, BincountProgress);
    Selection *selection = &progress->selection;
    TRY(clear_bins(passes));
    selection->table = call->result_shape;
    selection->picks = call->in[0].buffer->layout.shape;
    selection->strides = strides_packed(&selection->table);
    selection->indexed = 1;
    TRY(selection_complete(call, selection));
    TRY(selection_locate(passes, selection, &(IndexArray){call->in[0].buffer, .mode = INDEX_CLIP}));
    Scatter scatter = {passes_write(passes, call->out), &call->in[1], .how = COMBINE_ADD};
    return selection_scatter(passes, selection, &progress->scratch, &scatter);
}

/* Measuring again waits for nothing, and fails if another client has written to x since. */
static Step run_bincount(OpCall *call)
{
    TRY(measure_bins(call));
    return passes_run(call, call->input_count == 1 ? count_elements : add_weights);
}

static const ShapeRule bins = {"[the greatest element + 1], or [minlength] if that is more",
                               .apply = apply_bins, .measure = measure_bins};

static const Op ops[] = {
#include "kernels/bincount.def"
};
OP_FAMILY(bincount, ops);
