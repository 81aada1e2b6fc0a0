/* Gathers and scatters by index arrays and by masks, and nonzero.
 *
 * Each first finds the places of its picks; see selection.h. Where the host needs the device's word
 * on those, to refuse an index or to learn a count, `measure` waits for it. So nothing that a
 * client can see has changed when a call fails. */
#include <inttypes.h>

#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/marks.h"
#include "daemon/ops/operands.h"
#include "daemon/ops/promotion.h"
#include "daemon/ops/selection.h"

/* in[0] is the table of a gather or the values of a scatter. The indices or the mask follow it. */
#define FIRST_INDEX 1

/* An entry's `variant`. */
enum {
    BY_INDICES,
    ALONG_AXIS,
    BY_MASK,
};

typedef struct {
    Selection selection;
    uint32_t along; /* the axis that the indices of ALONG_AXIS choose on */
    Question question;
    Marks marks;
    ScatterScratch scratch;
} IndexingProgress;

static IndexingProgress *progress_of(OpCall *call)
{
    return OP_PROGRESS(call, IndexingProgress);
}

static Buffer *table_of(const OpCall *call)
{
    return call->op->updates ? call->out : call->in[0].buffer;
}

static const Shape *shape_of(const OpCall *call, size_t input)
{
    return &call->in[input].buffer->layout.shape;
}

static IndexMode mode_of(const OpCall *call)
{
    return (IndexMode)op_param(call, "mode")->choice;
}

/* Parses `axis`, the first of `count` consecutive ones. */
static Step choose_axes(const OpCall *call, Selection *selection, size_t count)
{
    int64_t axis = op_param(call, "axis")->integer;
    const Shape *table = &selection->table;
    /* A mask with no axes indexes none, and may stand behind the last. */
    if (count == 0 && axis == table->rank)
        selection->axis = table->rank;
    else
        TRY(axis_resolve(call, table, axis, &selection->axis));
    if (count > table->rank - selection->axis)
        return op_fail(call, ERROR_OUT_OF_RANGE,
                       "the shape %s has no %zu axes to index from axis %" PRId64 " on",
                       shape_describe(table).chars, count, axis);
    selection->indexed = (uint32_t)count;
    return STEP_DONE;
}

static Step select_by_indices(const OpCall *call, Selection *selection)
{
    TRY(choose_axes(call, selection, call->input_count - FIRST_INDEX));
    for (size_t i = FIRST_INDEX; i < call->input_count; i++)
        if (!shape_broadcast(&selection->picks, shape_of(call, i)))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "in[%zu] has the shape %s, which does not broadcast with the %s of the "
                           "indices before it",
                           i, shape_describe(shape_of(call, i)).chars,
                           shape_describe(&selection->picks).chars);
    return STEP_DONE;
}

/* Every element of the result is a pick of its own, so all axes count as indexed. */
static Step select_along_axis(const OpCall *call, Selection *selection, uint32_t *along)
{
    const Shape *table = &selection->table, *indices = shape_of(call, FIRST_INDEX);
    TRY(axis_resolve(call, table, op_param(call, "axis")->integer, along));
    selection->indexed = table->rank;
    selection->picks = *table;
    selection->picks.extents[*along] = 1;
    if (indices->rank == table->rank && shape_broadcast(&selection->picks, indices))
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "indices has the shape %s, but needs the axes of %s, and must broadcast with it "
                   "on all but axis %" PRIu32,
                   shape_describe(indices).chars, shape_describe(table).chars, *along);
}

static Step select_by_mask(const OpCall *call, Selection *selection)
{
    const Shape *mask = shape_of(call, FIRST_INDEX);
    TRY(choose_axes(call, selection, mask->rank));
    selection->picks = shape_flat(0); /* until it has been measured */
    if (memcmp(mask->extents, selection->table.extents + selection->axis,
               mask->rank * sizeof *mask->extents) == 0)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "mask has the shape %s, which is not that of %s from axis %" PRIu32 " on",
                   shape_describe(mask).chars, shape_describe(&selection->table).chars,
                   selection->axis);
}

