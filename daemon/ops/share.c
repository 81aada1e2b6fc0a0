#include "daemon/ops/share.h"

#include <stdio.h>

#include "daemon/core/commands/transfer.h"
#include "daemon/ops/launch.h"

/* Few enough that PoCL does not compile another version of the kernel for a large grid. */
#define SERIAL_GROUPS_MAX 256
/* With fewer groups than this for each core, a core that is late leaves the others idle. */
#define SERIAL_GROUPS_PER_UNIT 4
/* Less work than this does not repay waking another thread. */
#define SERIAL_WORK_MIN 16384
#define GROUPS_MAX 65535
#define SHARE_ARGUMENTS_MAX 160

uint32_t share_device_group_size(const DeviceInfo *info)
{
    if (info->type == DEVICE_CPU && info->unified_memory && !device_has_quirk(info, QUIRK_GPU_LIKE))
        return 1;
    return 1U << log2_down(min_u64(OP_GROUP_SIZE, info->max_work_group_size));
}

uint32_t share_group_size(const OpCall *call)
{
    return share_device_group_size(work_device_info(call->work));
}

Step share_kernel(const OpCall *call, const char *source, const char *name, Kernel **kernel,
                  const char *options, ...)
{
    char all[SHARE_OPTIONS_SIZE];
    size_t length = (size_t)snprintf(all, sizeof all, "-DGROUP=%u ", share_group_size(call));
    va_list values;
    va_start(values, options);
    vsnprintf(all + length, sizeof all - length, options, values);
    va_end(values);
    return work_kernel(call->work, source, all, name, kernel);
}

Step share_moving_kernel(const OpCall *call, const char *source, const char *name, size_t size,
                         Kernel **kernel)
{
    static const char *const types[] = {"uchar", "ushort", "uint", "ulong", "uint4"};
    return share_kernel(call, source, name, kernel, "-DBITS=%s", types[log2_down(size)]);
}

/* The slices of a launch share its groups, or each group's stretch of memory would be tiny. */
static uint64_t serial_groups(uint64_t work, uint64_t slices, uint64_t units)
{
    uint64_t groups = min_u64(work / SERIAL_WORK_MIN + 1, SERIAL_GROUPS_MAX);
    return min_u64(groups, max_u64(groups / slices, SERIAL_GROUPS_PER_UNIT * units));
}

static Step launch_in_slices(Command *command, Kernel *kernel, const Argument *arguments,
                             uint64_t tasks, uint64_t work, uint64_t slices)
{
    uint64_t size = kernel->limits.required_group[0];
    /* Each slice should still have a group for every compute unit. */
    uint64_t units = work_device_info(command->work)->compute_units;
    _Alignas(8) uint32_t slice[2] = {0, (uint32_t)min_u64(slices, tasks / units + 1)};
    uint64_t most = size == 1 ? serial_groups(work, slice[1], units) : GROUPS_MAX;
    Argument all[SHARE_ARGUMENTS_MAX];
    size_t own_count = kernel->parameter_count ? kernel->parameter_count - 1 : 0;
    memcpy(all, arguments, own_count * sizeof *all);
    all[own_count] = ARGUMENT_OF(slice);

    uint64_t groups = min_u64(divide_up(tasks, slice[1]), most);
    Grid grid = {.dimensions = 1, .global = {groups * size}, .local = {size}};
    for (; slice[0] < slice[1]; slice[0]++)
        TRY(command_launch(command, kernel, all, &grid));
    return STEP_DONE;
}

Step share_launch_tasks(Command *command, Kernel *kernel, const Argument *arguments, uint64_t tasks,
                        uint64_t work)
{
    return launch_in_slices(command, kernel, arguments, tasks, work, command->slice_count);
}

Step share_launch_part(Command *command, Kernel *kernel, const Argument *arguments, uint64_t count,
                       uint64_t work, uint64_t parts)
{
    return launch_in_slices(command, kernel, arguments,
                            divide_up(count, kernel->limits.required_group[0]), work,
                            divide_up(command->slice_count, parts));
}

Step share_launch_runs(Command *command, Kernel *kernel, const Argument *arguments, uint64_t count,
                       uint64_t work)
{
    return share_launch_part(command, kernel, arguments, count, work, 1);
}

Step lookup_prepare(Lookup *lookup, Command *command, Dtype dtype, uint64_t count)
{
    Work *work = command->work;
    Shape shape = shape_flat(count);
    TRY(work_make_buffer(work, dtype, &shape, &lookup->buffer));
    lookup->binding = command_use(command, lookup->buffer, ACCESS_REPLACE);
    return work_stage(work, &work->uploads, lookup->buffer->layout.bytes, &lookup->staged);
}

Step lookup_send(const Lookup *lookup, Work *work)
{
    return transfer_enqueue_write(work, buffer_address(lookup->buffer, 0), lookup->staged,
                                  lookup->buffer->layout.bytes);
}
