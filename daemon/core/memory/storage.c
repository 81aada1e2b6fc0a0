#include "daemon/core/memory/storage.h"

#include <stdlib.h>

#include "daemon/common/descriptors.h"
#include "proto/checked.h"

/* Smaller host copies can be numerous, and are not worth a descriptor each. */
#define SHAREABLE_FROM MIB(1)

const ObjectType host_copy_type = {.name = "host copy", .destroy = host_memory_destroy};

static void drop_host(Storage *storage)
{
    if (!storage->host)
        return;
    host_memory_disown(&storage->host->object);
    object_unref(storage->host);
    storage->host = NULL;
    storage->host_is_current = false;
    list_remove(&storage->hosted_link);
}

static void storage_destroy(Object *object)
{
    Storage *storage = (Storage *)object;
    if (storage->forget_names)
        storage->forget_names(storage);
    if (storage->block)
        block_give_back(storage_detach_block(storage), storage->charge);
    else
        charge_refund(&storage->charge);
    drop_host(storage);
    if (storage->uses != &storage->only_use)
        free(storage->uses);
    free(storage);
}

const ObjectType storage_type = {.name = "storage", .destroy = storage_destroy};

void storages_init(Storages *storages, Budget *host)
{
    *storages = (Storages){.runtime = host->runtime, .host_budget = host};
    list_init(&storages->resident);
    list_init(&storages->hosted);
}

Step storages_ensure_host_room(Storages *storages, Task *task, uint64_t size)
{
    Budget *budget = storages->host_budget;
    Step step = budget_ensure(budget, task, size, 0);
    if (step == STEP_FAILED && size <= budget->limit) {
        storages_drop_spare_host_copies(storages, size - budget_slack(budget));
        if (size <= budget_slack(budget) + budget->leaving)
            return task_wait(task, &budget->waiters);
    }
    return step;
}

Step storages_make_host_memory(Storages *storages, Task *task, const ObjectType *type,
                               uint64_t size, bool shareable, HostMemory **memory)
{
    TRY(storages_ensure_host_room(storages, task, size));
    *memory = host_memory_new(storages->host_budget, type, size, shareable, &task->error);
    REQUIRE(*memory);
    host_memory_take_budget(*memory);
    return STEP_DONE;
}

Storage *storage_new(Storages *storages, uint64_t size, Charge charge)
{
    Storage *storage = malloc(sizeof *storage);
    if (!storage) {
        charge_refund(&charge);
        return NULL;
    }
    *storage = (Storage){.storages = storages, .size = size, .charge = charge, .is_zero = true};
    object_init(&storage->object, &storage_type);
    storage->uses = &storage->only_use;
    storage->use_capacity = 1;
    list_init(&storage->version_waiters);
    list_init(&storage->names);
    list_init(&storage->resident_link);
    list_init(&storage->hosted_link);
    return storage;
}

bool storage_shares_host(const Storage *storage)
{
    if (storage->block)
        return storage->block->host;
    return storage->is_mappable && storage->host &&
           storage->storages->runtime->info->unified_memory;
}

bool storage_is_idle(const Storage *storage)
{
    for (uint32_t i = 0; i < storage->use_count; i++)
        if (!ticket_has_passed((Ticket){storage->uses[i].queue, storage->uses[i].accessed}))
            return false;
    return true;
}

Step storage_follow(Storage *storage, Queue *queue, Task *task, bool writes)
{
    for (uint32_t i = 0; i < storage->use_count; i++) {
        const Use *use = &storage->uses[i];
        if (use->queue != queue)
            TRY(queue_follow(queue, task,
                             (Ticket){use->queue, writes ? use->accessed : use->written}));
    }
    return STEP_DONE;
}

static Use *use_for(Storage *storage, Queue *queue)
{
    Use *spent = NULL;
    for (Use *use = storage->uses; use < storage->uses + storage->use_count; use++) {
        if (use->queue == queue)
            return use;
        if (ticket_has_passed((Ticket){use->queue, use->accessed}))
            spent = use;
    }
    if (!spent && storage->use_count == storage->use_capacity) {
        Use *uses = calloc(4 * (size_t)storage->use_capacity, sizeof *uses);
        if (!uses)
            return NULL;
        memcpy(uses, storage->uses, storage->use_count * sizeof *uses);
        if (storage->uses != &storage->only_use)
            free(storage->uses);
        storage->uses = uses;
        storage->use_capacity *= 4;
    }
    Use *use = spent ? spent : &storage->uses[storage->use_count++];
    *use = (Use){.queue = queue};
    return use;
}

