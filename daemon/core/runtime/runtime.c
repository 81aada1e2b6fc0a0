#include "daemon/core/runtime/runtime.h"

#include <stdio.h>

void runtime_init(Runtime *runtime)
{
    list_init(&runtime->ready);
    list_init(&runtime->thaw_waiters);
    runtime->now_ns = uv_hrtime();

    /* PoCL compiles under one lock, so more threads would only lengthen each build. */
    unsigned builders = runtime->info->type == DEVICE_CPU ? 1 : LANE_BUILD_WIDTH_MAX;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lane_init(&runtime->lanes[lane], runtime->loop, lane == LANE_BUILD ? builders : 1);
}

bool runtime_vfail(Runtime *runtime, const char *format, va_list args)
{
    if (runtime->failed)
        return false;
    runtime->failed = true;
    runtime->fault = (ControlFault){0};
    vsnprintf(runtime->fault.cause, sizeof runtime->fault.cause, format, args);
    return true;
}

bool runtime_fail(Runtime *runtime, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool is_first = runtime_vfail(runtime, format, args);
    va_end(args);
    return is_first;
}
