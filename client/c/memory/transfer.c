#include "client/c/memory/transfer.h"

#include "client/c/connection/mapping.h"
#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"
#include "client/c/transport/copier.h"
#include "proto/checked.h"

/* Small enough to stay in the cache between the socket and the caller's array. */
#define INLINE_CHUNK_BYTES MIB(1)
#define INLINE_READS_AHEAD 3

uint64_t transfer_inline_chunk_bytes(const clmux_connection *connection)
{
    uint64_t bytes = min_u64(INLINE_CHUNK_BYTES, connection_limits(connection)->inline_bytes);
    return max_u64(bytes / DTYPE_SIZE_MAX, 1) * DTYPE_SIZE_MAX;
}

bool transfer_is_small(const clmux_connection *connection, uint64_t bytes)
{
    return bytes <= min_u64(INLINE_BYTES_MAX, transfer_inline_chunk_bytes(connection));
}

static clmux_status write_inline(clmux_connection *connection, Span span, const char *data,
                                 uint64_t chunk)
{
    clmux_status status = CLMUX_OK;
    for (uint64_t start = 0; !status && start < span_bytes(span); start += chunk) {
        Span part = span_part(span, start, chunk);
        span_begin(connection, part, "buffer.write");
        status = rpc_queue_with_data(connection, (Text){data + start, span_bytes(part)});
    }
    return status;
}

static void begin_read(clmux_connection *connection, Span part)
{
    MapWriter map = span_begin(connection, part, "buffer.read");
    writer_u64(map_key(&map, "count"), part.count);
}

clmux_status transfer_take_data(clmux_connection *connection, const Value *answer, char *array,
                                uint64_t bytes)
{
    const Value *found = value_find(answer, "data");
    Text data;
    if (!found || !value_get_text(found, &data) || data.length != bytes)
        return rpc_reject_answer(connection);
    if (bytes)
        memcpy(array, data.chars, bytes);
    return CLMUX_OK;
}

static clmux_status take_part(clmux_connection *connection, Span part, const Value *answer,
                              char *data)
{
    buffer_note_version(part.buffer, answer);
    return transfer_take_data(connection, answer, data, span_bytes(part));
}

/* Asks for a few chunks ahead, so that the daemon is never idle while this process copies. */
static clmux_status read_in_chunks(clmux_connection *connection, Span span, char *data,
                                   uint64_t chunk)
{
    Channel *channel = connection_channel(connection);
    Request requests[INLINE_READS_AHEAD] = {0};
    Failure error = {0};
    clmux_status status = CLMUX_OK;
    uint64_t chunks = round_up(span_bytes(span), chunk) / chunk;
    /* After a failure nothing more is asked, but what has been asked is still waited for. */
    for (uint64_t asked = 0, taken = 0; taken < (status ? asked : chunks);) {
        if (!status && asked < min_u64(chunks, taken + INLINE_READS_AHEAD)) {
            begin_read(connection, span_part(span, asked * chunk, chunk));
            status = rpc_send(connection, &requests[asked % INLINE_READS_AHEAD]);
            asked += status == CLMUX_OK;
            continue;
        }
        Request *request = &requests[taken % INLINE_READS_AHEAD];
        uint64_t start = taken++ * chunk;
        channel_wait(channel, request);
        if (!status && !(status = request_explain(channel, request, &error)))
            status =
                take_part(connection, span_part(span, start, chunk), request->result, data + start);
        request_release(channel, request);
    }
    return status && !error.status ? status : rpc_conclude(connection, &error);
}

/* An empty span makes a request too, since a read always waits for what came before it. */
static clmux_status read_inline(clmux_connection *connection, Span span, char *data, uint64_t chunk)
{
    if (span_bytes(span) > chunk)
        return read_in_chunks(connection, span, data, chunk);
    const Value *answer;
    begin_read(connection, span);
    clmux_status status = rpc_call(connection, &answer);
    return status ? status : take_part(connection, span, answer, data);
}

