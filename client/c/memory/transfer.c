#include "client/c/memory/transfer.h"

#include "client/c/connection/mapping.h"
#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"
#include "client/c/transport/copier.h"
#include "proto/checked.h"

/* About what a socket holds. Past it, a write would wait for the daemon by either route. */
#define SMALL_BYTES KIB(256)

/* Small enough to stay in the cache between the socket and the caller's array. */
#define INLINE_CHUNK_BYTES MIB(1)
#define INLINE_READS_AHEAD 3

/* Of the staging memory's slots, the device works on one half while this process copies in the
 * other. */
#define DEVICE_SLOTS (COPIER_SLOTS / 2)
#define SLOT_BYTES_MIN (STAGING_BYTES_MIN / COPIER_SLOTS)

uint64_t transfer_inline_chunk_bytes(const clmux_connection *connection)
{
    uint64_t bytes = min_u64(INLINE_CHUNK_BYTES, connection->limits.inline_bytes);
    return max_u64(bytes / DTYPE_SIZE_MAX, 1) * DTYPE_SIZE_MAX;
}

bool transfer_is_small(const clmux_connection *connection, uint64_t bytes)
{
    return bytes <= min_u64(SMALL_BYTES, transfer_inline_chunk_bytes(connection));
}

static clmux_status write_inline(clmux_connection *connection, Span span, const char *data,
                                 uint64_t chunk)
{
    clmux_status status = CLMUX_OK;
    for (uint64_t start = 0; !status && start < span_bytes(span); start += chunk) {
        Span part = span_part(span, start, chunk);
        MapWriter map = span_begin(part, RPC_NOTIFICATION, "buffer.write");
        map_key(&map, "data");
        status = rpc_queue_with_bin(connection, (Text){data + start, span_bytes(part)});
    }
    return status;
}

