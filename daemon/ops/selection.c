#include "daemon/ops/selection.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/sources.h"

/* As in combine.cl. */
#define FAN_SHIFT 5
/* One item can combine this many blocks about as quickly as another launch would. */
#define BLOCKS_LEFT_MAX 128

Step selection_complete(const OpCall *call, Selection *selection)
{
    const Shape *table = &selection->table, *picks = &selection->picks;
    if (table->rank - selection->indexed + picks->rank > SHAPE_RANK_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "an array of shape %s and indices of shape %s give more than %d axes",
                       shape_describe(table).chars, shape_describe(picks).chars, SHAPE_RANK_MAX);
    Shape *shape = &selection->shape;
    *shape = *table;
    shape->rank = selection->axis;
    for (uint32_t i = 0; i < picks->rank; i++)
        shape->extents[shape->rank++] = picks->extents[i];
    for (uint32_t i = selection->axis + selection->indexed; i < table->rank; i++)
        shape->extents[shape->rank++] = table->extents[i];

    uint64_t count;
    if (!shape_count(picks, &selection->pick_count) || !shape_count(shape, &count))
        return op_fail(call, ERROR_TOO_LARGE, "the selected shape %s has too many elements",
                       shape_describe(shape).chars);
    return STEP_DONE;
}

Step selection_locate(Passes *passes, Selection *selection, const IndexArray *array)
{
    TRY(passes_temporary(passes, DTYPE_U64, selection->pick_count, &selection->places));
    Strides strides = strides_of(array->indices, &selection->picks);
    Route route = route_of(&selection->picks, &strides, array->base, NULL);
    Format format = format_of(array->indices->layout.dtype);
    int64_t axis[2] = {(int64_t)selection->table.extents[array->axis],
                       selection->strides.along[array->axis]};
    uint32_t mode = array->mode, operand = array->number + 1, is_begun = array->number > 0;
    Argument arguments[] = {passes_write(passes, selection->places),
                            passes_update(passes, array->report),
                            passes_storage(passes, array->indices, ACCESS_READ),
                            ARGUMENT_OF(format),
                            ARGUMENT_OF(route.count),
                            ROUTE_ARGUMENTS(route),
                            ARGUMENT_OF(axis),
                            ARGUMENT_OF(mode),
                            ARGUMENT_OF(operand),
                            ARGUMENT_OF(is_begun)};
    return passes_launch(passes, &(Pass){places_cl, "locate", .items = route.count}, arguments);
}

/* Over the selection's shape: how far an element lies from its pick's place. */
static Strides strides_within_pick(const Selection *selection)
{
    Strides strides = {0};
    uint32_t end = selection->axis + selection->indexed;
    for (uint32_t i = 0; i < selection->axis; i++)
        strides.along[i] = selection->strides.along[i];
    for (uint32_t i = end; i < selection->table.rank; i++)
        strides.along[i - selection->indexed + selection->picks.rank] = selection->strides.along[i];
    return strides;
}

/* Over the selection's shape: the number of an element's pick. */
static Strides strides_of_picks(const Selection *selection)
{
    Strides strides = {0}, packed = strides_packed(&selection->picks);
    for (uint32_t i = 0; i < selection->picks.rank; i++)
        strides.along[selection->axis + i] = packed.along[i];
    return strides;
}

static uint64_t place_bits(const Selection *selection)
{
    int64_t bits = selection->strides.first;
    for (uint32_t i = 0; i < selection->indexed; i++)
        bits |= selection->strides.along[selection->axis + i];
    return (uint64_t)bits;
}

Step selection_gather(Passes *passes, const Selection *selection, Argument table, Buffer *out)
{
    Strides packed = strides_packed(&selection->shape);
    Strides within = strides_within_pick(selection), picks = strides_of_picks(selection);
    return route_move(passes,
                      &(Move){passes_write(passes, out), table, out->layout.dtype,
                              .route = route_of(&selection->shape, &packed, &within, &picks),
                              .places = selection->places, .place_bits = place_bits(selection)});
}

/* Leaves only the last of the picks that share a place. */
static Step drop_overwritten(Passes *passes, const Selection *selection, Buffer **winners)
{
    uint64_t count = selection->pick_count;
    if (count >= UINT32_MAX)
        return op_fail(passes->call, ERROR_TOO_LARGE,
                       "there are %" PRIu64 " indices, but one scatter takes fewer than 2^32 - 1",
                       count);
    uint32_t shift = log2_up(count) + 1;
    TRY(passes_temporary(passes, DTYPE_U32, UINT64_C(1) << shift, winners));
    Argument arguments[] = {passes_update(passes, *winners),
                            passes_update(passes, selection->places), ARGUMENT_OF(count),
                            ARGUMENT_OF(shift)};
    TRY(passes_launch(passes, &(Pass){places_cl, "claim_places", .items = count}, arguments));
    return passes_launch(passes, &(Pass){places_cl, "drop_overwritten", .items = count}, arguments);
}

static bool values_differ_between_picks(const Selection *selection, const Strides *values)
{
    for (uint32_t i = 0; i < selection->picks.rank; i++)
        if (selection->picks.extents[i] > 1 && values->along[selection->axis + i])
            return true;
    return false;
}

