/* An in-order command queue, and fences that tell how far it has got.
 *
 * Only stream_new() and stream_free() block, provided that host memory for a discrete GPU is
 * pinned. Offsets and sizes are in bytes, and sizes are never 0.
 *
 * Nothing orders one stream's commands after another's except stream_await(), or having seen a
 * fence pass. A fence belongs to one thread. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/error.h"

#define FILL_PATTERN_MAX 128

typedef struct {
    DeviceMemory *memory;
    uint64_t offset;
} DeviceAddress;

typedef enum {
    FENCE_QUEUED,
    FENCE_RUNNING,
    FENCE_PASSED,
    FENCE_FAILED,
} FenceState;

Stream *stream_new(Device *device, bool timed, Error *error);
void stream_free(Stream *stream);

bool stream_write(Stream *stream, DeviceAddress to, const void *from, uint64_t size, Error *error);
/* `fence` may be NULL. */
bool stream_read(Stream *stream, void *to, DeviceAddress from, uint64_t size, Fence **fence,
                 Error *error);
bool stream_copy(Stream *stream, DeviceAddress to, DeviceAddress from, uint64_t size, Error *error);
/* The pattern's size is a power of two up to FILL_PATTERN_MAX that divides the offset and the size.
 */
bool stream_fill(const Device *device, Stream *stream, DeviceAddress to, uint64_t size,
                 const void *pattern, size_t pattern_size, Error *error);
/* For wrapped host memory: makes one side's writes visible to the other. */
bool stream_make_coherent(Stream *stream, DeviceMemory *memory, uint64_t size, bool host_wrote,
                          Error *error);

/* Later commands wait for the event of another stream's fence, which must have been flushed. */
bool stream_await(Stream *stream, Fence *fence, Error *error);
Fence *stream_mark(Stream *stream, Error *error);
/* A mark that does not wait for other streams, even on a device with QUIRK_SERIAL_MARKERS. */
Fence *stream_mark_by_copy(Stream *stream, Error *error);
/* The same without an event, which is quicker on a device with QUIRK_SLOW_EVENTS. Its passing says
 * only that the earlier commands have run, not that the host can see what they wrote. Until
 * fence_add_event(), it never fails, and can be neither awaited nor watched. */
Fence *stream_mark_by_flag(Stream *stream, Error *error);
/* stream_read() and such a mark, whose passing also says that the host can see this data. Nothing
 * else may be using `to`, which is aligned to 4 bytes and has room for `size` rounded up to those.
 * The fence may come back NULL. */
bool stream_read_with_flag(Stream *stream, void *to, DeviceAddress from, uint64_t size,
                           Fence **fence, Error *error);
bool stream_flush(Stream *stream, Error *error);

/* After FENCE_PASSED, the host sees everything that earlier commands wrote, unless the fence has a
 * flag: see above for what that promises. */
FenceState fence_state(Fence *fence, Error *error);
bool fence_has_flag(const Fence *fence);
/* If the fence has none, gives it the event of a new mark, behind all that its stream holds now. */
bool fence_add_event(Fence *fence, Error *error);

typedef struct {
    void (*ring)(void *data);
    void *data;
} FenceBell;

/* Rings, on any thread, when the fence passes or fails. The bell must outlive the device. */
bool fence_watch(Fence *fence, FenceBell *bell, Error *error);
Fence *fence_ref(Fence *fence);
void fence_unref(Fence *fence);
