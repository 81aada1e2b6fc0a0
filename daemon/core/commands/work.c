#include "daemon/core/commands/work.h"

bool work_init(Work *work, const Resources *resources, Account *account, QueueOwner *owner,
               void (*run)(Task *))
{
    *work = (Work){.queue = queue_acquire(resources->queues, owner),
                   .scheduler = resources->scheduler,
                   .account = account,
                   .memory = resources->memory,
                   .builtins = resources->builtins,
                   .plans = resources->plans};
    task_init(&work->task, resources->queues->runtime, run);
    work->task.client = account;
    return work->queue;
}

void work_deinit(Work *work)
{
    work_end_message(work);
    if (work->queue)
        queue_release(work->queue);
    work_rest(work);
    writer_deinit(&work->kept);
    writer_deinit(&work->stand_ins);
}

static Object **kept_objects(const Work *work)
{
    return (Object **)(void *)work->kept.bytes;
}

static size_t kept_count(const Work *work)
{
    return work->kept.length / sizeof(Object *);
}

void work_end_message(Work *work)
{
    task_reset(&work->task);
    for (size_t i = kept_count(work); i > 0; i--)
        object_unref(kept_objects(work)[i - 1]);
    writer_rewind(&work->kept, 0);
    writer_rewind(&work->stand_ins, 0);
    work->serial = 0;
    work->event = NULL;
    work->is_admitted = false;
}

void work_rest(Work *work)
{
    staging_arena_clear(&work->uploads);
    staging_arena_clear(&work->downloads);
}

Step work_keep(Work *work, void *object)
{
    if (object)
        writer_raw(&work->kept, &object, sizeof object);
    if (object && !work->kept.failed)
        return STEP_DONE;
    object_unref(object);
    return task_out_of_memory(&work->task);
}

Step work_make_charged_buffer(Work *work, const Layout *layout, Charge charge, Buffer **buffer)
{
    Storage *storage = storage_new(&work->memory->storages, layout->bytes, charge);
    if (!work->serial)
        work->serial = runtime_next_serial(work->task.runtime);
    if (storage)
        storage->maker = work->serial;
    *buffer = storage ? buffer_new(storage, layout) : NULL;
    object_unref(storage);
    return work_keep(work, *buffer);
}

Step work_make_buffer(Work *work, Dtype dtype, const Shape *shape, Buffer **buffer)
{
    if (*buffer)
        return STEP_DONE;
    Layout layout;
    Charge charge;
    REQUIRE(layout_init(&layout, work_device_info(work), dtype, shape, &work->task.error));
    TRY(account_charge(work->account, &work->task, CHARGE_BUFFER, layout.bytes, &charge));
    return work_make_charged_buffer(work, &layout, charge, buffer);
}

Step work_make_staging(Work *work, uint64_t size, HostAddress *address)
{
    if (!address->memory) {
        HostMemory *memory = staging_take(&work->memory->staging, size, &work->task.error);
        REQUIRE(memory);
        TRY(work_keep(work, memory));
        *address = (HostAddress){memory, memory->bytes};
    }
    return host_memory_pin(address->memory, &work->task);
}

Step work_stage(Work *work, StagingArena *arena, uint64_t size, HostAddress *address)
{
    if (size > STAGING_PIECE_MAX)
        return work_make_staging(work, size, address);
    return staging_arena_take(&work->memory->staging, arena, &work->task, size, address);
}

Step work_make_timed_event(Work *work)
{
    if (work->event)
        return STEP_DONE;
    TRY(queue_enable_timing(work->queue, &work->task));
    /* The command starts a batch, whose fence will be the end of the event. */
    TRY(queue_ready(work->queue, &work->task));
    queue_seal(work->queue);
    Event *event = event_new(true);
    TRY(work_keep(work, event));
    work->event = event;
    return STEP_DONE;
}

Step work_record_event(Work *work)
{
    return work->event->ticket.queue ? STEP_DONE
                                     : queue_record(work->queue, &work->task, work->event);
}

static bool is_kept(const Work *work, const Object *object)
{
    for (size_t i = 0; i < kept_count(work); i++)
        if (kept_objects(work)[i] == object)
            return true;
    return false;
}

Step work_kernel_from(Work *work, const Recipe *recipe, const char *name, Kernel **kernel)
{
    Builtin *builtin = builtin_obtain(work->builtins, recipe);
    if (builtin && is_kept(work, &builtin->object))
        object_unref(builtin);
    else
        TRY(work_keep(work, builtin));
    return builtin_await(work->builtins, builtin, &work->task, name, kernel);
}

Step work_kernel(Work *work, const char *source, const char *options, const char *name,
                 Kernel **kernel)
{
    return work_kernel_from(work, &(Recipe){.source = source, .options = options}, name, kernel);
}

Step work_await_plan(Work *work, Dtype dtype, Plan **plan)
{
    if (!*plan)
        TRY(work_keep(work, *plan = plan_obtain(work->plans, dtype)));
    return plan_await(*plan, &work->task);
}

void work_count_upload(Work *work, const HostMemory *source, uint64_t bytes)
{
    if (source->staging)
        queue_count_staged(work->queue, bytes);
}
