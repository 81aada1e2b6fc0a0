/* Reads a CPU device's memory without asking its driver, which an endless kernel can keep from
 * running any command at all.
 *
 * The daemon gives such a device memory of its own to work on. OpenCL lets a driver keep a copy of
 * that instead, so whether it does is tried out when the device is opened. */
#pragma once

#include "daemon/opencl/memory.h"

/* Blocks. */
void device_try_working_in_place(Device *device);
/* Where the current bytes of a buffer, or the packed texels of an image, lie in this process. NULL
 * if only the driver can get at them. */
const void *device_memory_in_place(const Device *device, DeviceMemory *memory);
