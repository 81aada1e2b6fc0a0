#include "daemon/handover/replay.h"

#include <stdlib.h>

#include "daemon/core/commands/command.h"
#include "proto/checked.h"

/* Drivers may load a vector argument with aligned instructions. */
#define VALUE_ALIGNMENT 128

typedef struct {
    Work work;
    Task *waiter;
} ReplayWork;

static void wake_waiter(Task *task)
{
    task_wake(CONTAINER_OF(task, ReplayWork, work.task)->waiter);
}

static void work_free(ReplayWork *own)
{
    work_deinit(&own->work);
    object_unref(own->work.account);
    free(own);
}

static ReplayWork *work_new(Replay *replay, const ReplayCommand *command)
{
    Engine *engine = replay->engine;
    Account *account = command->account ? object_ref(command->account)
                                        : account_new(&engine->memory.budgets[BUDGET_USER]);
    QueueOwner *owner = command->owner ? object_ref(command->owner) : queue_owner_new(0);
    ReplayWork *own = account && owner ? malloc(sizeof *own) : NULL;
    if (!own) {
        object_unref(account);
    } else if (!work_init(&own->work, &engine->resources, account, owner, wake_waiter)) {
        work_free(own);
        own = NULL;
    } else {
        own->waiter = replay->waiter;
        /* Commands can be passed on again only once all are enqueued. So they must not wait for
         * room, which would never come if one of them were endless too. */
        own->work.queue->is_exempt = true;
    }
    object_unref(owner);
    return own;
}

/* NULL if out of memory. */
static Work *work_for(Replay *replay, const ReplayCommand *command)
{
    ReplayWork *own = table_find(&replay->works, (uintptr_t)command->owner);
    if (!own && table_reserve(&replay->works) && (own = work_new(replay, command)))
        table_put(&replay->works, (uintptr_t)command->owner, own);
    return own ? &own->work : NULL;
}

static Step move(Work *work, const ReplayOperand *to, const ReplayOperand *from)
{
    if (from->value.length)
        return transfer_fill(work, to->buffer, 0, from->value, to->size);
    if (!to->buffer)
        return transfer_read(work, to->host, from->buffer, 0, to->size);
    if (!from->buffer)
        return transfer_write(work, to->buffer, 0, from->host, to->size);
    /* The ranges do not overlap, so the copy has nothing to keep while it waits. */
    return transfer_copy(work, to->buffer, 0, from->buffer, 0, to->size, &(CopyProgress){0});
}

static Step launch_with(Work *work, const ReplayCommand *repeated, char *values)
{
    /* Too large for the stack. Only the loop's thread comes here, and keeps nothing in it. */
    static Argument arguments[KERNEL_PARAMETERS_MAX];
    Command command;
    command_init(&command, work);
    command.is_indivisible = true;
    for (uint32_t i = 0; i < repeated->kernel->parameter_count; i++) {
        const ReplayOperand *operand = &repeated->operands[i];
        AddressSpace space = repeated->kernel->parameters[i].space;
        if (space == SPACE_LOCAL) {
            arguments[i] = ARGUMENT_LOCAL_BYTES(operand->size);
        } else if (space == SPACE_PRIVATE) {
            arguments[i] =
                (Argument){ARGUMENT_VALUE, memcpy(values, operand->value.chars, operand->size),
                           operand->size, NULL};
            values += round_up(operand->size, VALUE_ALIGNMENT);
        } else {
            AccessMode mode = operand->is_written ? ACCESS_UPDATE : ACCESS_READ;
            arguments[i] = ARGUMENT_BOUND(
                operand->buffer ? command_use(&command, operand->buffer, mode) : NULL);
        }
    }
    TRY(command_begin(&command));
    TRY(command_launch(&command, repeated->kernel, arguments, &repeated->grid));
    return command_end(&command);
}

static Step launch(Work *work, const ReplayCommand *repeated)
{
    size_t bytes = VALUE_ALIGNMENT;
    for (uint32_t i = 0; i < repeated->kernel->parameter_count; i++)
        bytes += round_up(repeated->operands[i].value.length, VALUE_ALIGNMENT);
    char *values = aligned_alloc(VALUE_ALIGNMENT, bytes);
    if (!values)
        return task_out_of_memory(&work->task);
    Step step = launch_with(work, repeated, values);
    free(values);
    return step;
}

/* What a command must neither be stopped by nor change. */
typedef struct {
    Storage *storage;
    uint64_t version;
    uint32_t read_maps, write_maps;
    bool is_readonly;
} Guard;

static Step enqueue_unguarded(Work *work, const ReplayCommand *command)
{
    static Guard guards[KERNEL_PARAMETERS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < (command->kernel ? command->kernel->parameter_count : 2); i++) {
        if (!command->operands[i].buffer)
            continue;
        Storage *storage = command->operands[i].buffer->storage;
        guards[count++] = (Guard){storage, storage->version, storage->read_maps,
                                  storage->write_maps, storage->is_readonly};
        storage->read_maps = storage->write_maps = 0;
        storage->is_readonly = false;
    }
    /* With a fence of its own, a launch can be shown not to have begun, and be passed on. */
    work->answer_is_near = true;
    Step step = command->kernel ? launch(work, command)
                                : move(work, &command->operands[0], &command->operands[1]);
    /* Backwards, since a storage that comes twice has its true values only in the first. */
    while (count--) {
        Storage *storage = guards[count].storage;
        storage->version = guards[count].version;
        storage->read_maps = guards[count].read_maps;
        storage->write_maps = guards[count].write_maps;
        storage->is_readonly = guards[count].is_readonly;
    }
    return step;
}

static Step enqueue(Replay *replay, Work *work, const ReplayCommand *command)
{
    TRY(queue_ready(work->queue, &work->task));
    TRY(queue_follow(work->queue, &work->task, replay->last));
    TRY(enqueue_unguarded(work, command));
    replay->last = (Ticket){work->queue, work->queue->newest};
    work_end_message(work);
    return STEP_DONE;
}

Step replay_enqueue(Replay *replay)
{
    for (; replay->enqueued < ARRAY_COUNT(replay->commands, ReplayCommand *); replay->enqueued++) {
        const ReplayCommand *command =
            ARRAY_AT(replay->commands, ReplayCommand *, replay->enqueued);
        Work *work = work_for(replay, command);
        if (!work)
            return task_out_of_memory(replay->waiter);
        Step step = enqueue(replay, work, command);
        queue_submit(work->queue);
        if (step == STEP_FAILED)
            replay->waiter->error = work->task.error;
        TRY(step);
    }
    return STEP_DONE;
}

void replay_deinit(Replay *replay)
{
    for (size_t i = 0; i < replay->works.capacity; i++)
        if (replay->works.slots[i].value)
            work_free(replay->works.slots[i].value);
    table_deinit(&replay->works);
}
