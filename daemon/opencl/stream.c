#include "daemon/opencl/stream.h"

#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* With QUIRK_NARROW_FILL, a fill is cut at multiples of this, and each piece past the first goes
 * through a sub-buffer. */
#define FILL_WINDOW GIB(1)

Stream *stream_new(Device *device, bool timed, Error *error)
{
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    Stream *stream = malloc(sizeof *stream);
    if (stream) {
        stream->device = device;
        stream->queue = clCreateCommandQueue(device->context, device->id,
                                             timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    }
    if (status == CL_OUT_OF_RESOURCES)
        status = CL_OUT_OF_HOST_MEMORY;
    if (driver_check(status, "clCreateCommandQueue", error))
        return stream;
    free(stream);
    return NULL;
}

void stream_free(Stream *stream)
{
    if (stream)
        clReleaseCommandQueue(stream->queue);
    free(stream);
}

bool stream_write(Stream *stream, DeviceAddress to, const void *from, uint64_t size, Error *error)
{
    return driver_check(clEnqueueWriteBuffer(stream->queue, to.memory, CL_FALSE, to.offset, size,
                                             from, 0, NULL, NULL),
                        "clEnqueueWriteBuffer", error);
}

bool stream_read(Stream *stream, void *to, DeviceAddress from, uint64_t size, Fence **fence,
                 Error *error)
{
    cl_event *event;
    if (!fence_prepare(fence, &event, error))
        return false;
    cl_int status = clEnqueueReadBuffer(stream->queue, from.memory, CL_FALSE, from.offset, size, to,
                                        0, NULL, event);
    fence_settle(fence, stream, status);
    return driver_check(status, "clEnqueueReadBuffer", error);
}

bool stream_copy(Stream *stream, DeviceAddress to, DeviceAddress from, uint64_t size, Error *error)
{
    return driver_check(clEnqueueCopyBuffer(stream->queue, from.memory, to.memory, from.offset,
                                            to.offset, size, 0, NULL, NULL),
                        "clEnqueueCopyBuffer", error);
}

static bool fill(Stream *stream, DeviceAddress to, uint64_t size, Text pattern, Error *error)
{
    return driver_check(clEnqueueFillBuffer(stream->queue, to.memory, pattern.chars, pattern.length,
                                            to.offset, size, 0, NULL, NULL),
                        "clEnqueueFillBuffer", error);
}

static bool fill_within_window(Stream *stream, DeviceAddress to, uint64_t size, Text pattern,
                               Error *error)
{
    uint64_t within = to.offset % FILL_WINDOW, start = to.offset - within;
    DeviceMemory *window =
        start ? device_memory_slice(to.memory, start, within + size, error) : to.memory;
    if (!window)
        return false;
    bool is_enqueued = fill(stream, (DeviceAddress){window, within}, size, pattern, error);
    if (start)
        device_memory_free(window);
    return is_enqueued;
}

bool stream_fill(const Device *device, Stream *stream, DeviceAddress to, uint64_t size,
                 const void *pattern, size_t pattern_size, Error *error)
{
    /* A GPU has a fast path for 32-bit patterns; a CPU device stores one pattern at a time. */
    size_t best_size = device->info.type == DEVICE_CPU ? FILL_PATTERN_MAX : 4;
    _Alignas(FILL_PATTERN_MAX) char wide[FILL_PATTERN_MAX];
    memcpy(wide, pattern, pattern_size);
    while (pattern_size > best_size && memcmp(wide, wide + pattern_size / 2, pattern_size / 2) == 0)
        pattern_size /= 2;
    for (; pattern_size < best_size && ((to.offset | size) & (2 * pattern_size - 1)) == 0;
         pattern_size *= 2)
        memcpy(wide + pattern_size, wide, pattern_size);

    if (!device_has_quirk(&device->info, QUIRK_NARROW_FILL))
        return fill(stream, to, size, (Text){wide, pattern_size}, error);
    for (uint64_t end = to.offset + size; to.offset < end; to.offset += size) {
        size = min_u64(end - to.offset, FILL_WINDOW - to.offset % FILL_WINDOW);
        if (!fill_within_window(stream, to, size, (Text){wide, pattern_size}, error))
            return false;
    }
    return true;
}

bool stream_make_coherent(Stream *stream, DeviceMemory *memory, uint64_t size, bool host_wrote,
                          Error *error)
{
    cl_int status;
    cl_map_flags flags = host_wrote ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
    void *host =
        clEnqueueMapBuffer(stream->queue, memory, CL_FALSE, flags, 0, size, 0, NULL, NULL, &status);
    return driver_check(status, "clEnqueueMapBuffer", error) &&
           driver_check(clEnqueueUnmapMemObject(stream->queue, memory, host, 0, NULL, NULL),
                        "clEnqueueUnmapMemObject", error);
}

bool stream_await(Stream *stream, Fence *fence, Error *error)
{
    return driver_check(clEnqueueBarrierWithWaitList(stream->queue, 1, &fence->signal, NULL),
                        "clEnqueueBarrierWithWaitList", error);
}

Fence *stream_mark(Stream *stream, Error *error)
{
    Fence *fence;
    cl_event *event;
    if (!fence_prepare(&fence, &event, error))
        return NULL;
    cl_int status = clEnqueueMarkerWithWaitList(stream->queue, 0, NULL, event);
    fence_settle(&fence, stream, status);
    driver_check(status, "clEnqueueMarkerWithWaitList", error);
    return fence;
}

bool stream_flush(Stream *stream, Error *error)
{
    return driver_check(clFlush(stream->queue), "clFlush", error);
}
