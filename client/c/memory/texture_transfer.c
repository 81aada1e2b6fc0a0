/* Moves boxes of texels to and from arrays, buffers and shared memory. */
#include <inttypes.h>

#include "client/c/connection/mapping.h"
#include "client/c/connection/staging.h"
#include "client/c/memory/texture.h"
#include "client/c/memory/transfer.h"
#include "proto/checked.h"

/* A box that lies inside its texture, and the queue that moves it. */
typedef struct {
    clmux_connection *connection;
    const clmux_texture *texture;
    clmux_box box;
    uint64_t bytes;
} Patch;

static clmux_status enter(clmux_connection *connection, const clmux_texture *texture,
                          const clmux_box *box, Patch *patch)
{
    clmux_status status = texture_enter(connection, texture);
    if (status)
        return status;
    const clmux_texture_spec *spec = &texture->spec;
    *patch = (Patch){.connection = connection,
                     .texture = texture,
                     .bytes = spec->channels * clmux_dtype_size(spec->dtype)};
    for (size_t axis = 0; axis < spec->rank; axis++) {
        uint64_t offset = box ? box->offset[axis] : 0;
        uint64_t extent = box ? box->shape[axis] : spec->shape[axis];
        if (!range_fits(offset, extent, spec->shape[axis]))
            return connection_fail(connection, CLMUX_OUT_OF_RANGE,
                                   "on axis %zu, offset %" PRIu64 " and shape %" PRIu64
                                   " pass the edge of the texture, which has %" PRIu64 " texels",
                                   axis, offset, extent, spec->shape[axis]);
        patch->box.offset[axis] = offset;
        patch->box.shape[axis] = extent;
        patch->bytes *= extent;
    }
    return CLMUX_OK;
}

static MapWriter begin(const Patch *patch, bool writes)
{
    const clmux_texture *texture = patch->texture;
    Shape offset = {.rank = (uint32_t)texture->spec.rank}, shape = offset;
    memcpy(offset.extents, patch->box.offset, sizeof patch->box.offset);
    memcpy(shape.extents, patch->box.shape, sizeof patch->box.shape);
    MapWriter map =
        map_begin(rpc_begin(patch->connection, writes ? "texture.write" : "texture.read"));
    writer_u64(map_key(&map, "id"), texture->handle.id);
    shape_write(&offset, map_key(&map, "offset"));
    shape_write(&shape, map_key(&map, "shape"));
    return map;
}

/* The largest box of at most `capacity` bytes, or one texel, that continues a patch's array at the
 * byte `start`, where the previous one ended. */
static Patch next_piece(const Patch *patch, uint64_t start, uint64_t capacity)
{
    size_t rank = patch->texture->spec.rank;
    Patch piece = *patch;
    uint64_t stride = patch->bytes;
    for (size_t axis = 0; axis < rank; axis++) {
        stride /= patch->box.shape[axis];
        uint64_t index = start / stride % patch->box.shape[axis];
        uint64_t steps = min_u64(capacity / stride, patch->box.shape[axis] - index);
        piece.box.offset[axis] += index;
        piece.box.shape[axis] = max_u64(steps, 1);
        piece.bytes = piece.box.shape[axis] * stride;
        if (steps)
            break;
    }
    return piece;
}

static clmux_status move_shm(const Patch *patch, bool waits, bool writes, const clmux_shm *shm,
                             uint64_t shm_offset)
{
    MapWriter map = begin(patch, writes);
    writer_u64(map_key(&map, "shm"), shm->handle.id);
    writer_u64(map_key(&map, "shm_offset"), shm_offset);
    return waits ? rpc_call(patch->connection, NULL) : rpc_queue(patch->connection);
}

static clmux_status move_staged(const Patch *piece, char *array, bool writes, clmux_shm *staging)
{
    if (writes)
        memcpy(staging->data, array, piece->bytes);
    clmux_status status = move_shm(piece, true, writes, staging, 0);
    if (!status && !writes)
        memcpy(array, staging->data, piece->bytes);
    return status;
}

