/* Shared memory that the caller manages. */
#include "client/c/connection/mapping.h"
#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"
#include "client/c/memory/transfer.h"

clmux_status clmux_shm_create(clmux_connection *connection, size_t bytes, clmux_shm **shm)
{
    if (shm)
        *shm = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!shm)
        return connection_refuse_null(connection, "shm");
    clmux_shm *made = mapping_new(connection, bytes, MAPPING_FOR_CALLER);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;

    Writer arguments = {0};
    mapping_write_arguments(made, &arguments);
    status = staging_call_written(connection, "shm.create", &arguments, NULL);
    if (status)
        handle_mark_absent(&made->handle);
    else
        status = mapping_attach(made, &connection->failure);
    if (status)
        handle_free(&made->handle);
    else
        *shm = made;
    return status;
}

void clmux_shm_free(clmux_shm *shm)
{
    handle_free((Handle *)shm);
}

void *clmux_shm_data(const clmux_shm *shm)
{
    return shm ? shm->data : NULL;
}

size_t clmux_shm_size(const clmux_shm *shm)
{
    return shm ? shm->handle.bytes : 0;
}

uint32_t clmux_shm_id(const clmux_shm *shm)
{
    return shm ? shm->handle.id : 0;
}

static clmux_status enter(clmux_connection *connection, Span span, const clmux_shm *shm,
                          size_t shm_offset)
{
    clmux_status status = span_enter(connection, span, "buffer");
    return status ? status : mapping_check_range(connection, shm, shm_offset, span_bytes(span));
}

clmux_status clmux_buffer_write_shm(clmux_connection *connection, clmux_buffer *buffer,
                                    uint64_t offset, uint64_t count, clmux_shm *shm,
                                    size_t shm_offset)
{
    Span span = {buffer, offset, count};
    clmux_status status = enter(connection, span, shm, shm_offset);
    if (status)
        return status;
    transfer_begin_shm(connection, span, "buffer.write", shm, shm_offset);
    return rpc_queue(connection);
}

clmux_status clmux_buffer_read_shm(clmux_connection *connection, clmux_buffer *buffer,
                                   uint64_t offset, uint64_t count, clmux_shm *shm,
                                   size_t shm_offset)
{
    Span span = {buffer, offset, count};
    clmux_status status = enter(connection, span, shm, shm_offset);
    if (status)
        return status;
    transfer_begin_shm(connection, span, "buffer.read", shm, shm_offset);
    const Value *answer;
    if (!(status = rpc_call(connection, &answer)))
        buffer_note_version(buffer, answer);
    return status;
}