static Step check_combine(const OpCall *call)
{
    const Param *combine = op_param(call, "combine");
    /* The values are cast first, so an integer times 0.5 would come out as 0. */
    const Operand *values = &call->in[0];
    if (combine->choice != COMBINE_SET && kind_of_dtype(values->dtype) > kind_of_dtype(call->dtype))
        return op_fail(call, ERROR_TYPE_MISMATCH,
                       "values is %s, which cannot be combined into an out of %s; cast one of them",
                       dtype_name(values->dtype), dtype_name(call->dtype));
    DtypeSet allowed = combine->choice >= COMBINE_AND       ? DTYPES_INTEGER | DTYPES_OF(BOOL)
                       : combine->choice >= COMBINE_MINIMUM ? DTYPES_REAL | DTYPES_OF(BOOL)
                       : combine->choice == COMBINE_SUB     ? DTYPES_ALL
                                                            : DTYPES_ANY;
    if (dtypes_have(allowed, call->dtype))
        return STEP_DONE;
    return op_fail(call, ERROR_TYPE_MISMATCH, "out is %s, but combine %s needs one of %s",
                   dtype_name(call->dtype), value_describe(combine->given).chars,
                   dtypes_describe(allowed).chars);
}

/* Once the picks are known: a gather's result has the selected shape, and a scatter's values must
 * broadcast to it. */
static Step accept_shape(OpCall *call)
{
    Selection *selection = &progress_of(call)->selection;
    TRY(selection_complete(call, selection));
    if (!call->op->updates) {
        call->result_shape = selection->shape;
        return STEP_DONE;
    }
    /* A few small indices can broadcast to any amount of work, so the limit is that of a gather. */
    Layout selected;
    if (!layout_init(&selected, work_device_info(call->work), call->dtype, &selection->shape,
                     op_error(call)))
        return op_blame(call, "the selected ");
    if (call->in[0].buffer && !shape_broadcasts_to(shape_of(call, 0), &selection->shape))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "values has the shape %s, which does not broadcast to the selected %s",
                       shape_describe(shape_of(call, 0)).chars,
                       shape_describe(&selection->shape).chars);
    return STEP_DONE;
}

static Step apply_selected(OpCall *call)
{
    IndexingProgress *progress = progress_of(call);
    Selection *selection = &progress->selection;
    *selection = (Selection){.table = table_of(call)->layout.shape};
    TRY(check_combine(call));
    if (call->op->variant == BY_MASK) {
        TRY(select_by_mask(call, selection));
        return selection_complete(call, selection);
    }
    TRY(call->op->variant == ALONG_AXIS ? select_along_axis(call, selection, &progress->along)
                                        : select_by_indices(call, selection));
    return accept_shape(call);
}

/* The axis of the table that an index array chooses on. */
static uint32_t axis_of_index(OpCall *call, uint32_t number)
{
    const IndexingProgress *progress = progress_of(call);
    return call->op->variant == ALONG_AXIS ? progress->along : progress->selection.axis + number;
}

static Step locate_indices(Passes *passes)
{
    OpCall *call = passes->call;
    IndexingProgress *progress = progress_of(call);
    Selection *selection = &progress->selection;
    Strides base = {.first = selection->strides.first};
    if (call->op->variant == ALONG_AXIS) {
        base = selection->strides;
        base.along[progress->along] = 0;
    }
    if (mode_of(call) == INDEX_RAISE)
        TRY(passes_temporary(passes, DTYPE_U8, sizeof(BadIndex), &progress->question.answer));
    for (uint32_t i = 0; FIRST_INDEX + i < call->input_count; i++)
        TRY(selection_locate(passes, selection,
                             &(IndexArray){call->in[FIRST_INDEX + i].buffer, axis_of_index(call, i),
                                           i, mode_of(call), progress->question.answer, &base}));
    return STEP_DONE;
}

static Step check_indices(OpCall *call)
{
    IndexingProgress *progress = progress_of(call);
    const Shape *table = &progress->selection.table;
    if (progress->selection.pick_count == 0)
        return STEP_DONE;
    for (uint32_t i = 0; FIRST_INDEX + i < call->input_count; i++)
        if (table->extents[axis_of_index(call, i)] == 0)
            return op_fail(call, ERROR_OUT_OF_RANGE,
                           "axis %" PRIu32 " of the shape %s has no elements to index",
                           axis_of_index(call, i), shape_describe(table).chars);

    BadIndex bad = {0};
    if (mode_of(call) == INDEX_RAISE)
        TRY(passes_ask(call, locate_indices, &progress->question, &bad));
    if (!bad.operand)
        return STEP_DONE;
    uint32_t axis = axis_of_index(call, bad.operand - 1);
    return op_fail(call, ERROR_OUT_OF_RANGE,
                   "in[%" PRIu32 "] holds the index %s%" PRIu64 ", but axis %" PRIu32
                   " has %" PRIu64 " elements; the modes wrap and clip accept any index",
                   FIRST_INDEX + bad.operand - 1, bad.is_negative ? "-" : "", bad.magnitude, axis,
                   table->extents[axis]);
}