static clmux_status ask_inline(clmux_connection *connection, Span part)
{
    MapWriter map = span_begin(part, RPC_REQUEST, "buffer.read");
    writer_u64(map_key(&map, "count"), part.count);
    return rpc_queue(connection);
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

static clmux_status take_inline(clmux_connection *connection, Span part, char *data, uint64_t start)
{
    const Value *answer;
    clmux_status status = rpc_await(connection, &answer);
    if (status)
        return status;
    buffer_note_version(part.buffer, answer);
    return transfer_take_data(connection, answer, start ? data + start : data, span_bytes(part));
}

/* An empty span makes a request too, since a read always waits for what came before it. */
static clmux_status read_inline(clmux_connection *connection, Span span, char *data, uint64_t chunk)
{
    uint64_t end = max_u64(span_bytes(span), 1), asked = 0;
    clmux_status status = CLMUX_OK;
    for (uint64_t start = 0; !status && start < end; start += chunk) {
        for (; !status && asked < min_u64(end, start + INLINE_READS_AHEAD * chunk); asked += chunk)
            status = ask_inline(connection, span_part(span, asked, chunk));
        if (!status)
            status = take_inline(connection, span_part(span, start, chunk), data, start);
    }
    return status;
}

clmux_status transfer_queue_shm(Span span, RpcKind kind, const char *method, const clmux_shm *shm,
                                uint64_t shm_offset)
{
    MapWriter map = span_begin(span, kind, method);
    writer_u64(map_key(&map, "count"), span.count);
    writer_u64(map_key(&map, "shm"), shm->handle.id);
    writer_u64(map_key(&map, "shm_offset"), shm_offset);
    return rpc_queue(shm->handle.connection);
}

/* Each chunk is a request, whose answer hands its slot back. */
static clmux_status send_chunk(clmux_connection *connection, Span span, const CopyJob *job,
                               uint64_t index)
{
    clmux_status status =
        transfer_queue_shm(span_part(span, index * job->slot_bytes, job->slot_bytes), RPC_REQUEST,
                           job->into_ring ? "buffer.write" : "buffer.read", connection->staging,
                           index % COPIER_SLOTS * job->slot_bytes);
    return status ? status : rpc_flush(connection);
}

static clmux_status write_chunks(clmux_connection *connection, Span span, Copier *copier)
{
    uint64_t chunks = copier->chunks, answered = 0;
    clmux_status status = CLMUX_OK;
    copier_allow(copier, COPIER_SLOTS);
    for (uint64_t sent = 0; !status && answered < chunks;) {
        if (sent < min_u64(chunks, answered + DEVICE_SLOTS)) {
            copier_finish(copier, sent);
            status = send_chunk(connection, span, &copier->job, sent++);
        } else if (!(status = rpc_await(connection, NULL))) {
            copier_allow(copier, ++answered + COPIER_SLOTS);
        }
    }
    return status;
}

static clmux_status read_chunks(clmux_connection *connection, Span span, Copier *copier)
{
    uint64_t chunks = copier->chunks, sent = 0, answered = 0;
    /* With no helper to carry on meanwhile, each chunk is best copied as soon as it arrives. */
    uint64_t backlog = copier->helper_count ? COPIER_SLOTS - DEVICE_SLOTS : 1;
    clmux_status status = CLMUX_OK;
    for (uint64_t copied = 0; !status && copied < chunks;) {
        if (sent < min_u64(chunks, copied + COPIER_SLOTS)) {
            status = send_chunk(connection, span, &copier->job, sent++);
        } else if (answered >= min_u64(chunks, copied + backlog)) {
            copier_finish(copier, copied++);
        } else if (!(status = rpc_await(connection, NULL))) {
            copier_allow(copier, ++answered);
        }
    }
    return status;
}

static clmux_status move_staged(clmux_connection *connection, Span span, CopyJob job)
{
    job.ring = connection->staging->data;
    job.bytes = span_bytes(span);
    job.slot_bytes = min_u64(round_up(job.bytes / COPIER_SLOTS, SLOT_BYTES_MIN),
                             connection->staging->handle.bytes / COPIER_SLOTS);
    Copier copier;
    copier_init(&copier, job);
    clmux_status status = job.into_ring ? write_chunks(connection, span, &copier)
                                        : read_chunks(connection, span, &copier);
    copier_deinit(&copier);
    return status;
}

static clmux_status move_inline(clmux_connection *connection, Span span, CopyJob job,
                                uint64_t chunk)
{
    return job.into_ring ? write_inline(connection, span, job.array, chunk)
                         : read_inline(connection, span, job.array, chunk);
}

static void copy_whole(clmux_connection *connection, Span span, CopyJob job)
{
    job.ring = connection->staging->data;
    job.slot_bytes = job.bytes = span_bytes(span);
    Copier copier;
    copier_init(&copier, job);
    copier_allow(&copier, 1);
    copier_finish(&copier, 0);
    copier_deinit(&copier);
}

static clmux_status move_whole_staged(clmux_connection *connection, Span span, CopyJob job)
{
    if (job.into_ring)
        copy_whole(connection, span, job);
    const Value *answer;
    clmux_status status = transfer_queue_shm(
        span, RPC_REQUEST, job.into_ring ? "buffer.write" : "buffer.read", connection->staging, 0);
    if (status || (status = rpc_await(connection, &answer)) || job.into_ring)
        return status;
    buffer_note_version(span.buffer, answer);
    copy_whole(connection, span, job);
    return CLMUX_OK;
}

/* Another client's command could come between two chunks, so there is only one. */
static clmux_status move_whole(clmux_connection *connection, Span span, CopyJob job)
{
    uint64_t bytes = span_bytes(span);
    Failure refusal = {0};
    clmux_status status = staging_prepare_whole(connection, bytes, &refusal);
    if (!status && !refusal.status) {
        status = move_whole_staged(connection, span, job);
    } else if (!status && bytes <= connection->limits.inline_bytes) {
        status = move_inline(connection, span, job, bytes);
    } else if (!status) {
        status = failure_move(&connection->failure, &refusal);
        failure_format(&connection->failure, status,
                       "a named buffer moves in one piece, but %s is too much for the socket, and "
                       "staging memory is not to be had (map the buffer instead): %s",
                       text_bytes(bytes).chars, connection->failure.message);
    }
    failure_deinit(&refusal);
    return status;
}

static clmux_status move(Span span, CopyJob job)
{
    clmux_connection *connection = span.buffer->handle.connection;
    if (span.buffer->is_named && !transfer_is_small(connection, span_bytes(span)))
        return move_whole(connection, span, job);
    if (span_bytes(span) > SMALL_BYTES) {
        clmux_status status = staging_prepare(connection, span_bytes(span));
        if (status)
            return status;
        if (connection->staging)
            return move_staged(connection, span, job);
    }
    return move_inline(connection, span, job, transfer_inline_chunk_bytes(connection));
}

clmux_status transfer_write(Span span, const void *data)
{
    return move(span, (CopyJob){.array = (char *)data, .into_ring = true});
}

clmux_status transfer_read(Span span, void *data)
{
    return move(span, (CopyJob){.array = data});
}
