/* Buffers over memory that is already there: views and scratch. */
#include <inttypes.h>

#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"
#include "proto/checked.h"

/* The memory is charged to another handle, or to none. */
static clmux_status new_alias(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                              const uint64_t *shape, clmux_buffer **alias)
{
    clmux_buffer layout;
    clmux_status status = buffer_describe(connection, dtype, rank, shape, &layout);
    if (status)
        return status;
    layout.handle.bytes = 0;
    *alias = buffer_new(connection, &layout);
    return *alias ? CLMUX_OK : CLMUX_OUT_OF_MEMORY;
}

static clmux_status send_view(clmux_buffer *view, clmux_buffer *parent, uint64_t offset)
{
    clmux_connection *connection = view->handle.connection;
    if (buffer_bytes(view) > span_bytes((Span){parent, offset, parent->count - offset}))
        return connection_fail(connection, CLMUX_OUT_OF_RANGE,
                               "shape %s of %s at offset %" PRIu64
                               " passes the end of parent, which has %" PRIu64 " elements of %s",
                               shape_describe(&view->shape).chars, dtype_name(view->dtype), offset,
                               parent->count, dtype_name(parent->dtype));
    clmux_status status = staging_give_way(connection);
    if (status)
        return status;
    view->family = parent->family;
    view->is_named = parent->is_named;
    parent->is_aliased = true;
    MapWriter map = buffer_write_layout(view, rpc_begin(connection, "buffer.view"));
    writer_u64(map_key(&map, "src"), parent->handle.id);
    writer_u64(map_key(&map, "offset"), offset);
    return rpc_queue_creation(&view->handle, (Text){0});
}

clmux_status clmux_buffer_view(clmux_connection *connection, clmux_buffer *parent, uint64_t offset,
                               clmux_dtype dtype, size_t rank, const uint64_t *shape,
                               clmux_buffer **view)
{
    if (view)
        *view = NULL;
    clmux_status status = span_enter(connection, (Span){parent, offset, 0}, "parent");
    if (status)
        return status;
    if (!view)
        return connection_refuse_null(connection, "view");
    clmux_buffer *made;
    status = new_alias(connection, dtype, rank, shape, &made);
    return status ? status : buffer_hand_over(made, send_view(made, parent, offset), view);
}

static void write_scratch(const clmux_buffer *buffer, const char *name, Writer *writer)
{
    MapWriter map = buffer_write_layout(buffer, writer);
    writer_bin(map_key(&map, "name"), name, strlen(name));
}

static clmux_status send_scratch(clmux_buffer *buffer, const char *name)
{
    clmux_connection *connection = buffer->handle.connection;
    connection_client(connection)->holds_uncounted = true;
    if (staging_may_be_in_the_way(connection)) {
        Writer arguments = {0};
        write_scratch(buffer, name, &arguments);
        return staging_call_written(connection, "buffer.scratch", &arguments, NULL);
    }
    write_scratch(buffer, name, rpc_begin(connection, "buffer.scratch"));
    return rpc_queue_creation(&buffer->handle, (Text){0});
}

clmux_status clmux_scratch_get(clmux_connection *connection, const char *name, clmux_dtype dtype,
                               size_t rank, const uint64_t *shape, clmux_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!name || !buffer)
        return connection_refuse_null(connection, name ? "buffer" : "name");
    clmux_buffer *made;
    status = new_alias(connection, dtype, rank, shape, &made);
    return status ? status : buffer_hand_over(made, send_scratch(made, name), buffer);
}
