#include "client/c/connection/handle.h"

#include <stdlib.h>

#include "client/c/connection/rpc.h"
#include "proto/checked.h"

static const char *const kind_names[] = {[HANDLE_BUFFER] = "a buffer",
                                         [HANDLE_SHM] = "shared memory",
                                         [HANDLE_PROGRAM] = "a program",
                                         [HANDLE_TEXTURE] = "a texture"};

/* 0 if memory ran out. */
static uint32_t take_id(HandleSet *set)
{
    if (set->spare_count)
        return set->spare_ids[--set->spare_count];
    if (set->last_id + 1 == WIRE_FIRST_DAEMON_ID)
        return 0;
    if (set->last_id == set->spare_capacity) {
        size_t capacity = max_u64(2 * set->spare_capacity, 64);
        uint32_t *ids = realloc(set->spare_ids, capacity * sizeof *ids);
        if (!ids)
            return 0;
        set->spare_ids = ids;
        set->spare_capacity = capacity;
    }
    return ++set->last_id;
}

void *handle_new(clmux_connection *connection, HandleKind kind, size_t size, uint64_t bytes)
{
    HandleSet *set = &connection->handles;
    Handle *handle = calloc(1, size);
    uint32_t id = handle ? take_id(set) : 0;
    if (!id) {
        free(handle);
        connection_no_memory(connection);
        return NULL;
    }
    *handle = (Handle){.connection = connection,
                       .older = set->newest,
                       .kind = kind,
                       .id = id,
                       .serial = ++set->last_serial,
                       .bytes = bytes};
    if (set->newest)
        set->newest->newer = handle;
    set->newest = handle;
    set->count++;
    set->bytes += bytes;
    return handle;
}

void handle_set_bytes(Handle *handle, uint64_t bytes)
{
    handle->connection->handles.bytes += bytes - handle->bytes;
    handle->bytes = bytes;
}

void handle_mark_absent(Handle *handle)
{
    if (handle->absent)
        return;
    handle->absent = true;
    handle->connection->handles.count--;
    handle->connection->handles.bytes -= handle->bytes;
}

static void destroy(Handle *handle)
{
    if (handle->deinit)
        handle->deinit(handle);
    free(handle);
}

/* False if the daemon may still hold the id. */
static bool send_free(const Handle *handle)
{
    clmux_connection *connection = handle->connection;
    if (clmux_connection_status(connection) != CLMUX_OK)
        return false;
    MapWriter map = map_begin(rpc_begin(connection, RPC_NOTIFICATION, "free"));
    writer_u64(map_key(&map, "id"), handle->id);
    if (rpc_queue(connection) != CLMUX_OK)
        return false;
    return handle->bytes < PROMPT_FREE_BYTES || rpc_flush(connection) == CLMUX_OK;
}

void handle_free(Handle *handle)
{
    if (!handle)
        return;
    HandleSet *set = &handle->connection->handles;
    if (handle->absent || send_free(handle))
        set->spare_ids[set->spare_count++] = handle->id;
    handle_mark_absent(handle);
    if (handle->older)
        handle->older->newer = handle->newer;
    *(handle->newer ? &handle->newer->older : &set->newest) = handle->older;
    destroy(handle);
}

void handle_set_deinit(HandleSet *set)
{
    for (Handle *handle = set->newest, *older; handle; handle = older) {
        older = handle->older;
        destroy(handle);
    }
    free(set->spare_ids);
    *set = (HandleSet){0};
}

clmux_status handle_check(clmux_connection *connection, const void *object, HandleKind kind,
                          const char *role)
{
    const Handle *handle = object;
    if (!handle)
        return connection_refuse_null(connection, role);
    if (handle->connection != connection)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "%s belongs to another connection", role);
    if (handle->kind != kind)
        return connection_fail(connection, CLMUX_TYPE_MISMATCH, "%s must be %s, not %s", role,
                               kind_names[kind], kind_names[handle->kind]);
    if (handle->absent)
        return connection_fail(connection, CLMUX_NOT_FOUND,
                               "%s was never created, because of an earlier error; free it and "
                               "create it again",
                               role);
    return CLMUX_OK;
}
