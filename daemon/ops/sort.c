/* sort, argsort, topk, argtopk and argpartition; searchsorted and isin; unique */
#include <inttypes.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/marks.h"
#include "daemon/ops/selection.h"
#include "kernels/sources.h"

/* An entry's `variant`. */
enum {
    GIVES_VALUES,
    GIVES_INDICES,
    GIVES_BOTH,
};

/* The work of place_displaced() grows with the square of this. */
#define PARTITION_KEEP_MAX 256

/* The question of isin in search.cl, which follows the two sides. The next one is its opposite. */
#define IS_IN 2

/* The further results of unique. */
enum {
    UNIQUE_INDEX,
    UNIQUE_INVERSE,
    UNIQUE_COUNTS,
};

typedef struct {
    Records records;
    Buffer *sorted, *order;
    Marks changes;
    Question question;
    Buffer *firsts; /* where each run of equal elements starts in `sorted` */
} SortProgress;

static Step apply_sorted(OpCall *call)
{
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    call->result_shape = call->in[0].buffer->layout.shape;
    const Param *k = op_param(call, "k");
    uint64_t *length = &call->result_shape.extents[axis];
    if (k->given && k->count > *length)
        return op_fail(call, ERROR_OUT_OF_RANGE,
                       "k is %" PRIu64 ", but axis %" PRIu32 " has only %" PRIu64 " elements",
                       k->count, axis, *length);
    *length = k->given ? k->count : *length;
    return STEP_DONE;
}

static Step sort_lines(Passes *passes)
{
    OpCall *call = passes->call;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    bool descends = op_param(call, "descending")->flag || op_param(call, "largest")->flag;
    Sorting sorting = {call->in[0].buffer, lines_of(&call->in[0].buffer->layout, axis),
                       call->result_shape.extents[axis],
                       .order = descends ? ORDER_DESCENDING : ORDER_ASCENDING};
    *(call->op->variant == GIVES_INDICES ? &sorting.indices : &sorting.values) = call->out;
    if (call->op->variant == GIVES_BOTH)
        sorting.indices = call->more[0].buffer;
    return records_sort(passes, &OP_PROGRESS(call, SortProgress)->records, &sorting);
}

static Step run_sort(OpCall *call)
{
    return passes_run(call, sort_lines);
}

static Step apply_partitioned(OpCall *call)
{
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    call->result_shape = call->in[0].buffer->layout.shape;
    int64_t kth = op_param(call, "kth")->integer;
    uint64_t length = call->result_shape.extents[axis];
    if ((uint64_t)(kth < 0 ? ~kth : kth) < length || call->in[0].buffer->layout.count == 0)
        return STEP_DONE;
    return op_fail(call, ERROR_OUT_OF_RANGE,
                   "kth is %" PRId64 ", but axis %" PRIu32 " has only %" PRIu64 " elements", kth,
                   axis, length);
}

/* Near either end of the lines, only the elements up to that end are sorted. */
static Step partition_lines(Passes *passes)
{
    OpCall *call = passes->call;
    SortProgress *progress = OP_PROGRESS(call, SortProgress);
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    Lines lines = lines_of(&call->in[0].buffer->layout, axis);
    int64_t given = op_param(call, "kth")->integer;
    uint64_t kth = (uint64_t)given + (given < 0 ? lines.length : 0);
    uint32_t is_mirrored = kth > lines.length / 2;
    uint64_t keep = is_mirrored ? lines.length - kth : kth + 1;
    if (keep > PARTITION_KEEP_MAX)
        return sort_lines(passes);

    uint64_t shape[4] = {lines.outer * lines.inner, lines.length, lines.inner};
    TRY(passes_temporary(passes, DTYPE_I64, shape[0] * keep, &progress->order));
    Sorting sorting = {call->in[0].buffer, lines, keep,
                       is_mirrored ? ORDER_REVERSED : ORDER_ASCENDING, .indices = progress->order};
    TRY(records_sort(passes, &progress->records, &sorting));
    Argument arguments[] = {passes_write(passes, call->out), passes_read(passes, progress->order),
                            ARGUMENT_OF(shape), ARGUMENT_OF(keep), ARGUMENT_OF(is_mirrored)};
    Pass first = {partition_cl, "place_best", .items = call->out->layout.count};
    Pass second = {partition_cl, "place_displaced", .items = shape[0] * keep};
    TRY(passes_launch(passes, &first, arguments));
    return passes_launch(passes, &second, arguments);
}

static Step run_partition(OpCall *call)
{
    return passes_run(call, partition_lines);
}

static Step search(Passes *passes, Buffer *sorted, Buffer *values, uint32_t question)
{
    Format format = format_of(passes->call->dtype);
    uint64_t count = values->layout.count, length = sorted->layout.count;
    Argument arguments[] = {passes_write(passes, passes->call->out),
                            passes_read(passes, sorted),
                            ARGUMENT_OF(length),
                            passes_read(passes, values),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(format),
                            ARGUMENT_OF(question)};
    Pass pass = {search_cl, "search", .items = count, .work = count * log2_up(length)};
    return passes_launch(passes, &pass, arguments);
}