void transfer_begin_shm(clmux_connection *connection, Span span, const char *method,
                        const clmux_shm *shm, uint64_t shm_offset)
{
    MapWriter map = span_begin(connection, span, method);
    writer_u64(map_key(&map, "count"), span.count);
    writer_u64(map_key(&map, "shm"), shm->handle.id);
    writer_u64(map_key(&map, "shm_offset"), shm_offset);
}

/* The caller's side of a transfer. */
typedef struct {
    char *array;
    bool writes; /* to the buffer */
} Host;

static clmux_status move_staged(clmux_connection *connection, Span span, Host host,
                                const clmux_shm *staging)
{
    StagingArea area = {staging->handle.id, staging->data, staging->handle.bytes};
    Transfer transfer = {.queue = connection->handle.id,
                         .buffer = span.buffer->handle.id,
                         .offset = span.offset,
                         .element_size = dtype_size(span.buffer->dtype),
                         .array = host.array,
                         .bytes = span_bytes(span),
                         .writes = host.writes};
    Failure error = {0};
    staged_move(connection_channel(connection), &area, &transfer, &error);
    return rpc_conclude(connection, &error);
}

static clmux_status move_inline(clmux_connection *connection, Span span, Host host, uint64_t chunk)
{
    return host.writes ? write_inline(connection, span, host.array, chunk)
                       : read_inline(connection, span, host.array, chunk);
}

static void copy_whole(Host host, const clmux_shm *staging, uint64_t bytes)
{
    Copier copier;
    copier_init(&copier, (CopyJob){host.array, staging->data, bytes, bytes, host.writes});
    copier_allow(&copier, 1);
    copier_finish(&copier, 0);
    copier_deinit(&copier);
}

static clmux_status move_whole_staged(clmux_connection *connection, Span span, Host host,
                                      const clmux_shm *staging)
{
    if (host.writes)
        copy_whole(host, staging, span_bytes(span));
    const Value *answer;
    transfer_begin_shm(connection, span, host.writes ? "buffer.write" : "buffer.read", staging, 0);
    clmux_status status = rpc_call(connection, &answer);
    if (status || host.writes)
        return status;
    buffer_note_version(span.buffer, answer);
    copy_whole(host, staging, span_bytes(span));
    return CLMUX_OK;
}

/* Another client's command could come between two chunks, so there is only one. */
static clmux_status move_whole(clmux_connection *connection, Span span, Host host)
{
    uint64_t bytes = span_bytes(span);
    Failure refusal = {0};
    clmux_shm *staging;
    clmux_status status = staging_take_whole(connection, bytes, &staging, &refusal);
    if (!status && staging) {
        status = move_whole_staged(connection, span, host, staging);
    } else if (!status && bytes <= connection_limits(connection)->inline_bytes) {
        status = move_inline(connection, span, host, bytes);
    } else if (!status) {
        status = connection_fail(
            connection, refusal.status,
            "a named buffer moves in one piece, but %s is too much for the socket, and "
            "staging memory is not to be had (map the buffer instead): %s",
            text_bytes(bytes).chars, refusal.message);
    }
    staging_put_back(staging);
    failure_deinit(&refusal);
    return status;
}

static clmux_status move(clmux_connection *connection, Span span, Host host)
{
    uint64_t bytes = span_bytes(span);
    if (span.buffer->is_named && !transfer_is_small(connection, bytes))
        return move_whole(connection, span, host);
    clmux_shm *staging = NULL;
    clmux_status status =
        bytes > INLINE_BYTES_MAX ? staging_take(connection, bytes, &staging) : CLMUX_OK;
    if (!status)
        status = staging
                     ? move_staged(connection, span, host, staging)
                     : move_inline(connection, span, host, transfer_inline_chunk_bytes(connection));
    staging_put_back(staging);
    return status;
}

clmux_status transfer_write(clmux_connection *connection, Span span, const void *data)
{
    return move(connection, span, (Host){(char *)data, true});
}

clmux_status transfer_read(clmux_connection *connection, Span span, void *data)
{
    return move(connection, span, (Host){data, false});
}
