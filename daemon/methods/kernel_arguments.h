/* Checks a dispatch's `args` against the kernel's signature. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/commands/command.h"
#include "daemon/methods/kernel_views.h"

/* OpenCL's largest type, a double16. */
#define KERNEL_VALUE_BYTES_MAX 128

typedef struct {
    Argument items[KERNEL_PARAMETERS_MAX];
    uint64_t local_bytes;
    _Alignas(KERNEL_VALUE_BYTES_MAX) char values[KERNEL_PARAMETERS_MAX][KERNEL_VALUE_BYTES_MAX];
} KernelArguments;

/* `given` may be NULL. Buffers are added to the command. `views` have been prepared from it. */
Step kernel_arguments_parse(Call *call, const Kernel *kernel, const Value *given,
                            const KernelViews *views, Command *command, KernelArguments *arguments);
