/* Private to this folder: the OpenCL API itself, and its status codes as wire errors. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "daemon/common/device_info.h"
#include "daemon/opencl/handles.h"

struct Device {
    DeviceInfo info;
    cl_device_id id;
    cl_context context;
    cl_command_queue allocation_queue;
};

void driver_describe_failure(cl_int status, const char *call, Error *error);

/* A status that means the context is ruined becomes ERROR_DEVICE_ERROR; nothing else does. */
static inline bool driver_check(cl_int status, const char *call, Error *error)
{
    if (status != CL_SUCCESS)
        driver_describe_failure(status, call, error);
    return status == CL_SUCCESS;
}
