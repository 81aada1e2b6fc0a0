/* The platform, as the entry points for devices and contexts need it. */
#pragma once

#include "client/icd/core/platform.h"

/* Programs key their caches of binaries by these, so they differ from the real driver's. */
#define API_VERSION CL_MAKE_VERSION(3, 0, 0)
#define API_VERSION_TEXT "OpenCL 3.0 clmux " CLMUX_RELEASE

/* NULL stands for the one platform. Returns NULL for anything else that is not it. */
Platform *api_platform(cl_platform_id platform);
/* `devices` has room for DEVICES_MAX. */
cl_int api_select_devices(const Platform *platform, cl_device_type type, Device **devices,
                          cl_uint *count);
