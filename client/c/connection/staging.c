#include "client/c/connection/staging.h"

#include "client/c/connection/mapping.h"
#include "client/c/connection/rpc.h"
#include "proto/checked.h"

#define UNLIMITED ((UINT64_C(1) << 53) - 1)
/* With no threads to share the copying, what counts is that a slot stays in the cache. */
#define ONE_COPIER_BYTES_MAX MIB(8)

clmux_status staging_drop(clmux_connection *connection)
{
    if (connection->staging)
        handle_free(&connection->staging->handle);
    connection->staging = NULL;
    return clmux_connection_status(connection);
}

clmux_status staging_give_way(clmux_connection *connection)
{
    bool fits = connection->handles.bytes <= connection->limits.client_memory &&
                connection->handles.count <= connection->limits.objects;
    return fits ? CLMUX_OK : staging_drop(connection);
}

bool staging_may_be_in_the_way(const clmux_connection *connection)
{
    const Limits *limits = &connection->limits;
    return connection->staging && min_u64(limits->client_memory, limits->user_memory) < UNLIMITED;
}

/* New pages cost more than the copy through them, so a transfer gets about half its own size. */
static uint64_t size_for(const clmux_connection *connection, uint64_t transfer_bytes, uint64_t held)
{
    uint64_t limit = connection->limits.client_memory;
    uint64_t room = limit - min_u64(limit, connection->handles.bytes - held);
    uint64_t size = connection->stream.has_few_cores ? ONE_COPIER_BYTES_MAX : STAGING_BYTES_MAX;
    while (size > STAGING_BYTES_MIN && (size >= transfer_bytes || size > room))
        size /= 2;
    return size <= room ? size : 0;
}

static uint64_t held_bytes(const clmux_connection *connection)
{
    return connection->staging ? connection->staging->handle.bytes : 0;
}

/* If only the new memory could not be had, that is no failure, and `refusal` gives the reason. */
static clmux_status replace(clmux_connection *connection, uint64_t size, Failure *refusal)
{
    clmux_status status = staging_drop(connection);
    if (status)
        return status;
    clmux_shm *shm = mapping_new(connection, size);
    if (!shm)
        return CLMUX_OUT_OF_MEMORY;

    mapping_write_arguments(shm, rpc_begin(connection, RPC_REQUEST, "shm.create"));
    status = rpc_attempt(connection, NULL, refusal);
    if (status)
        handle_mark_absent(&shm->handle);
    else
        status = mapping_attach(shm, MAPPING_FOR_STAGING, refusal);
    if (status)
        handle_free(&shm->handle);
    else
        connection->staging = shm;
    return refusal->status ? clmux_connection_status(connection) : status;
}

clmux_status staging_prepare(clmux_connection *connection, uint64_t transfer_bytes)
{
    uint64_t size = size_for(connection, transfer_bytes, held_bytes(connection));
    if (size <= held_bytes(connection) || connection->flags & CLMUX_NO_STAGING)
        return CLMUX_OK;
    Failure refusal = {0};
    clmux_status status = replace(connection, size, &refusal);
    failure_deinit(&refusal);
    return status;
}

clmux_status staging_prepare_whole(clmux_connection *connection, uint64_t bytes, Failure *refusal)
{
    if (connection->flags & CLMUX_NO_STAGING)
        failure_format(refusal, CLMUX_TOO_LARGE, "CLMUX_NO_STAGING is set");
    else if (held_bytes(connection) < bytes)
        return replace(connection, round_up(bytes, STAGING_BYTES_MIN), refusal);
    return CLMUX_OK;
}

clmux_status staging_call(clmux_connection *connection, const char *method, Text arguments,
                          const Value **answer)
{
    for (;;) {
        Failure refusal = {0};
        writer_raw(rpc_begin(connection, RPC_REQUEST, method), arguments.chars, arguments.length);
        clmux_status status = rpc_attempt(connection, answer, &refusal);
        if (!refusal.status)
            return status;
        if (!connection->staging ||
            (status != CLMUX_QUOTA_EXCEEDED && status != CLMUX_OUT_OF_MEMORY))
            return failure_move(&connection->failure, &refusal);
        failure_deinit(&refusal);
        if ((status = staging_drop(connection)))
            return status;
    }
}

clmux_status staging_call_written(clmux_connection *connection, const char *method,
                                  Writer *arguments, const Value **answer)
{
    Text map = {arguments->bytes, arguments->length};
    clmux_status status = arguments->failed ? connection_no_memory(connection)
                                            : staging_call(connection, method, map, answer);
    writer_deinit(arguments);
    return status;
}
