#include "daemon/core/commands/cost.h"

#include "proto/checked.h"
#include "proto/wire.h"

/* The work-items that keep one of a GPU's compute units busy. */
#define GPU_ITEMS_PER_UNIT 1024
/* From this many bytes for each compute unit, a built-in kernel fills a device. */
#define BYTES_PER_UNIT KIB(16)
#define SLICES_MAX 1024

/* Never 0, which is for work that leaves the compute units alone. */
static uint32_t fraction(uint64_t part, uint64_t whole)
{
    return (uint32_t)(part >= whole ? WIDTH_FULL : max_u64(part * WIDTH_FULL / whole, 1));
}

/* A CPU runs each work-group on one core. Left to itself, its driver makes a group for each. */
uint32_t cost_width_of_grid(const DeviceInfo *info, const Grid *grid)
{
    bool is_cpu = info->type == DEVICE_CPU;
    uint64_t whole = (uint64_t)info->compute_units * (is_cpu ? 1 : GPU_ITEMS_PER_UNIT), part = 1;
    for (uint64_t i = 0; i < grid->dimensions && part < whole; i++)
        part *= min_u64(grid->global[i] / (is_cpu && grid->local[i] ? grid->local[i] : 1), whole);
    return fraction(part, whole);
}

static uint64_t bytes_per_ns(const DeviceInfo *info, Traffic traffic)
{
    if (info->type == DEVICE_CPU)
        return traffic == TRAFFIC_KERNEL ? 4 : 8;
    return traffic == TRAFFIC_HOST || info->unified_memory ? 16 : 1024;
}

Cost cost_of_bytes(const DeviceInfo *info, Traffic traffic, uint64_t bytes)
{
    Cost cost = {bytes / bytes_per_ns(info, traffic),
                 fraction(bytes, info->compute_units * BYTES_PER_UNIT)};
    /* A CPU copies on one core, and leaves the others to kernels however few they are. A GPU has
     * engines of its own for the bus. */
    if (traffic != TRAFFIC_KERNEL && info->type == DEVICE_CPU)
        cost.width = (uint32_t)min_u64(fraction(1, info->compute_units), WIDTH_NEGLIGIBLE);
    else if (traffic == TRAFFIC_HOST)
        cost.width = 0;
    return cost;
}

uint64_t cost_slice_count(const DeviceInfo *info, Traffic traffic, uint64_t bytes)
{
    return min_u64(max_u64(bytes / bytes_per_ns(info, traffic) / NS_PER_MS, 1), SLICES_MAX);
}
