/* Which of a device's extensions and language features a program gets through the daemon.
 *
 * One that only adds to OpenCL C, or only adds queries, works as it is. One that adds functions or
 * objects to the API does not, and is left out. */
#pragma once

#include "client/icd/api/api.h"

/* An out-of-order queue may run its commands in order, and here it does. */
#define QUEUE_PROPERTIES (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)

cl_int answer_extension_names(const Device *device, Info info);
cl_int answer_extensions(const Device *device, Info info);
cl_int answer_language_versions(const Device *device, Info info);
cl_int answer_language_features(const Device *device, Info info);
