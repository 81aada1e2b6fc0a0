/* histogram */
#include <inttypes.h>
#include <math.h>

#include "daemon/core/commands/transfer.h"
#include "daemon/ops/bounds.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/edges.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* The edges are computed on the worker's loop. */
#define BINS_MAX (1U << 20)
/* A task ends by adding its own counts to the result, so it must be long enough to repay that. */
#define CHUNK_MIN 16384
#define CHUNK_MAX (UINT64_C(1) << 30)
#define TASKS 1024

static Step check_bin_count(const OpCall *call, uint64_t bins)
{
    if (bins >= 1 && bins <= BINS_MAX)
        return STEP_DONE;
    return op_fail(call, bins ? ERROR_TOO_LARGE : ERROR_INVALID_ARGUMENT,
                   "there must be 1 to %u bins, not %" PRIu64, BINS_MAX, bins);
}

static Step parse_listed(const OpCall *call, ValueList list, Edges *edges)
{
    if (op_param(call, "range")->given)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "give a list of edges or a range, not both");
    TRY(check_bin_count(call, list.count ? list.count - 1 : 0));
    *edges = (Edges){(uint32_t)list.count - 1, .last = -INFINITY, .listed = list.items};
    for (size_t i = 0; i < list.count; i++) {
        double edge;
        if (!value_get_double(&list.items[i], &edge) || !(edge >= edges->last))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "bins[%zu] is %s, but edges must be numbers that do not decrease", i,
                           value_describe(&list.items[i]).chars);
        edges->first = i ? edges->first : edge;
        edges->last = edge;
    }
    return STEP_DONE;
}

static Step set_range(const OpCall *call, const char *subject, double first, double last,
                      Edges *edges)
{
    if (!isfinite(last - first) || first > last)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "%s is [%g, %g], but equal bins need a finite range from low to high",
                       subject, first, last);
    edges->first = first == last ? first - 0.5 : first;
    edges->last = first == last ? last + 0.5 : last;
    return STEP_DONE;
}

/* Without a list or a range, the edges are those for no elements. */
static Step parse_edges(const OpCall *call, Edges *edges)
{
    const Value *bins = op_param(call, "bins")->given, *range = op_param(call, "range")->given;
    if (value_is_array(bins))
        return parse_listed(call, value_as_list(bins), edges);
    uint64_t count;
    if (!value_to_u64(bins, &count, op_error(call)))
        return op_blame(call, "bins ");
    TRY(check_bin_count(call, count));
    *edges = (Edges){(uint32_t)count, .last = 1};
    if (!range)
        return STEP_DONE;

    ValueList ends = value_as_list(range);
    double first, last;
    if (ends.count != 2 || !value_get_double(&ends.items[0], &first) ||
        !value_get_double(&ends.items[1], &last))
        return op_fail(call, ERROR_INVALID_ARGUMENT, "range must be two numbers, not %s",
                       value_describe(range).chars);
    return set_range(call, "range", first, last, edges);
}

static Step apply_bins(OpCall *call)
{
    Edges edges;
    TRY(parse_edges(call, &edges));
    call->result_shape = shape_flat(edges.bins);
    return STEP_DONE;
}

static const ShapeRule of_bins = {"[bins]", .apply = apply_bins};

typedef struct {
    BoundsProgress bounds;
    Lookup lookup;
} HistogramProgress;

static Step find_edges(OpCall *call, Edges *edges)
{
    Buffer *x = call->in[0].buffer;
    TRY(parse_edges(call, edges));
    if (edges->listed || op_param(call, "range")->given || x->layout.count == 0)
        return STEP_DONE;
    Bounds bounds;
    TRY(bounds_fetch(call, x, &OP_PROGRESS(call, HistogramProgress)->bounds, &bounds));
    return set_range(call, "range is not given and that of x", bounds.least, bounds.greatest,
                     edges);
}

static Step run_histogram(OpCall *call)
{
    Kernel *kernel;
    Edges edges;
    TRY(share_kernel(call, histogram_cl, "histogram", &kernel, "-DT=%s", dtype_name(call->dtype)));
    TRY(find_edges(call, &edges));

    Command command;
    Lookup *lookup = &OP_PROGRESS(call, HistogramProgress)->lookup;
    command_init(&command, call->work);
    const Binding *counts = command_use(&command, call->out, ACCESS_REPLACE);
    const Binding *x = command_use(&command, call->in[0].buffer, ACCESS_READ);
    TRY(lookup_prepare(lookup, &command, edges_floor_dtype(call->dtype), edges.bins + 1));
    TRY(command_begin(&command));

    Floors floors = edges_write_floors(&edges, call->dtype, lookup->staged.bytes);
    uint64_t count = x->buffer->layout.count;
    uint64_t chunk = min_u64(round_up(count / TASKS + 1, CHUNK_MIN), CHUNK_MAX);
    Argument arguments[] = {
        ARGUMENT_BOUND(counts),   ARGUMENT_BOUND(x),        ARGUMENT_BOUND(lookup->binding),
        ARGUMENT_OF(floors.bins), ARGUMENT_OF(floors.line), ARGUMENT_OF(count),
        ARGUMENT_OF(chunk)};
    TRY(lookup_send(lookup, call->work));
    TRY(transfer_enqueue_clear(call->work, counts->place, counts->bytes));
    if (count && floors.bins)
        TRY(share_launch_tasks(&command, kernel, arguments, divide_up(count, chunk), count));
    return command_end(&command);
}

static const Op ops[] = {
#include "kernels/histogram.def"
};
OP_FAMILY(histogram, ops);
