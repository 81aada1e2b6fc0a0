#include "client/c/memory/buffer.h"

#include <inttypes.h>

#include "client/c/connection/staging.h"
#include "client/c/memory/transfer.h"
#include "client/c/queues/event.h"
#include "proto/checked.h"
#include "proto/element.h"

_Static_assert(CLMUX_RANK_MAX == SHAPE_RANK_MAX, "the header states the protocol's limit");

typedef struct {
    const void *data, *element; /* at most one of the two; neither means zeros */
    uint64_t flags;
} Contents;

static void write_element(const void *element, Dtype dtype, Writer *writer)
{
    size_t start = writer->length;
    elements_write_list(element, 1, dtype, writer);
    /* A real element goes bare, without the one-byte header of its list. */
    if (!dtype_is_complex(dtype) && !writer->failed) {
        writer->length--;
        memmove(writer->bytes + start, writer->bytes + start + 1, writer->length - start);
    }
}

clmux_status buffer_describe(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                             const uint64_t *extents, clmux_buffer *layout)
{
    if (!clmux_dtype_size(dtype))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%d is no dtype", (int)dtype);
    if (rank > SHAPE_RANK_MAX)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "rank is %zu, but at most %d extents are allowed", rank,
                               SHAPE_RANK_MAX);
    if (rank && !extents)
        return connection_refuse_null(connection, "shape");
    *layout = (clmux_buffer){.dtype = (Dtype)dtype, .shape.rank = (uint32_t)rank};
    for (size_t axis = 0; axis < rank; axis++)
        layout->shape.extents[axis] = extents[axis];
    if (!shape_count(&layout->shape, &layout->count) ||
        !checked_mul(layout->count, dtype_size(layout->dtype), &layout->handle.bytes) ||
        layout->handle.bytes > PTRDIFF_MAX)
        return connection_fail(connection, CLMUX_TOO_LARGE,
                               "shape %s of %s has more bytes than an address can count",
                               shape_describe(&layout->shape).chars, dtype_name(layout->dtype));
    return CLMUX_OK;
}

uint64_t buffer_bytes(const clmux_buffer *buffer)
{
    return buffer->count * dtype_size(buffer->dtype);
}

clmux_buffer *buffer_new(clmux_connection *connection, const clmux_buffer *layout)
{
    clmux_buffer *buffer =
        handle_new(connection, HANDLE_BUFFER, sizeof *buffer, layout->handle.bytes);
    if (buffer) {
        buffer->dtype = layout->dtype;
        buffer->shape = layout->shape;
        buffer->count = layout->count;
        atomic_store_explicit(&buffer->family, buffer->handle.serial, memory_order_relaxed);
    }
    return buffer;
}

clmux_status buffer_hand_over(clmux_buffer *made, clmux_status creation, clmux_buffer **buffer)
{
    if (creation) {
        handle_mark_absent(&made->handle);
        handle_free(&made->handle);
    } else {
        *buffer = made;
    }
    return creation;
}

clmux_status buffer_adopt_layout(clmux_buffer *buffer, const Value *answer)
{
    const Value *dtype = value_find(answer, "dtype"), *shape = value_find(answer, "shape");
    Text name;
    Error error;
    if (!dtype || !shape || !value_get_text(dtype, &name) || !dtype_parse(name, &buffer->dtype) ||
        !shape_from_value(shape, &buffer->shape, &error) ||
        !shape_count(&buffer->shape, &buffer->count))
        return rpc_reject_answer(buffer->handle.connection);
    return CLMUX_OK;
}

void buffer_note_version(clmux_buffer *buffer, const Value *answer)
{
    uint64_t version;
    if (answer_number(answer, "version", &version))
        atomic_store_explicit(&buffer->version, version, memory_order_relaxed);
}

MapWriter buffer_write_layout(const clmux_buffer *buffer, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "id"), buffer->handle.id);
    writer_string(map_key(&map, "dtype"), dtype_name(buffer->dtype));
    shape_write(&buffer->shape, map_key(&map, "shape"));
    return map;
}

MapWriter buffer_begin(clmux_connection *connection, const clmux_buffer *buffer, const char *method)
{
    MapWriter map = map_begin(rpc_begin(connection, method));
    writer_u64(map_key(&map, "id"), buffer->handle.id);
    return map;
}

