/* Where a buffer's contents lie: buffer.info, buffer.map, buffer.unmap and buffer.prefetch. */
#include "daemon/core/commands/mapping.h"
#include "daemon/core/commands/transfer.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"

static const char *location_of(const Storage *storage)
{
    bool on_device = storage->block && (storage->device_is_current || storage->is_zero);
    if (storage->size == 0)
        return "none";
    if (storage->block && storage->block->host)
        return "shared";
    if (storage->host_is_current)
        return on_device ? "both" : "host";
    return on_device ? "device" : "none";
}

#define INFO_ARGUMENTS(X) X(id, BUFFER, REQUIRED)

METHOD(buffer_info, "buffer.info", INFO_ARGUMENTS, 0)
{
    const Buffer *buffer = args->id.object;
    const Storage *storage = buffer->storage;
    MapWriter map = buffer_describe(call, args->id.number, buffer);
    writer_string(map_key(&map, "location"), location_of(storage));
    writer_u64(map_key(&map, "block_bytes"), storage->block ? storage->block->size : 0);
    writer_u64(map_key(&map, "uploaded_bytes"), storage->uploaded_bytes);
    writer_u64(map_key(&map, "downloaded_bytes"), storage->downloaded_bytes);
    writer_bool(map_key(&map, "mapped"), storage->read_maps || storage->write_maps);
    writer_bool(map_key(&map, "readonly"), storage->is_readonly);
    writer_bool(map_key(&map, "view"), !buffer_is_whole(buffer));
    writer_u64(map_key(&map, "version"), storage->version);
    return STEP_DONE;
}

#define MAP_ARGUMENTS(X) X(id, WRITTEN_BUFFER, REQUIRED) X(access, TEXT, OPTIONAL)

METHOD(buffer_map, "buffer.map", MAP_ARGUMENTS, METHOD_SENDS_FD)
{
    static const char *const names[] = {"readwrite", "read", "write", NULL};
    static const AccessMode modes[] = {ACCESS_UPDATE, ACCESS_READ, ACCESS_REPLACE};
    Buffer *buffer = args->id.object;
    unsigned access;
    TRY(arg_choice(call, "access", &args->access, names, &access));
    TRY(mapping_begin(call->work, buffer, modes[access], &call->fd));

    MapWriter map = buffer_describe(call, args->id.number, buffer);
    writer_u64(map_key(&map, "fds"), 1);
    writer_u64(map_key(&map, "offset_bytes"), buffer->layout.offset);
    writer_u64(map_key(&map, "memory"), buffer->storage->host->serial);
    writer_bool(map_key(&map, "readonly"), buffer->storage->is_readonly);
    writer_u64(map_key(&map, "version"), buffer->storage->version);
    return STEP_DONE;
}

#define UNMAP_ARGUMENTS(X) X(id, WRITTEN_BUFFER, REQUIRED)

METHOD(buffer_unmap, "buffer.unmap", UNMAP_ARGUMENTS, 0)
{
    Buffer *buffer = args->id.object;
    if (buffer->map_state == MAPPED_NOT)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "this id is not mapped");
    mapping_end(buffer);
    return STEP_DONE;
}

#define PREFETCH_ARGUMENTS(X) X(id, BUFFER, REQUIRED) X(to, TEXT, OPTIONAL)

METHOD(buffer_prefetch, "buffer.prefetch", PREFETCH_ARGUMENTS, 0)
{
    static const char *const sides[] = {"device", "host", NULL};
    unsigned to_host;
    TRY(arg_choice(call, "to", &args->to, sides, &to_host));
    return to_host ? mapping_prefetch(call->work, args->id.object)
                   : transfer_to_device(call->work, args->id.object, true);
}
