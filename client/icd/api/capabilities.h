/* Which of a device's extensions and language features a program gets through the daemon.
 *
 * One that only adds to OpenCL C, or only adds queries, works as it is. One that adds functions or
 * objects to the API does not, and is left out. */
#pragma once

#include "client/icd/api/api.h"

/* An out-of-order queue may run its commands in order, and here it does. */
#define QUEUE_PROPERTIES (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)

#define FEATURE_GENERIC_ADDRESS_SPACE "__opencl_c_generic_address_space"
#define FEATURE_WORK_GROUP_FUNCTIONS "__opencl_c_work_group_collective_functions"

cl_int answer_extension_names(const Device *device, Info info);
cl_int answer_extensions(const Device *device, Info info);
cl_int answer_language_versions(const Device *device, Info info);
cl_int answer_language_features(const Device *device, Info info);

bool offers_feature(const Device *device, const char *name);
cl_device_atomic_capabilities offered_atomics(const Device *device);

typedef struct {
    char text[4096];
} HidingOptions;

/* Options that undefine the macros of the features which the real compiler has and the program is
 * told it lacks, so that its kernels and its host code make the same choices. `options` are the
 * program's own, or NULL. */
HidingOptions hide_absent_features(const Device *device, const char *options);