static MapWriter write_creation(const clmux_buffer *buffer, Contents contents, Writer *writer)
{
    MapWriter map = buffer_write_layout(buffer, writer);
    if (contents.element)
        write_element(contents.element, buffer->dtype, map_key(&map, "fill"));
    if (contents.flags & CLMUX_MAPPABLE)
        writer_bool(map_key(&map, "mappable"), true);
    if (contents.flags & CLMUX_IMMUTABLE)
        writer_bool(map_key(&map, "immutable"), true);
    return map;
}

/* `contents.data` is small here. */
static clmux_status send_creation(clmux_buffer *buffer, Contents contents)
{
    clmux_connection *connection = buffer->handle.connection;
    clmux_status status = staging_give_way(connection);
    if (status)
        return status;
    Text data = {contents.data, buffer->handle.bytes};

    /* Only the daemon knows whether the staging memory is in the way of this one. */
    if (connection_client(connection)->holds_uncounted && staging_may_be_in_the_way(connection)) {
        Writer arguments = {0};
        MapWriter map = write_creation(buffer, contents, &arguments);
        if (data.chars)
            writer_bin(map_key(&map, "data"), data.chars, data.length);
        return staging_call_written(connection, "buffer.create", &arguments, NULL);
    }

    write_creation(buffer, contents, rpc_begin(connection, "buffer.create"));
    return rpc_queue_creation(&buffer->handle, data);
}

static clmux_status populate(clmux_buffer *buffer, Contents contents)
{
    clmux_connection *connection = buffer->handle.connection;
    bool in_parts = contents.data && !transfer_is_small(connection, buffer->handle.bytes);
    Contents blank = {.flags = contents.flags & CLMUX_MAPPABLE};
    clmux_status status = send_creation(buffer, in_parts ? blank : contents);
    if (status)
        handle_mark_absent(&buffer->handle);
    if (status || !in_parts)
        return status;
    status = transfer_write(connection, (Span){buffer, 0, buffer->count}, contents.data);
    if (!status && contents.flags & CLMUX_IMMUTABLE)
        status = clmux_buffer_freeze(connection, buffer);
    /* Waiting here means that no caller ever holds a buffer with only some of its data. */
    return status ? status : rpc_sync(connection);
}

static clmux_status create(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                           const uint64_t *shape, Contents contents, clmux_buffer **buffer)
{
    if (!buffer)
        return connection_refuse_null(connection, "buffer");
    clmux_buffer layout;
    clmux_status status = buffer_describe(connection, dtype, rank, shape, &layout);
    if (status)
        return status;
    clmux_buffer *made = buffer_new(connection, &layout);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    if ((status = populate(made, contents)))
        handle_free(&made->handle);
    else
        *buffer = made;
    return status;
}

clmux_status clmux_buffer_create_with(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                                      const uint64_t *shape, const void *data, uint64_t flags,
                                      clmux_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (flags & ~(uint64_t)(CLMUX_MAPPABLE | CLMUX_IMMUTABLE))
        return connection_fail(
            connection, CLMUX_INVALID_ARGUMENT,
            "flags is %" PRIu64 ", but only CLMUX_MAPPABLE and CLMUX_IMMUTABLE apply", flags);
    return create(connection, dtype, rank, shape, (Contents){data, NULL, flags}, buffer);
}

clmux_status clmux_buffer_create(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                                 const uint64_t *shape, const void *data, clmux_buffer **buffer)
{
    return clmux_buffer_create_with(connection, dtype, rank, shape, data, 0, buffer);
}

clmux_status clmux_buffer_create_filled(clmux_connection *connection, clmux_dtype dtype,
                                        size_t rank, const uint64_t *shape, const void *element,
                                        clmux_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!element)
        return connection_refuse_null(connection, "element");
    return create(connection, dtype, rank, shape, (Contents){.element = element}, buffer);
}

static clmux_status enter_transfer(clmux_connection *connection, Span span, const void *data)
{
    clmux_status status = span_enter(connection, span, "buffer");
    if (!status && span.count && !data)
        return connection_refuse_null(connection, "data");
    return status;
}

clmux_status clmux_buffer_write(clmux_connection *connection, clmux_buffer *buffer, uint64_t offset,
                                uint64_t count, const void *data)
{
    Span span = {buffer, offset, count};
    clmux_status status = enter_transfer(connection, span, data);
    return status ? status : transfer_write(connection, span, data);
}