static bool places_are_small(const Selection *selection)
{
    int64_t last = selection->strides.first;
    for (uint32_t i = selection->axis; i < selection->axis + selection->indexed; i++)
        if (selection->strides.along[i] > 0)
            last += selection->strides.along[i] * (int64_t)(selection->table.extents[i] - 1);
    return last <= UINT32_MAX;
}

/* What both forms of combine.cl take. */
typedef struct {
    char options[16];
    Argument table, values, scalar;
    uint32_t how;
    Strides within, of_values; /* over the selection's shape */
    Dtype dtype;
} Combining;

static Step combine_sorted(Passes *passes, const Selection *selection, ScatterScratch *scratch,
                           const Combining *combining)
{
    Sorting sorting = {
        selection->places, {1, selection->pick_count, 1}, .is_small = places_are_small(selection)};
    TRY(records_sort_aside(passes, &scratch->records, sorting, &scratch->sorted, &scratch->order));

    Shape one_pick = selection->shape;
    Strides along_picks = {0};
    for (uint32_t i = 0; i < selection->picks.rank; i++) {
        one_pick.extents[selection->axis + i] = 1;
        along_picks.along[i] = combining->of_values.along[selection->axis + i];
    }
    Route pick = route_of(&selection->picks, NULL, &along_picks, NULL);
    Route column = route_of(&one_pick, &combining->within, &combining->of_values, NULL);

    uint64_t levels = 0, blocks = 0;
    while (pick.count >> levels * FAN_SHIFT > BLOCKS_LEFT_MAX)
        blocks += (pick.count >> ++levels * FAN_SHIFT) * column.count;
    Dtype computed = combining->dtype == DTYPE_F16 ? DTYPE_F32 : combining->dtype;
    if (levels)
        TRY(passes_temporary(passes, computed, blocks, &scratch->blocks));

    uint64_t sizes[4] = {pick.count, column.count, levels};
    uint32_t level;
    Argument arguments[] = {passes_write(passes, scratch->blocks),
                            combining->values,
                            passes_read(passes, scratch->sorted),
                            passes_read(passes, scratch->order),
                            ARGUMENT_OF(sizes),
                            ROUTE_ARGUMENTS(pick),
                            ROUTE_ARGUMENTS(column),
                            combining->scalar,
                            ARGUMENT_OF(combining->how),
                            ARGUMENT_OF(level)};
    Pass pass = {combine_cl, "combine_blocks", .options = combining->options};
    for (level = 1; level <= levels; level++) {
        pass.items = (pick.count >> level * FAN_SHIFT) * column.count;
        TRY(passes_launch(passes, &pass, arguments));
    }
    arguments[COUNT_OF(arguments) - 1] = combining->table;
    pass.name = "combine_segments";
    pass.items = pick.count * column.count;
    return passes_launch(passes, &pass, arguments);
}

static Step combine_in_order(Passes *passes, const Selection *selection, const Combining *combining,
                             const Route *route)
{
    Pass pass = {combine_cl, "combine_in_order", combining->options, .items = route->count,
                 .is_in_order = true};
    Argument arguments[] = {
        combining->table,           combining->values,       passes_read(passes, selection->places),
        ARGUMENT_OF(route->count),  ROUTE_ARGUMENTS(*route), combining->scalar,
        ARGUMENT_OF(combining->how)};
    return passes_launch(passes, &pass, arguments);
}

Step selection_scatter(Passes *passes, const Selection *selection, ScatterScratch *scratch,
                       const Scatter *scatter)
{
    const Operand *operand = scatter->values;
    Dtype dtype = passes->call->result_dtype;
    Strides within = strides_within_pick(selection), picks = strides_of_picks(selection);
    Strides of_values = strides_of(operand->buffer, &selection->shape);
    Route route = route_of(&selection->shape, &within, &of_values, &picks);
    if (route.count == 0)
        return STEP_DONE;
    Argument values = passes_storage(passes, operand->buffer, ACCESS_READ);
    bool is_serial = share_group_size(passes->call) == 1;

    if (scatter->how == COMBINE_SET) {
        bool order_matters =
            !scatter->is_unique && values_differ_between_picks(selection, &of_values);
        if (order_matters && !is_serial)
            TRY(drop_overwritten(passes, selection, &scratch->winners));
        return route_move(passes,
                          &(Move){scatter->table, values, dtype, operand->scalar, route,
                                  selection->places, place_bits(selection), true, order_matters});
    }

    Combining combining = {.table = scatter->table,
                           .values = values,
                           .scalar = {ARGUMENT_VALUE, operand->scalar, dtype_size(dtype), NULL},
                           .how = scatter->how,
                           .within = within,
                           .of_values = of_values,
                           .dtype = dtype};
    /* The sum of booleans is true if any is. */
    if (dtype == DTYPE_BOOL && scatter->how == COMBINE_ADD)
        combining.how = COMBINE_OR;
    snprintf(combining.options, sizeof combining.options, "-DT=%s", dtype_name(dtype));
    return is_serial ? combine_in_order(passes, selection, &combining, &route)
                     : combine_sorted(passes, selection, scratch, &combining);
}
