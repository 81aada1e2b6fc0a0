/* Creating buffers and shared memory, and moving their contents. */
#include <inttypes.h>

#include "daemon/clients/view_argument.h"
#include "daemon/core/commands/transfer.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"
#include "daemon/ops/copy.h"
#include "proto/element.h"

static Step check_data_count(Call *call, const Value *data, const Layout *layout)
{
    uint64_t count;
    TRY(data_count(call, data, layout->dtype, &count));
    if (count == layout->count)
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT,
                     "data has %" PRIu64 " elements of %s, but shape %s needs %" PRIu64, count,
                     dtype_name(layout->dtype), shape_describe(&layout->shape).chars,
                     layout->count);
}

#define CREATE_ARGUMENTS(X)                                                                        \
    X(id, NEW_BUFFER, OPTIONAL)                                                                    \
    X(dtype, DTYPE, REQUIRED)                                                                      \
    X(shape, ANY, REQUIRED)                                                                        \
    X(data, ANY, OPTIONAL)                                                                         \
    X(fill, ANY, OPTIONAL) X(mappable, FLAG, OPTIONAL) X(immutable, FLAG, OPTIONAL)

typedef struct {
    Buffer *buffer;
    bool has_had_host_copy;
    HostAddress staged;
} CreateProgress;

METHOD(buffer_create, "buffer.create", CREATE_ARGUMENTS, 0)
{
    Work *work = call->work;
    const Value *data = args->data.given, *fill = args->fill.given;
    Dtype dtype = args->dtype.dtype;
    Shape shape;
    Layout layout;
    char element[DTYPE_SIZE_MAX];
    TRY(arg_shape(call, &args->shape, &shape));
    REQUIRE(layout_init(&layout, call->runtime->info, dtype, &shape, call->error));
    if (data && fill)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give data or fill, not both");
    if (data)
        TRY(check_data_count(call, data, &layout));
    if (fill && !element_from_value(fill, dtype, element, call->error))
        return call_blame(call, "fill ");

    CreateProgress *progress = CALL_PROGRESS(call, CreateProgress);
    TRY(work_make_buffer(work, dtype, &shape, &progress->buffer));
    Buffer *buffer = progress->buffer;
    /* Only once: the copy gives way if a spill needs its room, and must not take that back. */
    if (args->mappable.number && !progress->has_had_host_copy)
        TRY(storage_obtain_host(buffer->storage, call->task, true));
    progress->has_had_host_copy = true;
    if (data) {
        TRY(data_stage(call, data, dtype, layout.bytes, &progress->staged));
        TRY(transfer_write(work, buffer, 0, progress->staged, layout.bytes));
    } else if (fill) {
        TRY(transfer_fill(work, buffer, 0, (Text){element, dtype_size(dtype)}, layout.bytes));
    } else {
        TRY(transfer_to_device(work, buffer, false));
    }
    buffer->storage->is_readonly = args->immutable.number;
    buffer->storage->version = 0;
    buffer_register(call, args->id.number, buffer);
    return STEP_DONE;
}

static Step check_shm_offset(Call *call, const Arg *shm, const Arg *shm_offset)
{
    if (shm_offset->given && !shm->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "shm_offset needs shm");
    return STEP_DONE;
}

static Step check_count_or_box(Call *call, const Arg *count, const Arg *box)
{
    if (count->given && box->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give count or box, not both");
    return STEP_DONE;
}

#define BOX_ARGUMENTS(X) X(box, ANY, OPTIONAL) X(pitch, ANY, OPTIONAL)

typedef struct {
    HostAddress from;
    Buffer *packed; /* takes the data for a view with strides */
    bool is_written;
} WriteProgress;

static Step write_strided(Call *call, WriteProgress *progress, Buffer *view, const Range *range)
{
    if (range->is_box || range->count != view->layout.count)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "a view with strides must be written whole, with %" PRIu64
                         " elements; narrow the view instead",
                         view->layout.count);
    if (!view_check_writable(view, call->error))
        return call_blame(call, "id ");
    TRY(work_make_buffer(call->work, view->layout.dtype, &view->layout.shape, &progress->packed));
    if (!progress->is_written)
        TRY(range_write(call->work, progress->packed, range, progress->from));
    progress->is_written = true;
    return copy_elements(call->work, view, progress->packed);
}

