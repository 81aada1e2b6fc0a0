/* OpenCL's objects as opaque types, for the layers that do not include its headers. */
#pragma once

typedef struct Device Device;
typedef struct Stream Stream;
typedef struct Fence Fence;
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): OpenCL's own tags */
typedef struct _cl_mem DeviceMemory;
typedef struct _cl_program DeviceProgram;
typedef struct _cl_kernel DeviceKernel;
typedef struct _cl_sampler DeviceSampler;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
