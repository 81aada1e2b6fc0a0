/* Builds a program and learns the signatures of its kernels. Blocks. */
#pragma once

#include "daemon/opencl/handles.h"
#include "daemon/opencl/signature.h"
#include "proto/error.h"

/* As compiler_build(). `signatures` starts zeroed, and needs signatures_deinit() even on failure.
 */
DeviceProgram *reflection_build(Device *device, Text source, const char *options, char **log,
                                Signatures *signatures, Error *error);
