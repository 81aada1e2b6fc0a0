#include "daemon/handover/prefetch.h"

#include "daemon/core/commands/transfer.h"
#include "daemon/handover/loader.h"

static Step bring_over(Work *work, Storage *storage)
{
    Buffer whole = {.storage = storage, .layout.bytes = storage->size};
    /* Like a spill, this is the worker's own doing, and takes no turn with the clients. */
    work->is_admitted = true;
    TRY(queue_drain(work->queue, &work->task));
    Step step = storage->device_is_current ? STEP_DONE : transfer_to_device(work, &whole, true);
    queue_submit(work->queue);
    TRY(step);
    if (!storage->is_mappable)
        storage_drop_spare_host(storage);
    return STEP_DONE;
}

static void run(Task *task)
{
    Prefetch *prefetch = CONTAINER_OF(task, Prefetch, work.task);
    size_t count = ARRAY_COUNT(&prefetch->storages, Storage *);
    if (count == 0) {
        prefetch_stop(prefetch);
        return;
    }
    if (ticket_await(prefetch->after, task) == STEP_WAIT)
        return;
    Storage *storage = ARRAY_AT(&prefetch->storages, Storage *, count - 1);
    /* With no other reference, it has been freed. A failure is for its next user to meet. */
    if (storage->object.refs > 1 && bring_over(&prefetch->work, storage) == STEP_WAIT)
        return;
    work_end_message(&prefetch->work);
    loader_truncate(&prefetch->storages, count - 1);
    task_wake(task);
}

void prefetch_start(Prefetch *prefetch, Engine *engine, const Writer *storages, Ticket after)
{
    prefetch_stop(prefetch);
    prefetch->after = after;
    Account *account = storages->length ? account_new(&engine->memory.budgets[BUDGET_USER]) : NULL;
    if (!account)
        return;
    if (work_init(&prefetch->work, &engine->resources, account, NULL, run))
        writer_append(&prefetch->storages, writer_contents(storages));
    for (size_t i = 0; i < ARRAY_COUNT(&prefetch->storages, Storage *); i++)
        object_ref(ARRAY_AT(&prefetch->storages, Storage *, i));
    task_wake(&prefetch->work.task);
}

void prefetch_stop(Prefetch *prefetch)
{
    if (!prefetch->work.account)
        return;
    work_deinit(&prefetch->work);
    object_unref(prefetch->work.account);
    loader_truncate(&prefetch->storages, 0);
    writer_deinit(&prefetch->storages);
    *prefetch = (Prefetch){0};
}
