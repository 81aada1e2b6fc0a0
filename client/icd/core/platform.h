/* The one platform, whose devices are the daemon's. It and they last as long as the process. */
#pragma once

#include "client/icd/core/device.h"

struct _cl_platform_id {
    Object object;
    Device *devices[DEVICES_MAX]; /* the default one first */
    unsigned device_count;
};

/* Connects on the first call. NULL if there is no daemon, or if this process is the daemon. */
Platform *platform_get(void);
