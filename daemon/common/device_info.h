/* What is known about a device, as plain data, so that the supervisor needs no OpenCL. */
#pragma once

#include "daemon/common/settings.h"
#include "proto/value.h"
#include "proto/writer.h"

#define DEVICES_MAX 32

typedef enum {
    DEVICE_GPU,
    DEVICE_CPU,
    DEVICE_ACCELERATOR,
    DEVICE_OTHER,
} DeviceType;

typedef struct {
    uint32_t index;
    DeviceType type;
    char name[128], platform[128], vendor[64], driver[64], version[128];
    uint32_t compute_units;
    uint32_t address_bits;
    uint32_t cuda_capability; /* of an NVIDIA GPU, as in 90 for 9.0; otherwise 0 */
    uint32_t slice_alignment; /* of a sub-buffer's start, in bytes */
    uint64_t memory_bytes, max_buffer_bytes, local_memory_bytes, max_constant_bytes;
    uint64_t max_work_group_size, max_work_item_sizes[3];
    uint64_t max_image2d[2], max_image3d[3];
    bool unified_memory, fp16, fp64, images;
    bool exact_division; /* and square roots, in f32, if a build asks for them */
    bool is_obsolete;    /* older than OpenCL 1.2: listed, but never used */
    QuirkSet quirks;
} DeviceInfo;

typedef struct {
    uint32_t count;
    DeviceInfo items[DEVICES_MAX];
} DeviceList;

static inline bool device_has_quirk(const DeviceInfo *info, Quirk quirk)
{
    return quirks_have(info->quirks, quirk);
}

/* Whether a launch whose own fence is still queued is certain not to have begun, nor anything
 * behind it. A GPU's driver may not learn that a kernel runs until it has ended. */
static inline bool device_reports_starts(const DeviceInfo *info)
{
    return info->type == DEVICE_CPU && !device_has_quirk(info, QUIRK_BLOCKING_EVENT_QUERY) &&
           !device_has_quirk(info, QUIRK_SERIAL_MARKERS);
}

const char *device_type_name(DeviceType type);
/* `choice` is the `device` of a hello, or NULL for the default. Fails if the device is obsolete,
 * and so for the default only if all are. The list must not be empty. */
const DeviceInfo *device_list_select(const DeviceList *list, const Value *choice, Error *error)
    __attribute__((nonnull(1)));
void device_info_write(const DeviceInfo *info, const DeviceList *list, Writer *writer);
/* --device-memory for this device. */
uint64_t device_memory_limit(const DeviceInfo *info, const Settings *settings);