#define WRITE_ARGUMENTS(X)                                                                         \
    X(id, WRITTEN_VIEW, REQUIRED)                                                                  \
    X(offset, COUNT, OPTIONAL)                                                                     \
    X(data, ANY, OPTIONAL)                                                                         \
    X(shm, SHM, OPTIONAL) X(shm_offset, COUNT, OPTIONAL) X(count, COUNT, OPTIONAL) BOX_ARGUMENTS(X)

METHOD(buffer_write, "buffer.write", WRITE_ARGUMENTS, 0)
{
    Buffer *buffer = args->id.object;
    const Value *data = args->data.given;
    Dtype dtype = buffer->layout.dtype;
    if (!data == !args->shm.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give either data, or shm and count");
    if (!data && !args->count.given && !args->box.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "a write from shm needs count");
    TRY(check_shm_offset(call, &args->shm, &args->shm_offset));
    TRY(check_count_or_box(call, &args->count, &args->box));

    uint64_t count = args->count.number;
    if (data)
        TRY(data_count(call, data, dtype, &count));
    if (args->count.given && args->count.number != count)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "count is %" PRIu64 ", but data has %" PRIu64 " elements; leave count out",
                         args->count.number, count);

    Range range;
    WriteProgress *progress = CALL_PROGRESS(call, WriteProgress);
    HostAddress *from = &progress->from;
    TRY(range_resolve_box(call, buffer, "", args->offset.number, &count, &args->box, &args->pitch,
                          &range));
    if (data && count != range.count)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "data has %" PRIu64 " elements, but the box has %" PRIu64, count,
                         range.count);
    TRY(data ? data_stage(call, data, dtype, range.bytes, from)
             : shm_resolve(call, &args->shm, &args->shm_offset, range.bytes, from));
    if (buffer->is_strided)
        return write_strided(call, progress, buffer, &range);
    return range_write(call->work, buffer, &range, *from);
}

static Step check_pattern(Call *call, const Buffer *buffer, const Range *range, Text pattern)
{
    uint64_t size = pattern.length, start = buffer->layout.offset + range->offset_bytes;
    if (size == 0 || size > FILL_PATTERN_MAX || (size & (size - 1)))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "pattern has %" PRIu64 " bytes, but must have a power of two up to %d",
                         size, FILL_PATTERN_MAX);
    if (start % size || range->bytes % size)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "the %" PRIu64 " bytes to fill start at byte %" PRIu64
                         " of their memory, but both must be multiples of the pattern's %" PRIu64,
                         range->bytes, start, size);
    return STEP_DONE;
}

#define FILL_ARGUMENTS(X)                                                                          \
    X(id, WRITTEN_BUFFER, REQUIRED)                                                                \
    X(value, ANY, OPTIONAL)                                                                        \
    X(pattern, TEXT, OPTIONAL) X(offset, COUNT, OPTIONAL) X(count, COUNT, OPTIONAL)

METHOD(buffer_fill, "buffer.fill", FILL_ARGUMENTS, 0)
{
    Buffer *buffer = args->id.object;
    char element[DTYPE_SIZE_MAX];
    Text pattern = {element, dtype_size(buffer->layout.dtype)};
    Range range;
    if (!args->value.given == !args->pattern.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "buffer.fill needs the argument value, or else pattern");
    if (args->pattern.given)
        pattern = args->pattern.text;
    else if (!element_from_value(args->value.given, buffer->layout.dtype, element, call->error))
        return call_blame(call, "value ");
    TRY(range_resolve(call, buffer, "", args->offset.number, arg_optional(&args->count), &range));
    TRY(check_pattern(call, buffer, &range, pattern));
    return transfer_fill(call->work, buffer, range.offset_bytes, pattern, range.bytes);
}

typedef struct {
    HostAddress staged;
    /* A list is written only once the read has finished, which takes another run. */
    bool is_enqueued;
    uint64_t version;  /* that was read then */
    PackedCopy packed; /* of a view with strides */
} ReadProgress;

