/* One of the daemon's devices, with what its own driver says about it.
 *
 * Connecting to a device starts a worker for it. So a device is connected, and described, only when
 * the program asks for more than its type. */
#pragma once

#include "client/icd/core/link.h"

/* Sets of devices are bit masks. */
#define DEVICES_MAX 64

/* The real driver's answer to one query of clGetDeviceInfo. */
typedef struct {
    cl_device_info name;
    size_t size;
    char *value; /* followed by a NUL */
} Attribute;

typedef struct {
    cl_mem_object_type type;
    cl_mem_flags access; /* the access flags with which it can be used */
    cl_image_format format;
} ImageFormat;

struct _cl_device_id {
    Object object;
    uint64_t index; /* the daemon's */
    cl_device_type type;
    Link *link; /* the latest; NULL before the first */

    /* The rest is set by device_describe(), and never changes again. */
    bool is_described;
    Attribute *attributes;
    size_t attribute_count;
    ImageFormat *formats;
    size_t format_count;

    cl_ulong memory_bytes, allocation_bytes; /* within the program's budget */
    cl_ulong local_bytes, constant_bytes;
    size_t alignment; /* of sub-buffers, in bytes */
    size_t group_size, item_sizes[3];
    uint64_t size_max; /* of the device's size_t */
    bool has_images;
};

/* `summary` is a map as in the method `devices`. NULL if memory ran out. */
Device *device_new(const clmux_value *summary);
/* Makes `device->link` a live connection, in place of one that was lost or inherited. Unlocks. */
cl_int device_connect(Device *device);
/* Unlocks, the first time. */
cl_int device_describe(Device *device);

/* NULL if the real driver has no such query. */
const Attribute *device_attribute(const Device *device, cl_device_info name);
/* A number of any width, or 0. */
uint64_t device_number(const Device *device, cl_device_info name);
/* A string, or "". */
const char *device_text(const Device *device, cl_device_info name);
