/* The host's side of kernels/share.clh, and tables that such kernels are given. */
#pragma once

#include "daemon/ops/op.h"

#define SHARE_OPTIONS_SIZE 64

static inline uint64_t divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

static inline uint32_t log2_down(uint64_t number)
{
    return 63 - (uint32_t)__builtin_clzll(number | 1);
}

static inline uint32_t log2_up(uint64_t number)
{
    return number > 1 ? log2_down(number - 1) + 1 : 0;
}

/* 1 on a CPU device, unless --assume-discrete asks for a GPU's code. */
uint32_t share_device_group_size(const DeviceInfo *info);
uint32_t share_group_size(const OpCall *call);

/* work_kernel() with -DGROUP and these options. */
Step share_kernel(const OpCall *call, const char *source, const char *name, Kernel **kernel,
                  const char *options, ...) PRINTF_LIKE(5, 6);
/* For a kernel that only moves elements of this size: with -DBITS. */
Step share_moving_kernel(const OpCall *call, const char *source, const char *name, size_t size,
                         Kernel **kernel);

/* For EACH_TASK and EACH_RUN. These add the kernel's last argument, its SLICE. `work` is about how
 * many elements are visited in all. */
Step share_launch_tasks(Command *command, Kernel *kernel, const Argument *arguments, uint64_t tasks,
                        uint64_t work);
Step share_launch_runs(Command *command, Kernel *kernel, const Argument *arguments, uint64_t count,
                       uint64_t work);
/* As share_launch_runs(), for one of `parts` launches that divide the command's slices among them.
 */
Step share_launch_part(Command *command, Kernel *kernel, const Argument *arguments, uint64_t count,
                       uint64_t work, uint64_t parts);

/* Values that the host computes for a kernel. It belongs in the launch's progress. */
typedef struct {
    Buffer *buffer;
    HostAddress staged;
    const Binding *binding;
} Lookup;

/* Before command_begin(), and once for a command. */
Step lookup_prepare(Lookup *lookup, Command *command, Dtype dtype, uint64_t count);
/* After command_begin(), once staged.bytes has been filled. */
Step lookup_send(const Lookup *lookup, Work *work);
