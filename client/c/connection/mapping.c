#include "client/c/connection/mapping.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/checked.h"

static void unmap(Handle *handle)
{
    clmux_shm *shm = (clmux_shm *)handle;
    /* In a child, something else may lie where the parent has its staging memory. */
    bool left_behind =
        shm->use == MAPPING_FOR_STAGING && connection_is_inherited(handle->connection);
    if (shm->data && !left_behind)
        munmap(shm->data, handle->bytes);
}

clmux_shm *mapping_new(clmux_connection *connection, uint64_t bytes)
{
    clmux_shm *shm = handle_new(connection, HANDLE_SHM, sizeof *shm, bytes);
    if (shm)
        shm->handle.deinit = unmap;
    return shm;
}

void mapping_write_arguments(const clmux_shm *shm, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "id"), shm->handle.id);
    writer_u64(map_key(&map, "bytes"), shm->handle.bytes);
}

clmux_status mapping_attach(clmux_shm *shm, MappingUse use, Failure *failure)
{
    int descriptor = stream_take_descriptor(&shm->handle.connection->stream);
    if (descriptor < 0)
        return failure_set(failure, CLMUX_SYSTEM_ERROR,
                           "the shared memory's descriptor did not arrive; this process may have "
                           "reached its limit on open files");
    size_t bytes = shm->handle.bytes;
    int flags = MAP_SHARED | (use == MAPPING_FOR_STAGING ? MAP_POPULATE : 0);
    void *data = bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0) : NULL;
    int number = errno;
    close(descriptor);
    if (data == MAP_FAILED)
        return failure_set(failure, CLMUX_SYSTEM_ERROR, "cannot map %s of shared memory: %s",
                           text_bytes(bytes).chars, errno_describe(number).chars);
    if (use == MAPPING_FOR_STAGING)
        madvise(data, bytes, MADV_DONTFORK);
    shm->data = data;
    shm->use = use;
    return CLMUX_OK;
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
