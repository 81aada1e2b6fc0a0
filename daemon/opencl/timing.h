/* When a command was queued, handed to the device, started and ended, by the device's clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/opencl/handles.h"

typedef struct {
    uint64_t queued_ns, submitted_ns, started_ns, ended_ns;
} Timestamps;

/* For a fence that has passed. False if its stream is not timed, or the driver will not say. */
bool fence_timestamps(Fence *fence, Timestamps *timestamps);
