#include "daemon/core/commands/mapping.h"

static Step bring_to_host(Work *work, Storage *storage, bool keep_contents, bool writes)
{
    Task *task = &work->task;
    Queue *queue = work->queue;
    bool moves = keep_contents && (!storage->host_is_current || storage->needs_coherence);
    TRY(storage_follow(storage, queue, task, writes || moves));
    if (moves) {
        TRY(storage_hold(storage, queue, task, true));
        TRY(storage_update_host(storage, queue, task));
    }
    return STEP_DONE;
}

/* Where device and host share memory, the pool's block gives way to one that wraps the host copy,
 * and nothing is ever copied again. A pool block cannot be shown to a client, who could keep it. */
static void retire_separate_block(Storage *storage)
{
    if (storage->storages->runtime->info->unified_memory && storage->block && !storage->block->host)
        block_give_back(storage_detach_block(storage), (Charge){0});
}

static Step prepare(Work *work, Storage *storage, bool writes)
{
    TRY(access_check(work, storage, writes));
    TRY(queue_ready(work->queue, &work->task));
    return storage_obtain_host(storage, &work->task, true);
}

Step mapping_begin(Work *work, Buffer *buffer, AccessMode mode, int *fd)
{
    Storage *storage = buffer->storage;
    bool writes = mode & ACCESS_REPLACE;
    if (buffer->map_state != MAPPED_NOT)
        return work_fail(work, ERROR_BUSY, "this id is already mapped; send buffer.unmap first");
    TRY(prepare(work, storage, writes));
    TRY(bring_to_host(work, storage, mode != ACCESS_REPLACE || !buffer_is_whole(buffer), writes));
    *fd = host_memory_share(storage->host, writes, &work->task.error);
    REQUIRE(*fd >= 0);

    if (writes)
        storage_note_host_write(storage);
    retire_separate_block(storage);
    buffer->map_state = writes ? MAPPED_FOR_WRITING : MAPPED_FOR_READING;
    ++*(writes ? &storage->write_maps : &storage->read_maps);
    return STEP_DONE;
}

void mapping_end(Buffer *buffer)
{
    if (buffer->map_state == MAPPED_FOR_WRITING)
        storage_advance_version(buffer->storage);
    buffer_end_mapping(buffer);
}

Step mapping_prefetch(Work *work, Buffer *buffer)
{
    TRY(prepare(work, buffer->storage, false));
    TRY(bring_to_host(work, buffer->storage, true, false));
    retire_separate_block(buffer->storage);
    return STEP_DONE;
}
