/* Guesses at what a command costs the device, from its sizes alone.
 *
 * They decide only how soon a command is admitted and how finely it is sliced. What a client is
 * charged is the time that was measured. */
#pragma once

#include "daemon/common/device_info.h"
#include "daemon/core/queues/policy.h"
#include "daemon/opencl/kernel.h"

typedef enum {
    TRAFFIC_KERNEL, /* a built-in kernel reads or writes the bytes */
    TRAFFIC_DEVICE, /* they are copied or filled on the device */
    TRAFFIC_HOST,   /* they go to or from the host */
} Traffic;

uint32_t cost_width_of_grid(const DeviceInfo *info, const Grid *grid);
Cost cost_of_bytes(const DeviceInfo *info, Traffic traffic, uint64_t bytes);
/* Into how many slices of about a millisecond to cut it. */
uint64_t cost_slice_count(const DeviceInfo *info, Traffic traffic, uint64_t bytes);