static Step read_as_bin(Call *call, Buffer *buffer, const Range *range)
{
    Work *work = call->work;
    ReadProgress *progress = CALL_PROGRESS(call, ReadProgress);
    uint64_t limit = call->runtime->settings.inline_bytes;
    if (range->bytes > limit)
        return call_fail(
            call, ERROR_TOO_LARGE,
            "the read is %" PRIu64 " bytes, past the limit of %" PRIu64
            " (%s) for one answer; read in chunks with offset and count, or into shared "
            "memory (shm.create)",
            range->bytes, limit, text_bytes(limit).chars);
    if (range->bytes)
        TRY(work_stage(work, &work->downloads, range->bytes, &progress->staged));
    call->payload = progress->staged;
    TRY(range_read(work, call->payload, buffer, range));
    call->payload_bytes = range->bytes;
    writer_bin_header(call->result, range->bytes);
    return STEP_DONE;
}

static Step read_as_list(Call *call, Buffer *buffer, const Range *range)
{
    Work *work = call->work;
    Dtype dtype = buffer->layout.dtype;
    uint64_t numbers = range->bytes / dtype_size(dtype_component(dtype));
    uint64_t limit = settings_message_values(&call->runtime->settings);
    if (numbers > limit)
        return call_fail(call, ERROR_TOO_LARGE,
                         "the list would have %" PRIu64 " numbers, past the limit of %" PRIu64
                         "; read in chunks, as bin, or into shared memory",
                         numbers, limit);

    ReadProgress *progress = CALL_PROGRESS(call, ReadProgress);
    if (!progress->is_enqueued) {
        TRY(work_make_staging(work, range->bytes, &progress->staged));
        TRY(range_read(work, progress->staged, buffer, range));
        progress->is_enqueued = true;
        progress->version = buffer->storage->version;
    }
    TRY(queue_drain(work->queue, call->task));
    elements_write_list(progress->staged.bytes, range->count, dtype, call->result);
    return STEP_DONE;
}

#define READ_ARGUMENTS(X)                                                                          \
    X(id, VIEW, REQUIRED)                                                                          \
    X(offset, COUNT, OPTIONAL)                                                                     \
    X(count, COUNT, OPTIONAL)                                                                      \
    X(dtype, DTYPE, OPTIONAL)                                                                      \
    X(as, TEXT, OPTIONAL) X(shm, SHM, OPTIONAL) X(shm_offset, COUNT, OPTIONAL) BOX_ARGUMENTS(X)

METHOD(buffer_read, "buffer.read", READ_ARGUMENTS, 0)
{
    static const char *const forms[] = {"bin", "list", NULL};
    Buffer *buffer = args->id.object;
    const Layout *layout = &buffer->layout;
    unsigned as_list;
    Range range;
    if (args->dtype.given && args->dtype.dtype != layout->dtype)
        return call_fail(call, ERROR_TYPE_MISMATCH,
                         "dtype is %s, but the buffer holds %s; a read does not convert",
                         dtype_name(args->dtype.dtype), dtype_name(layout->dtype));
    TRY(arg_choice(call, "as", &args->as, forms, &as_list));
    if (as_list && args->shm.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give as \"list\" or shm, not both");
    TRY(check_shm_offset(call, &args->shm, &args->shm_offset));
    TRY(check_count_or_box(call, &args->count, &args->box));
    TRY(range_resolve_box(call, buffer, "", args->offset.number, arg_optional(&args->count),
                          &args->box, &args->pitch, &range));

    bool is_published = buffer->storage->was_published;
    if (buffer->is_strided) {
        PackedCopy *packed = &CALL_PROGRESS(call, ReadProgress)->packed;
        TRY(copy_packed(call->work, buffer, packed));
        buffer = packed->buffer;
    }
    bool is_part = args->offset.given || args->count.given || args->box.given;
    Shape shape = is_part ? shape_flat(range.count) : layout->shape;
    writer_map(call->result, 2U + is_published + !args->shm.given);
    writer_string(call->result, "dtype");
    writer_string(call->result, dtype_name(layout->dtype));
    writer_string(call->result, "shape");
    shape_write(&shape, call->result);
    if (is_published) {
        const ReadProgress *progress = CALL_PROGRESS(call, ReadProgress);
        writer_string(call->result, "version");
        writer_u64(call->result,
                   progress->is_enqueued ? progress->version : buffer->storage->version);
    }

    if (args->shm.given) {
        HostAddress to;
        TRY(shm_resolve(call, &args->shm, &args->shm_offset, range.bytes, &to));
        return range_read(call->work, to, buffer, &range);
    }
    writer_string(call->result, "data");
    return as_list ? read_as_list(call, buffer, &range) : read_as_bin(call, buffer, &range);
}

