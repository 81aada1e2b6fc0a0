/* Sets a kernel's arguments and launches it. One kernel belongs to one thread at a time. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/error.h"

typedef struct {
    uint64_t max_group_size;
    uint64_t required_group[3]; /* zeros if the kernel requires none */
    uint64_t local_bytes;       /* of the kernel's own __local variables */
} KernelLimits;

/* In work-items. Unused dimensions are 0, and so is all of `local` to let the driver choose. */
typedef struct {
    uint64_t dimensions;
    uint64_t global[3], local[3], offset[3];
} Grid;

/* These two may block. */
DeviceKernel *device_kernel_new(Device *device, DeviceProgram *program, const char *name,
                                KernelLimits *limits, Error *error);
void device_kernel_free(DeviceKernel *kernel);

/* `value` is NULL for local memory, and points to the handle of a memory object. */
bool device_kernel_set(DeviceKernel *kernel, uint32_t index, const void *value, size_t size,
                       Error *error);
/* `fence` may be NULL, which is cheaper. */
bool device_kernel_launch(DeviceKernel *kernel, Stream *stream, const Grid *grid, Fence **fence,
                          Error *error);
