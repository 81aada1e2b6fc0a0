/* OpenCL's types and constants, and the core's names for its objects. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

#include <stdbool.h>
#include <stdint.h>

typedef struct _cl_platform_id Platform;
typedef struct _cl_device_id Device;
typedef struct _cl_context Context;
typedef struct _cl_command_queue Queue;
typedef struct _cl_event Event;
typedef struct _cl_mem Memory;
typedef struct _cl_sampler Sampler;
typedef struct _cl_program Program;
typedef struct _cl_kernel Kernel;

/* Returns from the calling function unless the status is CL_SUCCESS. */
#define TRY(status)                                                                                \
    do {                                                                                           \
        cl_int tried = (status);                                                                   \
        if (tried != CL_SUCCESS)                                                                   \
            return tried;                                                                          \
    } while (0)
