/* The one table of ways in which drivers depart from OpenCL, or from each other.
 *
 * Code never tests a vendor's name: it asks whether the device has a quirk. No workaround gives
 * a wrong result on any driver, with or without the fault, so a row may cover more versions than it
 * has to, and --driver-quirks can force it on anywhere. */
#pragma once

#include <stdint.h>

#include "proto/error.h"

typedef enum {
    QUIRK_NARROW_FILL,
    QUIRK_SERIAL_MARKERS,
    QUIRK_LATE_CALLBACKS,
    QUIRK_SLOW_EVENTS,
    QUIRK_NO_1D_ARRAY_COPIES,
    QUIRK_NOISY_BUILD_LOG,
    QUIRK_COMPILES_AT_LAUNCH,
    QUIRK_REWRITES_CACHE,
    QUIRK_NARROW_HALF_IMAGES,
    QUIRK_NO_SUB_BUFFER_IMAGES,
    QUIRK_MISCOMPILED_BARRIERS,
    QUIRK_MISCOMPILED_NOT,
    QUIRK_STICKY_QUEUES,
    QUIRK_COSTLY_PINNING,
    QUIRK_BLOCKING_EVENT_QUERY,
    QUIRK_SCALED_IMAGE_OFFSET,
    QUIRK_SEARCHES_WORKING_FOLDER,
    QUIRK_NV_OPTIONS,
    QUIRK_SQUARE_BOX_COPY,
    QUIRK_FALSE_OPENCL_C_2,
    QUIRK_LOCKING_LINK,
    QUIRK_GPU_LIKE,
    QUIRK_NO_FP64,
    QUIRK_COUNT
} Quirk;

/* Bit N stands for quirk N. */
typedef uint32_t QuirkSet;

/* An operator's corrections to the table. */
typedef struct {
    QuirkSet added, removed;
} QuirkOverrides;

static inline bool quirks_have(QuirkSet set, Quirk quirk)
{
    return set >> quirk & 1;
}

const char *quirk_name(Quirk quirk);
/* The quirks of the driver that has this CL_PLATFORM_NAME and CL_DRIVER_VERSION. */
QuirkSet quirks_of_driver(const char *platform, const char *version);
/* What --assume-discrete adds, so that any device takes the paths of an NVIDIA GPU. */
QuirkSet quirks_of_assumed_gpu(void);
/* Reads "none", or names between commas. A "-" before a name removes that quirk. */
bool quirk_overrides_parse(const char *text, QuirkOverrides *overrides, Error *error);
