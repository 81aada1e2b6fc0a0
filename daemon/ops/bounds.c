#include "daemon/ops/bounds.h"

#include "daemon/core/commands/transfer.h"
#include "daemon/ops/reduction.h"
#include "proto/element.h"

static Integer integer_at(const char *element, Dtype dtype)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
    memcpy(&bits, element, dtype_size(dtype));
    if (dtype_table[dtype].kind == NUMBER_SIGNED && (bits & sign))
        return (Integer){true, sign - (bits ^ sign)};
    return (Integer){false, bits};
}

static double number_at(const char *element, Dtype dtype)
{
    if (dtypes_have(DTYPES_FLOAT, dtype))
        return element_to_double(element, dtype);
    Integer integer = integer_at(element, dtype);
    return integer.negative ? -(double)integer.magnitude : (double)integer.magnitude;
}

static Step measure(const OpCall *call, Buffer *buffer, BoundsProgress *progress)
{
    Work *work = call->work;
    Dtype dtype = buffer->layout.dtype;
    Reduction reduction;
    terms_init_buffer(&reduction.terms, buffer);
    terms_arrange(&reduction.terms, AXES_ALL, true);
    reduction_plan(&reduction, call, (Folding){FOLD_EXTREME, .result = dtype});
    TRY(reduction_prepare(&reduction, call, &progress->partials));
    TRY(work_make_buffer(work, dtype, &(Shape){0}, &progress->result));
    TRY(work_make_staging(work, 2 * (uint64_t)DTYPE_SIZE_MAX, &progress->staged));

    Command command;
    command_init(&command, work);
    command.is_indivisible = true;
    reduction_bind(&reduction, &command, progress->result);
    TRY(command_begin(&command));
    for (size_t i = 0; i < 2; i++, reduction.split.mode |= FOLD_FINDS_LEAST) {
        TRY(reduction_launch(&reduction, &command));
        HostAddress to = {progress->staged.memory, progress->staged.bytes + i * DTYPE_SIZE_MAX};
        TRY(transfer_enqueue_read(work, to, buffer_address(progress->result, 0),
                                  dtype_size(dtype)));
    }
    progress->version = buffer->storage->version;
    return command_end(&command);
}

Step bounds_fetch(const OpCall *call, Buffer *buffer, BoundsProgress *progress, Bounds *bounds)
{
    if (!progress->is_enqueued)
        TRY(measure(call, buffer, progress));
    progress->is_enqueued = true;
    TRY(queue_drain(call->work->queue, &call->work->task));
    if (progress->version != buffer->storage->version)
        return op_fail(call, ERROR_BUSY,
                       "another client wrote to an input while its range was being found; try "
                       "again, or pass a copy of it");

    Dtype dtype = buffer->layout.dtype;
    const char *greatest = progress->staged.bytes, *least = greatest + DTYPE_SIZE_MAX;
    *bounds = (Bounds){number_at(least, dtype), number_at(greatest, dtype),
                       integer_at(least, dtype), integer_at(greatest, dtype)};
    return STEP_DONE;
}
