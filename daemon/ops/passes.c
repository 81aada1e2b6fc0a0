#include "daemon/ops/passes.h"

#include "daemon/core/commands/transfer.h"

Step passes_run(OpCall *call, DescribePasses *describe)
{
    Passes passes;
    passes.call = call;
    passes.is_rehearsal = true;
    command_init(&passes.command, call->work);
    TRY(describe(&passes));
    TRY(command_begin(&passes.command));
    passes.is_rehearsal = false;
    TRY(describe(&passes));
    return command_end(&passes.command);
}

Step passes_ask(OpCall *call, DescribePasses *describe, Question *question, void *answer)
{
    Work *work = call->work;
    if (!question->has_run)
        TRY(passes_run(call, describe));
    question->has_run = true;
    if (!question->answer)
        return STEP_DONE;

    uint64_t size = question->answer->layout.bytes;
    if (!question->is_read) {
        TRY(work_make_staging(work, size, &question->staged));
        TRY(transfer_read(work, question->staged, question->answer, 0, size));
    }
    question->is_read = true;
    TRY(queue_drain(work->queue, &work->task));
    memcpy(answer, question->staged.bytes, size);
    return STEP_DONE;
}

Step passes_temporary(Passes *passes, Dtype dtype, uint64_t count, Buffer **buffer)
{
    Shape shape = shape_flat(count);
    return work_make_buffer(passes->call->work, dtype, &shape, buffer);
}

/* Reading what an earlier pass wrote needs no contents, which spares a temporary its zeroing. */
static Argument use(Passes *passes, Buffer *buffer, AccessMode mode)
{
    if (!buffer)
        return ARGUMENT_BOUND(NULL);
    const Binding *binding = command_use(&passes->command, buffer, ACCESS_RESERVE);
    if (!(binding->mode & ACCESS_REPLACE))
        command_use(&passes->command, buffer, mode);
    return ARGUMENT_BOUND(binding);
}

Argument passes_read(Passes *passes, Buffer *buffer)
{
    return use(passes, buffer, ACCESS_READ);
}

Argument passes_write(Passes *passes, Buffer *buffer)
{
    return use(passes, buffer, ACCESS_REPLACE);
}

Argument passes_update(Passes *passes, Buffer *buffer)
{
    return use(passes, buffer, ACCESS_UPDATE);
}

Argument passes_storage(Passes *passes, Buffer *buffer, AccessMode mode)
{
    return ARGUMENT_BOUND(buffer ? command_use_storage(&passes->command, buffer, mode) : NULL);
}

Step passes_launch(Passes *passes, const Pass *pass, const Argument *arguments)
{
    if (!pass->items && !pass->tasks)
        return STEP_DONE;
    Kernel *kernel;
    TRY(share_kernel(passes->call, pass->source, pass->name, &kernel, "%s",
                     pass->options ? pass->options : ""));
    uint64_t work = max_u64(pass->work, pass->items);
    if (passes->is_rehearsal) {
        /* The scheduler cuts a command into slices by its buffers' sizes. A search, or a scatter
         * of broadcast values, does far more work than those tell. */
        Access *access = &passes->command.access;
        access->products = max_u64(access->products, work);
        return STEP_DONE;
    }
    if (pass->is_in_order)
        work = 0; /* for which a CPU launches a single group */
    if (pass->tasks)
        return share_launch_tasks(&passes->command, kernel, arguments, pass->tasks, work);
    return share_launch_runs(&passes->command, kernel, arguments, pass->items, work);
}

Format format_of(Dtype dtype)
{
    /* As in kernels/prelude.clh. */
    static const uint32_t kinds[] = {
        [NUMBER_UNSIGNED] = 1, [NUMBER_SIGNED] = 2, [NUMBER_FLOAT] = 3, [NUMBER_COMPLEX] = 4};
    return (Format){(uint32_t)dtype_size(dtype), kinds[dtype_table[dtype].kind]};
}