/* The mask is the last input, also for nonzero. */
static Step mark_mask(Passes *passes)
{
    OpCall *call = passes->call;
    IndexingProgress *progress = progress_of(call);
    TRY(marks_of_nonzero(passes, &progress->marks, call->in[call->input_count - 1].buffer));
    progress->question.answer = progress->marks.sums.total;
    return STEP_DONE;
}

static Step measure_selected(OpCall *call)
{
    IndexingProgress *progress = progress_of(call);
    Selection *selection = &progress->selection;
    selection->strides = strides_of(table_of(call), &selection->table);
    if (call->op->variant != BY_MASK)
        return check_indices(call);
    TRY(op_make_contiguous(call, FIRST_INDEX));
    TRY(passes_ask(call, mark_mask, &progress->question, &selection->picks.extents[0]));
    return accept_shape(call);
}

static Step locate_marks(Passes *passes)
{
    IndexingProgress *progress = progress_of(passes->call);
    Selection *selection = &progress->selection;
    Strides masked = {.first = selection->strides.first};
    for (uint32_t i = 0; i < selection->indexed; i++)
        masked.along[i] = selection->strides.along[selection->axis + i];
    TRY(passes_temporary(passes, DTYPE_U64, selection->pick_count, &selection->places));
    return marks_list(passes, &progress->marks, shape_of(passes->call, FIRST_INDEX), &masked,
                      selection->places, 0);
}

static Step move_selected(Passes *passes)
{
    OpCall *call = passes->call;
    IndexingProgress *progress = progress_of(call);
    bool is_masked = call->op->variant == BY_MASK;
    /* Single elements can be copied as they are found, with no list of places in between. */
    if (is_masked && !call->op->updates && progress->selection.shape.rank == 1)
        return marks_gather(passes, &progress->marks, table_of(call), call->out);
    if (is_masked)
        TRY(locate_marks(passes));
    else if (mode_of(call) != INDEX_RAISE)
        TRY(locate_indices(passes));

    if (!call->op->updates)
        return selection_gather(passes, &progress->selection,
                                passes_storage(passes, table_of(call), ACCESS_READ), call->out);
    Scatter scatter = {passes_storage(passes, call->out, ACCESS_UPDATE), &call->in[0],
                       (Combine)op_param(call, "combine")->choice, is_masked};
    return selection_scatter(passes, &progress->selection, &progress->scratch, &scatter);
}

static Step run_selected(OpCall *call)
{
    return progress_of(call)->selection.pick_count ? passes_run(call, move_selected) : STEP_DONE;
}

static Step apply_coordinates(OpCall *call)
{
    call->result_shape = (Shape){2, {shape_of(call, 0)->rank, 0}};
    return STEP_DONE;
}

static Step measure_coordinates(OpCall *call)
{
    return passes_ask(call, mark_mask, &progress_of(call)->question,
                      &call->result_shape.extents[1]);
}

/* An element's coordinate along an axis is its place under a stride of 1 there and 0 elsewhere. */
static Step list_coordinates(Passes *passes)
{
    OpCall *call = passes->call;
    const Shape *shape = shape_of(call, 0);
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        Strides strides = {0};
        strides.along[axis] = 1;
        TRY(marks_list(passes, &progress_of(call)->marks, shape, &strides, call->out,
                       axis * call->result_shape.extents[1]));
    }
    return STEP_DONE;
}

static Step run_nonzero(OpCall *call)
{
    return passes_run(call, list_coordinates);
}

static const ShapeRule indexed = {"that of x, with the indices' in place of the indexed axes",
                                  .apply = apply_selected, .measure = measure_selected,
                                  .only_checks = true};
static const ShapeRule along_axis = {"that of indices, broadcast with x on the other axes",
                                     .apply = apply_selected, .measure = measure_selected,
                                     .only_checks = true};
static const ShapeRule masked = {"that of x, with the number of true elements for the mask's axes",
                                 .apply = apply_selected, .measure = measure_selected};
static const ShapeRule updated = {"that of out", .apply = apply_selected,
                                  .measure = measure_selected, .only_checks = true};
static const ShapeRule coordinates = {"[the number of axes, the number of true elements]",
                                      .apply = apply_coordinates, .measure = measure_coordinates};

static const Op ops[] = {
#include "kernels/indexing.def"
};
OP_FAMILY(indexing, ops);