clmux_status clmux_buffer_read(clmux_connection *connection, clmux_buffer *buffer, uint64_t offset,
                               uint64_t count, void *data)
{
    Span span = {buffer, offset, count};
    clmux_status status = enter_transfer(connection, span, data);
    return status ? status : transfer_read(connection, span, data);
}

clmux_status clmux_buffer_fill(clmux_connection *connection, clmux_buffer *buffer, uint64_t offset,
                               uint64_t count, const void *element)
{
    Span span = {buffer, offset, count};
    clmux_status status = span_enter(connection, span, "buffer");
    if (status)
        return status;
    if (!element)
        return connection_refuse_null(connection, "element");
    MapWriter map = span_begin(connection, span, "buffer.fill");
    writer_u64(map_key(&map, "count"), count);
    write_element(element, buffer->dtype, map_key(&map, "value"));
    return rpc_queue(connection);
}

clmux_status clmux_buffer_copy(clmux_connection *connection, clmux_buffer *dst, uint64_t dst_offset,
                               clmux_buffer *src, uint64_t src_offset, uint64_t count)
{
    clmux_status status = span_enter(connection, (Span){dst, dst_offset, count}, "dst");
    if (status || (status = span_enter(connection, (Span){src, src_offset, count}, "src")))
        return status;
    MapWriter map = map_begin(rpc_begin(connection, "buffer.copy"));
    writer_u64(map_key(&map, "src"), src->handle.id);
    writer_u64(map_key(&map, "dst"), dst->handle.id);
    writer_u64(map_key(&map, "src_offset"), src_offset);
    writer_u64(map_key(&map, "dst_offset"), dst_offset);
    writer_u64(map_key(&map, "count"), count);
    return rpc_queue(connection);
}

clmux_status clmux_buffer_copy_with_event(clmux_connection *connection, clmux_buffer *dst,
                                          uint64_t dst_offset, clmux_buffer *src,
                                          uint64_t src_offset, uint64_t count, clmux_event **event)
{
    clmux_status status = event_attach(connection, event);
    if (status)
        return status;
    status = clmux_buffer_copy(connection, dst, dst_offset, src, src_offset, count);
    return event_hand_over(connection, status, event);
}

clmux_status clmux_buffer_freeze(clmux_connection *connection, clmux_buffer *buffer)
{
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    buffer_begin(connection, buffer, "buffer.freeze");
    return rpc_queue(connection);
}

clmux_status clmux_buffer_info(clmux_connection *connection, clmux_buffer *buffer,
                               clmux_value **info)
{
    if (info)
        *info = NULL;
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    if (!info)
        return connection_refuse_null(connection, "info");
    buffer_begin(connection, buffer, "buffer.info");
    const Value *answer;
    status = rpc_call(connection, &answer);
    return status ? status : connection_hand_over(connection, answer, info);
}

void clmux_buffer_free(clmux_buffer *buffer)
{
    if (!buffer)
        return;
    /* Others wait for a mapping to end, or for memory that this handle was the last to hold. */
    bool is_urgent =
        buffer->handle.kind == HANDLE_BUFFER &&
        (buffer->window.is_lent || buffer->is_named || buffer_bytes(buffer) >= PROMPT_FREE_BYTES);
    if (buffer->handle.kind == HANDLE_BUFFER && buffer->is_aliased && buffer->handle.bytes)
        buffer->handle.client->holds_uncounted = true;
    handle_free_as(&buffer->handle, is_urgent);
}

clmux_dtype clmux_buffer_dtype(const clmux_buffer *buffer)
{
    return buffer ? (clmux_dtype)buffer->dtype : CLMUX_U8;
}

size_t clmux_buffer_rank(const clmux_buffer *buffer)
{
    return buffer ? buffer->shape.rank : 0;
}

const uint64_t *clmux_buffer_shape(const clmux_buffer *buffer)
{
    return buffer ? buffer->shape.extents : NULL;
}

uint64_t clmux_buffer_count(const clmux_buffer *buffer)
{
    return buffer ? buffer->count : 0;
}

uint32_t clmux_buffer_id(const clmux_buffer *buffer)
{
    return buffer ? buffer->handle.id : 0;
}
