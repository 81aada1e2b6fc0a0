#include "client/c/connection/mapping.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "proto/checked.h"

static void unmap(Handle *handle)
{
    clmux_shm *shm = (clmux_shm *)handle;
    /* In a child, something else may lie where the parent has its staging memory. */
    bool left_behind = shm->use == MAPPING_FOR_STAGING && client_is_inherited(handle->client);
    if (shm->data && !left_behind)
        munmap(shm->data, handle->bytes);
}

clmux_shm *mapping_new(clmux_connection *connection, uint64_t bytes, MappingUse use)
{
    clmux_shm *shm = handle_new(connection, HANDLE_SHM, sizeof *shm, bytes);
    if (shm) {
        shm->handle.deinit = unmap;
        shm->use = use;
    }
    return shm;
}

void mapping_write_arguments(const clmux_shm *shm, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "id"), shm->handle.id);
    writer_u64(map_key(&map, "bytes"), shm->handle.bytes);
}

clmux_status mapping_attach(clmux_shm *shm, Failure *failure)
{
    return shared_memory_map(&shm->handle.connection->request, shm->handle.bytes, shm->use,
                             &shm->data, failure);
}

clmux_status mapping_check_range(clmux_connection *connection, const clmux_shm *shm,
                                 size_t shm_offset, uint64_t bytes)
{
    clmux_status status = handle_check(connection, shm, HANDLE_SHM, "shm");
    if (status)
        return status;
    if (!range_fits(shm_offset, bytes, shm->handle.bytes))
        return connection_fail(connection, CLMUX_OUT_OF_RANGE,
                               "%" PRIu64 " bytes at shm_offset %zu pass the end of shm, which has "
                               "%" PRIu64,
                               bytes, shm_offset, shm->handle.bytes);
    return CLMUX_OK;
}
