/* A buffer's host copy: mapping it, and moving contents ahead of their use. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"

static void close_window(Handle *handle)
{
    Window *window = &((clmux_buffer *)handle)->window;
    if (window->pages)
        munmap(window->pages, window->length);
    *window = (Window){0};
}

/* A new mmap takes a fault for every page, so the last one serves for as long as it can. But a
 * stray write to a buffer that has become read-only must fault, not reach its other readers. */
static bool can_serve_again(const Window *window, const Value *answer, uint64_t memory, bool writes)
{
    const Value *found = value_find(answer, "readonly");
    bool is_readonly;
    Error error;
    if (found && value_to_bool(found, &is_readonly, &error) && is_readonly && window->is_writable)
        return false;
    return window->pages && window->memory == memory && (window->is_writable || !writes);
}

static clmux_status open_window(clmux_connection *connection, clmux_buffer *buffer,
                                const Value *answer, bool writes, void **data)
{
    Window *window = &buffer->window;
    uint64_t offset, memory;
    if (!answer_number(answer, "offset_bytes", &offset) ||
        !answer_number(answer, "memory", &memory))
        return rpc_reject_answer(connection);
    if (buffer->count == 0)
        return CLMUX_OK;

    size_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE), length = lead + buffer_bytes(buffer);
    if (!can_serve_again(window, answer, memory, writes)) {
        close_window(&buffer->handle);
        int descriptor = request_take_descriptor(&connection->request);
        if (descriptor < 0)
            return connection_fail(connection, CLMUX_SYSTEM_ERROR,
                                   "the buffer's descriptor did not arrive; this process may have "
                                   "reached its limit on open files");
        void *pages = mmap(NULL, length, PROT_READ | (writes ? PROT_WRITE : 0), MAP_SHARED,
                           descriptor, (off_t)(offset - lead));
        int number = errno;
        close(descriptor);
        if (pages == MAP_FAILED)
            return connection_fail(connection, CLMUX_SYSTEM_ERROR, "cannot map %s: %s",
                                   text_bytes(length).chars, errno_describe(number).chars);
        *window = (Window){pages, length, memory, writes, false};
        buffer->handle.deinit = close_window;
    }
    *data = window->pages + lead;
    return CLMUX_OK;
}

/* A halted queue skips the request, which would leave every other client locked out. So it is sent
 * again once the queue has resumed, and the first error is what the caller gets. */
static clmux_status send_unmap(clmux_connection *connection, const clmux_buffer *buffer)
{
    Failure refusal = {0};
    buffer_begin(connection, buffer, "buffer.unmap");
    clmux_status status = rpc_attempt(connection, NULL, &refusal);
    if (refusal.status)
        return failure_move(&connection->failure, &refusal);
    if (status && clmux_connection_status(connection) == CLMUX_OK) {
        buffer_begin(connection, buffer, "buffer.unmap");
        if (rpc_attempt(connection, NULL, &refusal))
            failure_deinit(&refusal);
    }
    return status;
}

clmux_status clmux_buffer_map(clmux_connection *connection, clmux_buffer *buffer,
                              clmux_access access, void **data)
{
    static const char *const names[] = {
        [CLMUX_READ] = "read", [CLMUX_WRITE] = "write", [CLMUX_READ_WRITE] = "readwrite"};
    if (data)
        *data = NULL;
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    if (!data)
        return connection_refuse_null(connection, "data");
    if (access < CLMUX_READ || access > CLMUX_READ_WRITE)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "access is %d, but must be CLMUX_READ, CLMUX_WRITE or both",
                               (int)access);

    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), buffer->handle.id);
    writer_string(map_key(&map, "access"), names[access]);
    const Value *answer = NULL;
    if ((status = staging_call_written(connection, "buffer.map", &arguments, &answer)))
        return status;
    buffer_note_version(buffer, answer);
    status = open_window(connection, buffer, answer, access & CLMUX_WRITE, data);
    /* This closes the descriptor if the last mmap served again. */
    request_release(connection_channel(connection), &connection->request);
    buffer->window.is_lent = status == CLMUX_OK;
    if (status == CLMUX_SYSTEM_ERROR)
        send_unmap(connection, buffer);
    return status;
}

clmux_status clmux_buffer_unmap(clmux_connection *connection, clmux_buffer *buffer)
{
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    if (!buffer->window.is_lent)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "buffer is not mapped");
    buffer->window.is_lent = false;
    return send_unmap(connection, buffer);
}

clmux_status clmux_buffer_prefetch(clmux_connection *connection, clmux_buffer *buffer,
                                   clmux_side side)
{
    clmux_status status = span_enter(connection, (Span){.buffer = buffer}, "buffer");
    if (status)
        return status;
    if (side != CLMUX_TO_DEVICE && side != CLMUX_TO_HOST)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "side is %d, but must be CLMUX_TO_DEVICE or CLMUX_TO_HOST",
                               (int)side);
    MapWriter map = buffer_begin(connection, buffer, "buffer.prefetch");
    writer_string(map_key(&map, "to"), side == CLMUX_TO_HOST ? "host" : "device");
    status = rpc_queue(connection);
    return status ? status : rpc_flush(connection);
}
