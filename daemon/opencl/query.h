/* The driver's own description of a device, for clients that present it as an OpenCL device. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/writer.h"

/* Writes a list of [cl_device_info, bytes], for every query that the driver answers with plain
 * data. Handles and pointers are left out: they mean nothing in another process. */
void device_write_info(const Device *device, Writer *writer);
/* Writes a list of [cl_mem_object_type, cl_mem_flags, channel order, channel type]. */
void device_write_image_formats(const Device *device, Writer *writer);
