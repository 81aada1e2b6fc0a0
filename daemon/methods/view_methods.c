/* New ids for memory that is already there: buffer.view and buffer.scratch. */
#include <inttypes.h>

#include "daemon/core/commands/transfer.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"

#define VIEW_ARGUMENTS(X)                                                                          \
    X(id, NEW_BUFFER, OPTIONAL)                                                                    \
    X(src, VIEWED_BUFFER, REQUIRED)                                                                \
    X(offset, COUNT, OPTIONAL)                                                                     \
    X(count, COUNT, OPTIONAL) X(shape, ANY, OPTIONAL) X(dtype, DTYPE, OPTIONAL)

METHOD(buffer_view, "buffer.view", VIEW_ARGUMENTS, 0)
{
    const Buffer *src = args->src.object;
    Dtype dtype = args->dtype.given ? args->dtype.dtype : src->layout.dtype;
    bool is_slice = args->offset.given || args->count.given;
    Range range;
    TRY(range_resolve(call, src, "", args->offset.number, arg_optional(&args->count), &range));

    if (!args->shape.given && range.bytes % dtype_size(dtype))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "the %" PRIu64 " elements of %s to view have %" PRIu64
                         " bytes, which is no whole number of %s",
                         range.count, dtype_name(src->layout.dtype), range.bytes,
                         dtype_name(dtype));
    Shape shape = shape_flat(range.bytes / dtype_size(dtype));
    if (args->shape.given)
        TRY(arg_shape(call, &args->shape, &shape));
    else if (!is_slice && dtype_size(dtype) == dtype_size(src->layout.dtype))
        shape = src->layout.shape;
    Layout layout;
    REQUIRE(layout_init(&layout, call->runtime->info, dtype, &shape, call->error));
    layout.offset = src->layout.offset + range.offset_bytes;

    bool shape_sets_end = args->offset.given && args->shape.given && !args->count.given;
    if (shape_sets_end ? layout.bytes > range.bytes : layout.bytes != range.bytes)
        return call_fail(call, shape_sets_end ? ERROR_OUT_OF_RANGE : ERROR_INVALID_ARGUMENT,
                         "shape %s of %s takes %" PRIu64 " bytes, but the %" PRIu64
                         " elements of %s to view have %" PRIu64,
                         shape_describe(&shape).chars, dtype_name(dtype), layout.bytes, range.count,
                         dtype_name(src->layout.dtype), range.bytes);
    if (layout.offset % dtype_size(dtype))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "the view would start at byte %" PRIu64 ", but %s needs a multiple of %zu",
                         layout.offset, dtype_name(dtype), dtype_size(dtype));

    Buffer *view = buffer_new(src->storage, &layout);
    TRY(work_keep(call->work, view));
    Slot *source = call_find_slot(call, args->src.number);
    if (!slot_family(source))
        return task_out_of_memory(call->task);
    Slot *slot = call_add(call, args->id.number, view);
    slot_join_family(slot, source);
    buffer_describe(call, slot->id, view);
    return STEP_DONE;
}

typedef struct {
    Buffer *grown;
    bool replaces_in_place; /* the old memory and the new do not fit the budgets together */
} ScratchProgress;

/* Whether the budget that has just refused the new memory would allow it without the old. */
static bool fits_in_place(const Call *call, const Storage *old, uint64_t bytes)
{
    const Error *error = call->error;
    return error->code == ERROR_QUOTA_EXCEEDED &&
           range_fits(error->used - min_u64(old->size, error->used), bytes, error->limit) &&
           bytes <= call->work->memory->budgets[BUDGET_DEVICE].limit;
}

/* Makes the new memory with a charge for the growth alone; the rest is to come from the old. It
 * gets its block at first use, so nothing can wait or be refused between here and the exchange. */
static Step make_in_place(Call *call, const Storage *old, const Layout *layout, Buffer **buffer)
{
    Work *work = call->work;
    for (uint32_t i = 0; i < old->use_count; i++)
        TRY(ticket_await((Ticket){old->uses[i].queue, old->uses[i].accessed}, call->task));
    Charge growth;
    TRY(account_charge(work->account, call->task, CHARGE_BUFFER, layout->bytes - old->size,
                       &growth));
    return work_make_charged_buffer(work, layout, growth, buffer);
}

/* The old memory keeps its name and its contents until nothing can fail any more. */
static Step grow_scratch(Call *call, Text text, const Layout *layout, Buffer **buffer)
{
    ScratchProgress *progress = CALL_PROGRESS(call, ScratchProgress);
    Name *old = names_find(&call->client->scratch, text);
    bool is_old_unused = old && old->storage->object.refs == 1;
    progress->replaces_in_place &= is_old_unused;
    if (!progress->replaces_in_place) {
        Step step = work_make_buffer(call->work, layout->dtype, &layout->shape, &progress->grown);
        if (step == STEP_FAILED && is_old_unused &&
            fits_in_place(call, old->storage, layout->bytes))
            progress->replaces_in_place = true;
        else
            TRY(step);
    }
    TRY(old && progress->replaces_in_place
            ? make_in_place(call, old->storage, layout, &progress->grown)
            : transfer_to_device(call->work, progress->grown, false));

    *buffer = progress->grown;
    if (!names_add(&call->client->scratch, text, *buffer, true))
        return task_out_of_memory(call->task);
    (*buffer)->storage->is_scratch = true;
    if (old && progress->replaces_in_place)
        charge_merge(&(*buffer)->storage->charge, &old->storage->charge);
    if (old)
        name_remove(old);
    return STEP_DONE;
}

#define SCRATCH_ARGUMENTS(X)                                                                       \
    X(id, NEW_BUFFER, OPTIONAL)                                                                    \
    X(name, NAME, REQUIRED) X(dtype, DTYPE, REQUIRED) X(shape, ANY, REQUIRED)

METHOD(buffer_scratch, "buffer.scratch", SCRATCH_ARGUMENTS, 0)
{
    Shape shape;
    Layout layout;
    TRY(arg_shape(call, &args->shape, &shape));
    REQUIRE(layout_init(&layout, call->runtime->info, args->dtype.dtype, &shape, call->error));

    Buffer *buffer;
    const Name *name = names_find(&call->client->scratch, args->name.text);
    bool is_reused = name && name->storage->size >= layout.bytes;
    if (is_reused)
        TRY(work_keep(call->work, buffer = buffer_new(name->storage, &layout)));
    else
        TRY(grow_scratch(call, args->name.text, &layout, &buffer));
    MapWriter map = buffer_register(call, args->id.number, buffer);
    writer_bool(map_key(&map, "reused"), is_reused);
    return STEP_DONE;
}