static Step apply_searched(OpCall *call)
{
    const Shape *sorted = &call->in[0].buffer->layout.shape;
    call->result_shape = call->in[1].buffer->layout.shape;
    if (sorted->rank == 1)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT, "sorted has the shape %s, but must have one axis",
                   shape_describe(sorted).chars);
}

static Step search_sorted(Passes *passes)
{
    OpCall *call = passes->call;
    return search(passes, call->in[0].buffer, call->in[1].buffer, op_param(call, "side")->choice);
}

static Step run_searchsorted(OpCall *call)
{
    return passes_run(call, search_sorted);
}

static Step apply_tested(OpCall *call)
{
    call->result_shape = call->in[0].buffer->layout.shape;
    return STEP_DONE;
}

/* Sorts all the elements of an input into the progress. */
static Step sort_flat(Passes *passes, Buffer *in, bool wants_order)
{
    SortProgress *progress = OP_PROGRESS(passes->call, SortProgress);
    Sorting sorting = {in, .lines = lines_of(&in->layout, AXIS_NONE)};
    return records_sort_aside(passes, &progress->records, sorting, &progress->sorted,
                              wants_order ? &progress->order : NULL);
}

static Step test_membership(Passes *passes)
{
    OpCall *call = passes->call;
    TRY(sort_flat(passes, call->in[1].buffer, false));
    return search(passes, OP_PROGRESS(call, SortProgress)->sorted, call->in[0].buffer,
                  IS_IN + op_param(call, "invert")->flag);
}

static Step run_isin(OpCall *call)
{
    return passes_run(call, test_membership);
}

static Step apply_distinct(OpCall *call)
{
    call->result_shape = shape_flat(0);
    call->more[UNIQUE_INVERSE].shape = call->in[0].buffer->layout.shape;
    call->more[UNIQUE_INVERSE].has_shape = true;
    return STEP_DONE;
}

static Step mark_distinct(Passes *passes)
{
    OpCall *call = passes->call;
    SortProgress *progress = OP_PROGRESS(call, SortProgress);
    TRY(sort_flat(passes, call->in[0].buffer,
                  call->more[UNIQUE_INDEX].is_wanted || call->more[UNIQUE_INVERSE].is_wanted));
    TRY(marks_of_changes(passes, &progress->changes, progress->sorted,
                         op_param(call, "equal_nan")->flag));
    progress->question.answer = progress->changes.sums.total;
    return STEP_DONE;
}

static Step measure_distinct(OpCall *call)
{
    return passes_ask(call, mark_distinct, &OP_PROGRESS(call, SortProgress)->question,
                      &call->result_shape.extents[0]);
}

static Step list_distinct(Passes *passes)
{
    OpCall *call = passes->call;
    SortProgress *progress = OP_PROGRESS(call, SortProgress);
    TRY(marks_gather(passes, &progress->changes, progress->sorted, call->out));
    if (!progress->order && !call->more[UNIQUE_COUNTS].buffer)
        return STEP_DONE;

    const Shape *flat = &progress->sorted->layout.shape;
    Strides packed = strides_packed(flat);
    uint64_t count = flat->extents[0], distinct = call->out->layout.count;
    TRY(passes_temporary(passes, DTYPE_I64, distinct, &progress->firsts));
    TRY(marks_list(passes, &progress->changes, flat, &packed, progress->firsts, 0));
    Argument arguments[] = {passes_write(passes, call->more[UNIQUE_INDEX].buffer),
                            passes_write(passes, call->more[UNIQUE_INVERSE].buffer),
                            passes_write(passes, call->more[UNIQUE_COUNTS].buffer),
                            passes_read(passes, progress->changes.words),
                            SUMS_ARGUMENTS(passes, progress->changes.sums),
                            passes_read(passes, progress->order),
                            passes_read(passes, progress->firsts),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(distinct)};
    Pass pass = {marks_cl, "describe_unique",
                 .items = call->more[UNIQUE_INVERSE].buffer ? count : distinct};
    return passes_launch(passes, &pass, arguments);
}

static Step run_unique(OpCall *call)
{
    return passes_run(call, list_distinct);
}

static const ShapeRule sorted = {"that of x", .apply = apply_sorted};
static const ShapeRule best = {"that of x, with k elements along the axis", .apply = apply_sorted};
static const ShapeRule partitioned = {"that of x", .apply = apply_partitioned};
static const ShapeRule searched = {"that of values", .apply = apply_searched};
static const ShapeRule tested = {"that of x", .apply = apply_tested};
static const ShapeRule deduplicated = {"[the number of distinct elements]; inverse has that of x",
                                       .apply = apply_distinct, .measure = measure_distinct};

static const Op ops[] = {
#include "kernels/sort.def"
};
OP_FAMILY(sort, ops);