static clmux_status move_inline(const Patch *piece, char *array, bool writes)
{
    clmux_connection *connection = piece->connection;
    begin(piece, writes);
    if (writes)
        return rpc_queue_with_data(connection, (Text){array, piece->bytes});
    const Value *answer;
    clmux_status status = rpc_call(connection, &answer);
    return status ? status : transfer_take_data(connection, answer, array, piece->bytes);
}

static clmux_status move_array(clmux_connection *connection, const clmux_texture *texture,
                               const clmux_box *box, char *array, bool writes)
{
    Patch patch;
    clmux_status status = enter(connection, texture, box, &patch);
    if (status)
        return status;
    if (patch.bytes == 0)
        return writes ? CLMUX_OK : rpc_sync(connection);
    if (!array)
        return connection_refuse_null(connection, "data");

    clmux_shm *staging = NULL;
    if (!transfer_is_small(connection, patch.bytes))
        status = staging_take(connection, patch.bytes, &staging);
    uint64_t capacity = staging ? staging->handle.bytes : transfer_inline_chunk_bytes(connection);
    for (uint64_t start = 0; !status && start < patch.bytes;) {
        Patch piece = next_piece(&patch, start, capacity);
        status = staging ? move_staged(&piece, array + start, writes, staging)
                         : move_inline(&piece, array + start, writes);
        start += piece.bytes;
    }
    staging_put_back(staging);
    return status;
}

clmux_status clmux_texture_write(clmux_connection *connection, clmux_texture *texture,
                                 const clmux_box *box, const void *data)
{
    return move_array(connection, texture, box, (char *)data, true);
}

clmux_status clmux_texture_read(clmux_connection *connection, clmux_texture *texture,
                                const clmux_box *box, void *data)
{
    return move_array(connection, texture, box, data, false);
}

static clmux_status move_buffer(clmux_connection *connection, const clmux_texture *texture,
                                const clmux_box *box, const clmux_buffer *buffer, bool writes)
{
    Patch patch;
    clmux_status status = enter(connection, texture, box, &patch);
    if (status || (status = handle_check(connection, buffer, HANDLE_BUFFER, "buffer")))
        return status;
    MapWriter map = begin(&patch, writes);
    writer_u64(map_key(&map, "buffer"), buffer->handle.id);
    return rpc_queue(connection);
}

clmux_status clmux_texture_write_buffer(clmux_connection *connection, clmux_texture *texture,
                                        const clmux_box *box, clmux_buffer *buffer)
{
    return move_buffer(connection, texture, box, buffer, true);
}

clmux_status clmux_texture_read_buffer(clmux_connection *connection, clmux_texture *texture,
                                       const clmux_box *box, clmux_buffer *buffer)
{
    return move_buffer(connection, texture, box, buffer, false);
}

static clmux_status move_own_shm(clmux_connection *connection, const clmux_texture *texture,
                                 const clmux_box *box, const clmux_shm *shm, size_t shm_offset,
                                 bool writes)
{
    Patch patch;
    clmux_status status = enter(connection, texture, box, &patch);
    if (status || (status = mapping_check_range(connection, shm, shm_offset, patch.bytes)))
        return status;
    return move_shm(&patch, !writes, writes, shm, shm_offset);
}

clmux_status clmux_texture_write_shm(clmux_connection *connection, clmux_texture *texture,
                                     const clmux_box *box, clmux_shm *shm, size_t shm_offset)
{
    return move_own_shm(connection, texture, box, shm, shm_offset, true);
}

clmux_status clmux_texture_read_shm(clmux_connection *connection, clmux_texture *texture,
                                    const clmux_box *box, clmux_shm *shm, size_t shm_offset)
{
    return move_own_shm(connection, texture, box, shm, shm_offset, false);
}
