#include "daemon/methods/grid.h"

#include <inttypes.h>

/* Drivers count work-groups in 32 bits, and some wrap around in silence. */
#define GROUPS_MAX INT32_MAX

static Step parse_sizes(Call *call, const char *name, const Value *value, Grid *grid,
                        uint64_t sizes[3])
{
    ValueList list = value_as_list(value);
    if (list.count < 1 || list.count > 3)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "%s must be an integer or 1 to 3 integers, not %s", name,
                         value_describe(value).chars);
    if (grid->dimensions && list.count != grid->dimensions)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "%s has %zu dimensions, but global has %" PRIu64, name, list.count,
                         grid->dimensions);
    grid->dimensions = list.count;
    for (size_t i = 0; i < list.count; i++)
        if (!value_to_u64(&list.items[i], &sizes[i], call->error))
            return call_blame(call, "%s[%zu] ", name, i);
    return STEP_DONE;
}

static Step apply_required_group(Call *call, const Kernel *kernel, bool has_local, Grid *grid)
{
    const uint64_t *required = kernel->limits.required_group;
    for (uint64_t i = 0; i < 3; i++) {
        if (i < grid->dimensions && !has_local)
            grid->local[i] = required[i];
        if ((i < grid->dimensions ? grid->local[i] : 1) != required[i])
            return call_fail(call, ERROR_INVALID_ARGUMENT,
                             "kernel %s requires the local size [%" PRIu64 ", %" PRIu64 ", %" PRIu64
                             "], but dimension %" PRIu64 " would be %" PRIu64,
                             text_quote(kernel->name).chars, required[0], required[1], required[2],
                             i, i < grid->dimensions ? grid->local[i] : 1);
    }
    return STEP_DONE;
}

/* Against the device's limit, not the kernel's: NVIDIA reports 256 for kernels that take 1024. */
static Step check_local(Call *call, const Grid *grid, bool is_required)
{
    const DeviceInfo *info = call->runtime->info;
    uint64_t group = 1;
    for (uint64_t i = 0; i < grid->dimensions; i++) {
        if (grid->local[i] == 0 || grid->local[i] > info->max_work_item_sizes[i])
            return call_fail(call, grid->local[i] ? ERROR_TOO_LARGE : ERROR_INVALID_ARGUMENT,
                             "local[%" PRIu64 "] is %" PRIu64 ", but must be from 1 to %" PRIu64, i,
                             grid->local[i], info->max_work_item_sizes[i]);
        if (grid->global[i] % grid->local[i])
            return call_fail(call, ERROR_INVALID_ARGUMENT,
                             "global size %" PRIu64 " does not divide by local size %" PRIu64
                             " (dimension %" PRIu64 ")%s round global up and "
                             "check the index in the kernel",
                             grid->global[i], grid->local[i], i,
                             is_required ? ", which is the kernel's reqd_work_group_size;"
                                         : "; leave local out, or");
        group *= grid->local[i];
    }
    if (group > info->max_work_group_size)
        return call_fail(call, ERROR_TOO_LARGE,
                         "local makes work-groups of %" PRIu64 ", but the device allows %" PRIu64,
                         group, info->max_work_group_size);
    return STEP_DONE;
}

/* The largest groups that divide the grid, so that their number is known to fit. */
static void choose_local(const DeviceInfo *info, const Kernel *kernel, Grid *grid)
{
    uint64_t room = kernel->limits.max_group_size;
    for (uint64_t i = 0; i < grid->dimensions; i++) {
        grid->local[i] = max_u64(min_u64(room, info->max_work_item_sizes[i]), 1);
        while (grid->global[i] % grid->local[i])
            grid->local[i]--;
        room /= grid->local[i];
    }
}

static Step check_extent(Call *call, const Kernel *kernel, Grid *grid)
{
    const DeviceInfo *info = call->runtime->info;
    uint64_t largest = info->address_bits < 64 ? UINT32_MAX : INT64_MAX;
    uint64_t groups = 1;
    for (uint64_t i = 0; i < grid->dimensions; i++) {
        if (!range_fits(grid->offset[i], grid->global[i], largest) ||
            !checked_mul(groups, grid->global[i], &groups))
            return call_fail(call, ERROR_TOO_LARGE,
                             "global size %" PRIu64 " at offset %" PRIu64 " (dimension %" PRIu64
                             ") makes more work-items than the device can number",
                             grid->global[i], grid->offset[i], i);
    }
    if (groups <= GROUPS_MAX)
        return STEP_DONE;

    if (!grid->local[0])
        choose_local(info, kernel, grid);
    for (uint64_t i = 0; i < grid->dimensions; i++)
        groups /= grid->local[i];
    if (groups > GROUPS_MAX)
        return call_fail(call, ERROR_TOO_LARGE,
                         "global makes %" PRIu64 " work-groups, past the limit of %d; use a larger "
                         "local size, or several dispatches with offsets",
                         groups, GROUPS_MAX);
    return STEP_DONE;
}

bool grid_is_empty(const Grid *grid)
{
    for (uint64_t i = 0; i < grid->dimensions; i++)
        if (grid->global[i] == 0)
            return true;
    return false;
}

Step grid_parse(Call *call, const Kernel *kernel, const Value *global, const Value *local,
                const Value *offset, Grid *grid)
{
    *grid = (Grid){0};
    TRY(parse_sizes(call, "global", global, grid, grid->global));
    if (local)
        TRY(parse_sizes(call, "local", local, grid, grid->local));
    if (offset)
        TRY(parse_sizes(call, "offset", offset, grid, grid->offset));

    bool is_required = kernel->limits.required_group[0];
    if (is_required)
        TRY(apply_required_group(call, kernel, local, grid));
    if (local || is_required)
        TRY(check_local(call, grid, is_required));
    return grid_is_empty(grid) ? STEP_DONE : check_extent(call, kernel, grid);
}