Step storage_hold(Storage *storage, Queue *queue, Task *task, bool writes)
{
    if (storage->block)
        TRY(queue_hold(queue, task, storage->block));
    Use *use = use_for(storage, queue);
    if (!use)
        return task_out_of_memory(task);
    use->accessed = queue->newest;
    if (writes)
        use->written = queue->newest;
    if (writes && storage->block)
        storage->block->written = (Ticket){queue, queue->newest};
    return STEP_DONE;
}

void storage_touch(Storage *storage)
{
    storage->used_ns = storage->storages->runtime->now_ns;
    list_append(&storage->storages->resident, &storage->resident_link);
}

void storage_attach_block(Storage *storage, Block *block)
{
    storage->block = block;
    storage_touch(storage);
}

Block *storage_detach_block(Storage *storage)
{
    Block *block = storage->block;
    storage->block = NULL;
    storage->device_is_current = false;
    storage->needs_coherence = false;
    list_remove(&storage->resident_link);
    return block;
}

void storage_attach_host(Storage *storage, HostMemory *host, bool is_current)
{
    drop_host(storage);
    storage->host = host;
    storage->host_is_current = is_current;
    list_append(&storage->storages->hosted, &storage->hosted_link);
}

static Step replace_host(Storage *storage, Task *task, bool shareable)
{
    /* The contents are copied on this thread, so the device must have finished writing them. */
    for (uint32_t i = 0; storage->host_is_current && i < storage->use_count; i++)
        if (!ticket_has_passed((Ticket){storage->uses[i].queue, storage->uses[i].written}))
            return task_wait(task, &storage->uses[i].queue->waiters);

    HostMemory *host;
    TRY(storages_make_host_memory(storage->storages, task, &host_copy_type, storage->size,
                                  shareable, &host));
    bool is_current = storage->host_is_current || storage->is_zero;
    if (storage->host && storage->host_is_current && !storage->is_zero)
        memcpy(host->bytes, storage->host->bytes, storage->size);
    storage_attach_host(storage, host, is_current);
    return STEP_DONE;
}

bool storage_deserves_descriptor(const Storage *storage)
{
    return storage->size >= SHAREABLE_FROM && descriptors_are_plentiful();
}

Step storage_obtain_host(Storage *storage, Task *task, bool mappable)
{
    if (!storage->host || (mappable && storage->host->fd < 0))
        TRY(replace_host(storage, task, mappable || storage_deserves_descriptor(storage)));
    storage->is_mappable |= mappable;
    return host_memory_pin(storage->host, task);
}

bool storage_needs_device_update(const Storage *storage)
{
    return !storage->device_is_current;
}

static Step zero_range(Storage *storage, Queue *queue, Task *task, uint64_t start, uint64_t end)
{
    static const char zero = 0;
    if (start >= end)
        return STEP_DONE;
    if (storage_is_image(storage))
        REQUIRE(stream_clear_image(queue->stream, storage->block->memory, &storage->image,
                                   &task->error));
    else
        REQUIRE(stream_fill(task->runtime->device, queue->stream,
                            (DeviceAddress){storage->block->memory, start}, end - start, &zero, 1,
                            &task->error));
    queue_count(queue, NULL);
    if (!storage_is_image(storage))
        queue_journal_move(queue,
                           &(JournalMove){.to = {storage->block->memory, start},
                                          .size = end - start,
                                          .pattern_size = 1},
                           &zero);
    return STEP_DONE;
}

static bool enqueue_copy(const Storage *storage, Stream *stream, bool to_device, Error *error)
{
    DeviceAddress device = {storage->block->memory, 0};
    char *host = storage->host->bytes;
    if (storage_is_image(storage)) {
        ImageRegion whole = image_whole(&storage->image);
        return stream_move_image(stream, device.memory, &whole, (Texels){.host = host}, to_device,
                                 error);
    }
    return to_device ? stream_write(stream, device, host, storage->size, error)
                     : stream_read(stream, host, device, storage->size, NULL, error);
}

