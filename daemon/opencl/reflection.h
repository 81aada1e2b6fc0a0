/* Makes a program and learns the signatures of its kernels. Blocks. */
#pragma once

#include "daemon/opencl/compiler.h"
#include "daemon/opencl/signature.h"

/* As compiler_make(). `signatures` starts zeroed, and needs signatures_deinit() even on failure.
 * It stays empty for an object or a library. */
DeviceProgram *reflection_build(const Compilation *compilation, char **log, Signatures *signatures,
                                Error *error);
