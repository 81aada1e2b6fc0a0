/* New ids for memory that is already there: buffer.view and buffer.scratch. */
#include <inttypes.h>

#include "daemon/core/transfer.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"

#define VIEW_ARGUMENTS(X)                                                                          \
    X(id, NEW_BUFFER, OPTIONAL)                                                                    \
    X(src, BUFFER, REQUIRED)                                                                       \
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
    REQUIRE(layout_init(&layout, call->engine, dtype, &shape, call->error));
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
    TRY(session_keep(call->session, view));
    buffer_register(call, args->id.number, view);
    return STEP_DONE;
}

static Step grow_scratch(Call *call, Text text, const Layout *layout, Buffer **buffer)
{
    Session *session = call->session;
    Name *old = names_find(&session->scratch, text);
    Step step = session_draft_buffer(session, layout->dtype, &layout->shape, buffer);
    /* Where only the name holds the old memory and the new fits in its place, it need not fit
     * beside it. */
    const Error *error = call->error;
    if (step == STEP_FAILED && error->code == ERROR_QUOTA_EXCEEDED && old &&
        old->storage->object.refs == 1 &&
        range_fits(error->used - min_u64(old->storage->size, error->used), layout->bytes,
                   error->limit) &&
        layout->bytes <= call->engine->budgets[BUDGET_DEVICE].limit) {
        name_remove(old);
        task_wake(call->task);
        return STEP_WAIT;
    }
    TRY(step);
    TRY(transfer_to_device(session, *buffer, false));
    if (!names_add(&session->scratch, text, *buffer, true))
        return task_out_of_memory(call->task);
    (*buffer)->storage->is_scratch = true;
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
    REQUIRE(layout_init(&layout, call->engine, args->dtype.dtype, &shape, call->error));

    Buffer *buffer;
    const Name *name = names_find(&call->session->scratch, args->name.text);
    bool is_reused = name && name->storage->size >= layout.bytes;
    if (is_reused)
        TRY(session_keep(call->session, buffer = buffer_new(name->storage, &layout)));
    else
        TRY(grow_scratch(call, args->name.text, &layout, &buffer));
    MapWriter map = buffer_register(call, args->id.number, buffer);
    writer_bool(map_key(&map, "reused"), is_reused);
    return STEP_DONE;
}
