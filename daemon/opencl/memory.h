/* Memory objects on a device. Constructors return NULL on failure. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/error.h"

/* Whether device_memory_new() returns at once, with memory that is already zero. */
bool device_memory_is_plain(const Device *device);
/* The memory is really there on return, where drivers would put that off until its first use. No
 * command is under way on it, so any stream can use it at once. */
DeviceMemory *device_memory_new(Device *device, uint64_t size, Error *error);

/* Whether host memory has to be pinned before a stream copies from or to it. */
bool device_needs_pinning(const Device *device);
/* Where device and host share memory, the result is that memory as a buffer. On a discrete GPU it
 * pins the pages for as long as it lives, and must never be used in a command. May block. */
DeviceMemory *device_memory_wrap(Device *device, void *host, uint64_t size, Error *error);
/* `offset` is a multiple of the device's slice_alignment. */
DeviceMemory *device_memory_slice(DeviceMemory *whole, uint64_t offset, uint64_t size,
                                  Error *error);

/* May wait for every kernel on the device. Takes NULL. */
void device_memory_free(DeviceMemory *memory);
