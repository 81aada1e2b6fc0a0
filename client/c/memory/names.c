/* Buffers that clients share by name, and the names of scratch memory. */
#include <inttypes.h>

#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"

/* As bin, because text would have any bytes replaced that are not UTF-8. */
static void write_name(MapWriter *map, const char *name)
{
    writer_bin(map_key(map, "name"), name, strlen(name));
}

static void mark_family_named(clmux_buffer *buffer)
{
    Client *client = buffer->handle.client;
    buffer->is_aliased = true;
    pthread_mutex_lock(&client->lock);
    for (Handle *handle = client->handles.newest; handle && handle->serial >= buffer->family;
         handle = handle->older)
        if (handle->kind == HANDLE_BUFFER && ((clmux_buffer *)handle)->family == buffer->family)
            ((clmux_buffer *)handle)->is_named = true;
    pthread_mutex_unlock(&client->lock);
}

clmux_status clmux_buffer_publish(clmux_connection *connection, clmux_buffer *buffer,
                                  const char *name, uint64_t flags)
{
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    if (!name)
        return connection_refuse_null(connection, "name");
    if (flags & ~(uint64_t)(CLMUX_READONLY | CLMUX_PERSIST | CLMUX_DURABLE))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "flags is %" PRIu64
                               ", but only CLMUX_READONLY, CLMUX_PERSIST and CLMUX_DURABLE apply",
                               flags);
    MapWriter map = buffer_begin(connection, buffer, "buffer.publish");
    write_name(&map, name);
    writer_bool(map_key(&map, "readonly"), flags & CLMUX_READONLY);
    writer_bool(map_key(&map, "persist"), flags & CLMUX_PERSIST);
    /* An older daemon refuses the key. */
    if (flags & CLMUX_DURABLE)
        writer_bool(map_key(&map, "durable"), true);
    if (!(status = rpc_call(connection, NULL)))
        mark_family_named(buffer);
    return status;
}

clmux_status clmux_buffer_save(clmux_connection *connection, clmux_buffer *buffer, const char *name)
{
    clmux_status status = buffer ? span_enter(connection, (Span){.buffer = buffer}, "buffer")
                                 : connection_enter(connection);
    if (status)
        return status;
    if (!buffer && !name)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "buffer and name are both NULL");
    MapWriter map = buffer ? buffer_begin(connection, buffer, "buffer.save")
                           : map_begin(rpc_begin(connection, "buffer.save"));
    if (name)
        write_name(&map, name);
    if (!(status = rpc_call(connection, NULL)) && buffer)
        mark_family_named(buffer);
    return status;
}

static clmux_status send_open(clmux_buffer *buffer, const char *name)
{
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), buffer->handle.id);
    write_name(&map, name);
    const Value *answer = NULL;
    clmux_status status =
        staging_call_written(buffer->handle.connection, "buffer.open", &arguments, &answer);
    if (status)
        return status;
    buffer->is_named = true;
    buffer_note_version(buffer, answer);
    return buffer_adopt_layout(buffer, answer);
}

clmux_status clmux_buffer_open(clmux_connection *connection, const char *name,
                               clmux_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!name || !buffer)
        return connection_refuse_null(connection, name ? "buffer" : "name");
    clmux_buffer *made = buffer_new(connection, &(clmux_buffer){0});
    return made ? buffer_hand_over(made, send_open(made, name), buffer) : CLMUX_OUT_OF_MEMORY;
}

static clmux_status list_names(clmux_connection *connection, bool scratch, clmux_value **list)
{
    if (list)
        *list = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!list)
        return connection_refuse_null(connection, "list");
    MapWriter map = map_begin(rpc_begin(connection, "buffer.list"));
    writer_bool(map_key(&map, "scratch"), scratch);
    const Value *answer;
    status = rpc_call(connection, &answer);
    return status ? status : connection_hand_over(connection, answer, list);
}

clmux_status clmux_buffer_list(clmux_connection *connection, clmux_value **list)
{
    return list_names(connection, false, list);
}

clmux_status clmux_scratch_list(clmux_connection *connection, clmux_value **list)
{
    return list_names(connection, true, list);
}

static clmux_status unlink_name(clmux_connection *connection, bool scratch, const char *name)
{
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!name)
        return connection_refuse_null(connection, "name");
    MapWriter map = map_begin(rpc_begin(connection, "buffer.unlink"));
    write_name(&map, name);
    writer_bool(map_key(&map, "scratch"), scratch);
    return rpc_call(connection, NULL);
}

clmux_status clmux_buffer_unlink(clmux_connection *connection, const char *name)
{
    return unlink_name(connection, false, name);
}

clmux_status clmux_scratch_unlink(clmux_connection *connection, const char *name)
{
    return unlink_name(connection, true, name);
}

uint64_t clmux_buffer_version(const clmux_buffer *buffer)
{
    return buffer ? buffer->version : 0;
}

clmux_status clmux_buffer_wait(clmux_connection *connection, clmux_buffer *buffer, uint64_t version,
                               double seconds)
{
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    MapWriter map = buffer_begin(connection, buffer, "buffer.wait");
    writer_u64(map_key(&map, "version"), version);
    const Value *answer;
    if (!(status = rpc_call_with_timeout(connection, &map, seconds, &answer)))
        buffer_note_version(buffer, answer);
    return status;
}
