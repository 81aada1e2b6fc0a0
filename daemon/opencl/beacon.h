/* Private to this folder: marks a place in a stream by having the device copy one byte to the host.
 *
 * That serves two quirks. With QUIRK_SERIAL_MARKERS, the event of such a copy is the only one that
 * does not wait for other streams. With QUIRK_SLOW_EVENTS, the copy needs no event at all: the byte
 * is a *flag* in pinned memory, which is set before the copy and which the device clears.
 *
 * A stream runs in order, and runs nothing after a fault. So a cleared flag proves that all earlier
 * commands have succeeded, whereas a set one proves nothing, and only an event can tell of a fault.
 *
 * OpenCL does not promise that the host sees two copies arrive in their order. So the target of a
 * download that a flag stands for is first filled with a pattern, and the download counts as done
 * only when every word of that has gone. Data that happens to equal it waits for an event. */
#pragma once

#include "daemon/opencl/driver.h"

/* Gives the device its beacon, if its quirks call for one. */
bool beacon_open(Device *device, Error *error);

static inline bool flag_is_cleared(const Flag *flag)
{
    return !atomic_load_explicit(&flag->is_set, memory_order_acquire);
}

/* For a fence whose flag is cleared: whether its download, if it has one, has certainly arrived. */
bool beacon_sees_download(const Fence *fence);

/* For a fence that goes away. A flag that the device may still clear is never used again. */
static inline void flag_give_back(Flag *flag)
{
    flag->is_taken = !flag_is_cleared(flag);
}
