#include "daemon/opencl/timing.h"

#include "daemon/opencl/driver.h"

static bool read_time(Fence *fence, cl_profiling_info which, uint64_t *nanoseconds)
{
    return clGetEventProfilingInfo(fence->command, which, sizeof *nanoseconds, nanoseconds, NULL) ==
           CL_SUCCESS;
}

bool fence_timestamps(Fence *fence, Timestamps *timestamps)
{
    if (!read_time(fence, CL_PROFILING_COMMAND_QUEUED, &timestamps->queued_ns) ||
        !read_time(fence, CL_PROFILING_COMMAND_SUBMIT, &timestamps->submitted_ns) ||
        !read_time(fence, CL_PROFILING_COMMAND_START, &timestamps->started_ns) ||
        !read_time(fence, CL_PROFILING_COMMAND_END, &timestamps->ended_ns))
        return false;
    /* Intel's CPU runtime says that every marker was queued at time 0. */
    if (!timestamps->queued_ns)
        timestamps->queued_ns = timestamps->submitted_ns;
    return true;
}
