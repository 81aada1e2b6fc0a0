#include "daemon/ops/lines.h"

#include <inttypes.h>

#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* Constants rather than the device's figures, so that results repeat from machine to machine. */
#define SERIAL_TASKS 64
#define SERIAL_TASK_ELEMENTS 65536
#define GROUP_TASKS 1024
#define GROUP_COLUMNS 64

/* From the kernels. */
#define STRIP 512
#define SERIAL_BLOCK 64
#define LANE_BLOCK_BYTES 64
#define FOLD_BYTES_MAX 32
enum {
    EXTREME_SIGNED = 4,
    EXTREME_FLOAT = 8,
};

Step axis_resolve(const OpCall *call, const Shape *shape, int64_t given, uint32_t *axis)
{
    int64_t rank = shape->rank;
    if (given < -rank || given >= rank)
        return op_fail(call, ERROR_OUT_OF_RANGE, "there is no axis %" PRId64 " in the shape %s",
                       given, shape_describe(shape).chars);
    *axis = (uint32_t)(given < 0 ? given + rank : given);
    return STEP_DONE;
}

Step axis_of_call(const OpCall *call, uint32_t *axis)
{
    const Param *param = op_param(call, "axis");
    *axis = AXIS_NONE;
    return param->given
               ? axis_resolve(call, &call->in[0].buffer->layout.shape, param->integer, axis)
               : STEP_DONE;
}

Lines lines_of(const Layout *layout, uint32_t axis)
{
    if (axis == AXIS_NONE)
        return (Lines){1, layout->count, 1};
    Lines lines = {1, layout->shape.extents[axis], 1};
    for (uint32_t i = 0; i < layout->shape.rank; i++)
        if (i != axis)
            *(i < axis ? &lines.outer : &lines.inner) *= layout->shape.extents[i];
    return lines;
}

/* Cuts lines until there are `wanted` tasks, into parts of at least `shortest` elements. */
static Split cut(Lines lines, uint64_t lanes, uint64_t tasks, uint64_t wanted, uint64_t shortest,
                 uint64_t multiple)
{
    uint64_t length = max_u64(lines.length, 1);
    uint64_t parts = max_u64(min_u64(divide_up(wanted, max_u64(tasks, 1)), length / shortest), 1);
    uint64_t chunk = min_u64(round_up(divide_up(length, parts), multiple), length);
    parts = divide_up(length, max_u64(chunk, 1));
    return (Split){lines, parts, chunk, lanes, .tasks = tasks * parts};
}

static uint64_t count_tiles(Lines lines, uint64_t group, uint64_t lanes)
{
    if (group == 1)
        return lines.outer * divide_up(lines.inner, STRIP);
    return divide_up(lines.outer * lines.inner, max_u64(group / lanes, 1));
}

Split split_plan(const OpCall *call, Lines lines, Dtype dtype)
{
    uint64_t group = share_group_size(call);
    if (group == 1)
        return cut(lines, 1, count_tiles(lines, 1, 1), SERIAL_TASKS,
                   SERIAL_TASK_ELEMENTS / min_u64(lines.inner, STRIP), SERIAL_BLOCK);

    uint64_t block = lines.inner == 1 ? LANE_BLOCK_BYTES / dtype_size(dtype) : 8;
    uint32_t column_shift = log2_up(min_u64(lines.inner, GROUP_COLUMNS));
    uint64_t lanes = UINT64_C(1) << log2_down(min_u64(group >> column_shift, lines.length / block));
    return cut(lines, lanes, count_tiles(lines, group, lanes), GROUP_TASKS, 2 * lanes * block,
               lanes * block);
}

static Step prepare(Reduction *reduction, const OpCall *call, Dtype dtype, Lines lines)
{
    Split split = split_plan(call, lines, dtype);
    reduction->split = reduction->merge = split;
    if (split.parts == 1)
        return STEP_DONE;

    uint64_t group = share_group_size(call), count = lines.outer * lines.inner;
    reduction->merge.lanes = min_u64(group, UINT64_C(1) << log2_down(split.parts));
    reduction->merge.tasks = count_tiles((Lines){count, 0, 1}, group, reduction->merge.lanes);
    Shape bytes = shape_flat(count * split.parts * FOLD_BYTES_MAX);
    return work_make_buffer(call->work, DTYPE_U8, &bytes, &reduction->partials);
}

Dtype sum_precision(Dtype dtype, uint32_t mode)
{
    if (dtypes_have(DTYPES_INTEGER, dtype))
        return mode == SUM_MEAN ? DTYPE_F64 : DTYPE_U64;
    return dtype == DTYPE_F16 ? DTYPE_F32 : dtype;
}

Step reduction_prepare_sum(Reduction *reduction, const OpCall *call, Dtype dtype, Lines lines,
                           uint32_t mode)
{
    reduction->mode = mode;
    TRY(share_kernel(call, sum_cl, "reduce", &reduction->kernel, "-DT=%s -DS=%s", dtype_name(dtype),
                     dtype_name(sum_precision(dtype, mode))));
    return prepare(reduction, call, dtype, lines);
}

Step reduction_prepare_extreme(Reduction *reduction, const OpCall *call, Dtype dtype, Lines lines,
                               uint32_t mode)
{
    NumberKind kind = dtype_table[dtype].kind;
    reduction->mode = mode | (kind != NUMBER_UNSIGNED ? EXTREME_SIGNED : 0) |
                      (kind == NUMBER_FLOAT ? EXTREME_FLOAT : 0);
    TRY(share_kernel(call, extreme_cl, "reduce", &reduction->kernel, "-DT=u%zu",
                     8 * dtype_size(dtype)));
    return prepare(reduction, call, dtype, lines);
}

ReductionBindings reduction_bind(const Reduction *reduction, Command *command, Buffer *out,
                                 Buffer *a, Buffer *b)
{
    ReductionBindings bound = {.a = command_use(command, a, ACCESS_READ)};
    bound.b = b ? command_use(command, b, ACCESS_READ) : NULL;
    bound.out = out ? command_use(command, out, ACCESS_REPLACE) : NULL;
    if (reduction->partials)
        bound.partials = command_use(command, reduction->partials, ACCESS_REPLACE);
    return bound;
}

static Step launch_pass(const Reduction *reduction, Command *command,
                        const ReductionBindings *bound, uint32_t is_merging)
{
    Split split = is_merging ? reduction->merge : reduction->split;
    Argument arguments[] = {ARGUMENT_BOUND(bound->out), ARGUMENT_BOUND(bound->partials),
                            ARGUMENT_BOUND(bound->a),   ARGUMENT_BOUND(bound->b),
                            ARGUMENT_OF(split),         ARGUMENT_OF(reduction->mode),
                            ARGUMENT_OF(is_merging)};
    uint64_t work =
        split.lines.outer * split.lines.inner * (is_merging ? split.parts : split.lines.length + 1);
    return share_launch_tasks(command, reduction->kernel, arguments, split.tasks, work);
}

Step reduction_launch(const Reduction *reduction, Command *command, const ReductionBindings *bound)
{
    TRY(launch_pass(reduction, command, bound, false));
    return bound->partials && bound->out ? launch_pass(reduction, command, bound, true) : STEP_DONE;
}