#define COPY_BOX_ARGUMENTS(X)                                                                      \
    X(box, ANY, OPTIONAL) X(src_pitch, ANY, OPTIONAL) X(dst_pitch, ANY, OPTIONAL)

#define COPY_ARGUMENTS(X)                                                                          \
    X(src, BUFFER, REQUIRED)                                                                       \
    X(dst, WRITTEN_BUFFER, REQUIRED)                                                               \
    X(src_offset, COUNT, OPTIONAL)                                                                 \
    X(dst_offset, COUNT, OPTIONAL)                                                                 \
    X(count, COUNT, OPTIONAL)                                                                      \
    COPY_BOX_ARGUMENTS(X)

METHOD(buffer_copy, "buffer.copy", COPY_ARGUMENTS, 0)
{
    Buffer *src = args->src.object, *dst = args->dst.object;
    Range from, to;
    if (src->layout.dtype != dst->layout.dtype)
        return call_fail(call, ERROR_TYPE_MISMATCH,
                         "src holds %s, but dst holds %s; a copy does not convert",
                         dtype_name(src->layout.dtype), dtype_name(dst->layout.dtype));
    TRY(check_count_or_box(call, &args->count, &args->box));
    TRY(range_resolve_box(call, src, "src_", args->src_offset.number, arg_optional(&args->count),
                          &args->box, &args->src_pitch, &from));
    TRY(range_resolve_box(call, dst, "dst_", args->dst_offset.number, &from.count, &args->box,
                          &args->dst_pitch, &to));
    CopyProgress *progress = CALL_PROGRESS(call, CopyProgress);
    if (from.is_box)
        return transfer_copy_box(call->work, dst, to.offset_bytes, &to.box, src, from.offset_bytes,
                                 &from.box, progress);
    return transfer_copy(call->work, dst, to.offset_bytes, src, from.offset_bytes, from.bytes,
                         progress);
}

#define SHM_ARGUMENTS(X) X(id, NEW_SHM, OPTIONAL) X(bytes, COUNT, REQUIRED)

typedef struct {
    HostMemory *memory;
} ShmProgress;

METHOD(shm_create, "shm.create", SHM_ARGUMENTS, METHOD_SENDS_FD)
{
    Work *work = call->work;
    uint64_t bytes = args->bytes.number;
    if (bytes > SETTING_UNLIMITED)
        return call_fail(call, ERROR_TOO_LARGE, "bytes is %" PRIu64 ", more than any host has",
                         bytes);

    ShmProgress *progress = CALL_PROGRESS(call, ShmProgress);
    HostMemory *memory = progress->memory;
    if (!memory) {
        Charge charge;
        TRY(account_charge(work->account, call->task, CHARGE_SHM, bytes, &charge));
        Step step = storages_make_host_memory(&work->memory->storages, call->task, &shm_type, bytes,
                                              true, &memory);
        if (step != STEP_DONE) {
            charge_refund(&charge);
            return step;
        }
        memory->charge = charge;
        TRY(work_keep(work, progress->memory = memory));
    }
    TRY(host_memory_pin(memory, call->task));

    call->fd = host_memory_share(memory, true, call->error);
    REQUIRE(call->fd >= 0);
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), call_add(call, args->id.number, memory)->id);
    writer_u64(map_key(&map, "bytes"), bytes);
    writer_u64(map_key(&map, "fds"), 1);
    return STEP_DONE;
}
