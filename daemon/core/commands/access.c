#include "daemon/core/commands/access.h"

void access_add(Access *access, Storage *storage, AccessMode mode, uint64_t bytes)
{
    if (bytes == 0)
        return;
    access->bytes += mode == ACCESS_RESERVE ? 0 : bytes;
    if (mode == ACCESS_REPLACE && bytes < storage->size)
        mode = ACCESS_UPDATE;
    for (size_t i = 0; i < access->count; i++) {
        if (access->storages[i] == storage) {
            access->modes[i] |= (uint8_t)mode;
            return;
        }
    }
    access->storages[access->count] = storage;
    access->modes[access->count++] = (uint8_t)mode;
}

Step access_check(Work *work, const Storage *storage, bool writes)
{
    if (writes && storage->is_readonly)
        return work_fail(work, ERROR_PERMISSION_DENIED,
                         "the buffer to be written is read-only; change a copy of it");
    if (storage->write_maps || (writes && storage->read_maps))
        return work_fail(work, ERROR_BUSY,
                         "the buffer is mapped for %s, here or by another client; try again "
                         "after buffer.unmap",
                         storage->write_maps ? "writing" : "reading");
    return STEP_DONE;
}

/* Bringing the contents over writes to the block, even for a command that only reads. */
static bool writes_block(const Access *access, size_t index)
{
    return (access->modes[index] & ACCESS_REPLACE) ||
           storage_needs_device_update(access->storages[index]);
}

Step access_begin(Access *access)
{
    Work *work = access->work;
    Task *task = &work->task;
    Queue *queue = work->queue;
    for (size_t i = 0; i < access->count; i++)
        TRY(access_check(work, access->storages[i], access->modes[i] & ACCESS_REPLACE));
    /* A host copy that came from another worker is pinned only once it is needed. */
    for (size_t i = 0; i < access->count; i++)
        if (access->storages[i]->host_is_current && (access->modes[i] & ACCESS_READ))
            TRY(host_memory_pin(access->storages[i]->host, task));
    TRY(queue_ready(queue, task));
    if (queue->is_traced != task->runtime->tracer.is_on ||
        (!queue->is_metered && queue_should_meter(queue)))
        TRY(queue_adjust_timing(queue, task));
    /* Once admitted, a command does not line up again if it then has to wait for memory. */
    Cost cost = cost_of_bytes(work_device_info(work), access->traffic, access->bytes);
    if (!work->is_admitted && (access->bytes || access->width))
        TRY(scheduler_admit(work->scheduler, queue, task,
                            access->width ? access->width : cost.width));
    work->is_admitted = true;
    TRY(task_explain_wait(task, WAIT_MEMORY,
                          residency_admit(&work->memory->residency, task, work->account,
                                          access->storages, access->count)));

    for (size_t i = 0; i < access->count; i++)
        TRY(storage_follow(access->storages[i], queue, task, writes_block(access, i)));
    for (size_t i = 0; i < access->count; i++) {
        if (access->modes[i] == ACCESS_RESERVE)
            continue;
        TRY(storage_hold(access->storages[i], queue, task, writes_block(access, i)));
        TRY(storage_update_device(access->storages[i], queue, task,
                                  access->modes[i] & ACCESS_READ));
    }
    queue->next_cost = cost;
    if (work->event && !work->event->start && !access->times_launch)
        work->event->start = queue_mark(queue);
    return STEP_DONE;
}

uint64_t access_slice_count(const Access *access)
{
    if (!scheduler_has_company(access->work->scheduler))
        return 1;
    /* A multiply-add takes very roughly as long as a byte does. */
    return cost_slice_count(work_device_info(access->work), access->traffic,
                            access->bytes + access->products);
}

void access_commit(Access *access)
{
    Work *work = access->work;
    for (size_t i = 0; i < access->count; i++) {
        Storage *storage = access->storages[i];
        if (!(access->modes[i] & ACCESS_REPLACE))
            continue;
        storage_note_device_write(storage);
        work->task.must_finish |= !work->serial || storage->maker != work->serial;
    }
}