static void journal_copy(const Storage *storage, Queue *queue, bool to_device)
{
    JournalMove copy = {.host = storage->host->bytes, .size = storage->size};
    (to_device ? &copy.to : &copy.from)->memory = storage->block->memory;
    if (storage->block->host)
        queue_journal(queue, ENTRY_BARRIER, sizeof(JournalEntry));
    else if (!storage_is_image(storage))
        queue_journal_move(queue, &copy, NULL);
}

static Step move(Storage *storage, Queue *queue, Task *task, bool to_device)
{
    MemoryFigures *figures = &task->runtime->figures.memory;
    DeviceAddress device = {storage->block->memory, 0};
    TRY(queue_hold(queue, task, storage->host));
    if (storage->block->host) {
        REQUIRE(stream_make_coherent(queue->stream, device.memory, storage->size, to_device,
                                     &task->error));
    } else if (to_device) {
        REQUIRE(enqueue_copy(storage, queue->stream, to_device, &task->error));
        storage->uploaded_bytes += storage->size;
        figures->uploaded_bytes += storage->size;
    } else {
        REQUIRE(enqueue_copy(storage, queue->stream, to_device, &task->error));
        storage->downloaded_bytes += storage->size;
        figures->downloaded_bytes += storage->size;
    }
    queue_count(queue, NULL);
    journal_copy(storage, queue, to_device);
    if (!storage->block->host)
        queue_count_moved(queue, to_device, storage->size);
    return STEP_DONE;
}

Step storage_update_device(Storage *storage, Queue *queue, Task *task, bool keep_contents)
{
    Block *block = storage->block;
    if (storage->device_is_current)
        return STEP_DONE;

    /* What an earlier owner left past this storage's end is cleared too: a kernel that reads a
     * little too far must not find it. */
    bool fills = keep_contents && storage->is_zero && !block->host;
    /* That owner's kernels may have written past its buffer, so `dirty` is only a lower bound. */
    if (fills && block->dirty)
        block->dirty = max_u64(block->dirty, storage->size);
    if (!block->host)
        TRY(zero_range(storage, queue, task, fills ? 0 : storage->size, block->dirty));
    block->dirty = storage->size;
    if (keep_contents && !fills)
        TRY(move(storage, queue, task, true));
    storage->device_is_current = keep_contents;
    return STEP_DONE;
}

Step storage_update_host(Storage *storage, Queue *queue, Task *task)
{
    if (!storage->host_is_current || storage->needs_coherence)
        TRY(move(storage, queue, task, false));
    storage->host_is_current = true;
    storage->needs_coherence = false;
    return STEP_DONE;
}

void storage_advance_version(Storage *storage)
{
    storage->version++;
    tasks_wake(&storage->version_waiters);
}

void storage_note_device_write(Storage *storage)
{
    /* The write makes the host copy stale, so it is dropped. One that is stale already was made for
     * a spill, which is waiting for it to be pinned. That one stays, or a client that keeps writing
     * could put the spill off for ever. */
    if (!storage->is_mappable && storage->host_is_current)
        drop_host(storage);
    storage->is_zero = false;
    storage->device_is_current = true;
    storage->host_is_current = storage->needs_coherence = storage->block->host != NULL;
    storage_advance_version(storage);
}

void storage_note_host_write(Storage *storage)
{
    storage->is_zero = false;
    storage->host_is_current = true;
    storage->device_is_current = false;
    storage->needs_coherence = false;
}

void storage_drop_spare_host(Storage *storage)
{
    bool is_spare = storage->host && (storage->device_is_current || storage->is_zero) &&
                    !storage_shares_host(storage);
    /* A task that is waiting for it to be pinned would only take it back in turn. */
    if (is_spare && !storage->read_maps && !storage->write_maps &&
        list_is_empty(&storage->host->waiters)) {
        drop_host(storage);
        storage->is_mappable = false;
    }
}

void storages_drop_spare_host_copies(Storages *storages, uint64_t bytes)
{
    LIST_EACH (Storage, storage, &storages->hosted, hosted_link) {
        if (storages->host_budget->leaving >= bytes)
            return;
        storage_drop_spare_host(storage);
    }
}
