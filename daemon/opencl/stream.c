#include "daemon/opencl/stream.h"

#include "daemon/opencl/driver.h"
#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* NVIDIA's fill keeps only 32 bits of its offset, and fails or hangs from a size of 2 GiB. So a
 * fill is cut at multiples of this, and each piece past the first goes through a sub-buffer. */
#define FILL_WINDOW GIB(1)
#define PATTERN_MAX 128

Stream *stream_new(Device *device, bool timed, Error *error)
{
    cl_int status;
    Stream *stream = clCreateCommandQueue(device->context, device->id,
                                          timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (status == CL_OUT_OF_RESOURCES)
        status = CL_OUT_OF_HOST_MEMORY;
    return driver_check(status, "clCreateCommandQueue", error) ? stream : NULL;
}

void stream_free(Stream *stream)
{
    if (stream)
        clReleaseCommandQueue(stream);
}

bool stream_write(Stream *stream, DeviceAddress to, const void *from, uint64_t size, Error *error)
{
    return driver_check(
        clEnqueueWriteBuffer(stream, to.memory, CL_FALSE, to.offset, size, from, 0, NULL, NULL),
        "clEnqueueWriteBuffer", error);
}

bool stream_read(Stream *stream, void *to, DeviceAddress from, uint64_t size, Fence **fence,
                 Error *error)
{
    return driver_check(
        clEnqueueReadBuffer(stream, from.memory, CL_FALSE, from.offset, size, to, 0, NULL, fence),
        "clEnqueueReadBuffer", error);
}

bool stream_copy(Stream *stream, DeviceAddress to, DeviceAddress from, uint64_t size, Error *error)
{
    return driver_check(clEnqueueCopyBuffer(stream, from.memory, to.memory, from.offset, to.offset,
                                            size, 0, NULL, NULL),
                        "clEnqueueCopyBuffer", error);
}

static bool fill_within_window(Stream *stream, DeviceAddress to, uint64_t size, Text pattern,
                               Error *error)
{
    uint64_t within = to.offset % FILL_WINDOW, start = to.offset - within;
    DeviceMemory *window =
        start ? device_memory_slice(to.memory, start, within + size, error) : to.memory;
    if (!window)
        return false;
    cl_int status = clEnqueueFillBuffer(stream, window, pattern.chars, pattern.length, within, size,
                                        0, NULL, NULL);
    if (start)
        device_memory_free(window);
    return driver_check(status, "clEnqueueFillBuffer", error);
}

bool stream_fill(const Device *device, Stream *stream, DeviceAddress to, uint64_t size,
                 const void *pattern, size_t pattern_size, Error *error)
{
    /* A GPU has a fast path for 32-bit patterns; a CPU device stores one pattern at a time. */
    size_t best_size = device->info.type == DEVICE_CPU ? PATTERN_MAX : 4;
    _Alignas(PATTERN_MAX) char wide[PATTERN_MAX];
    memcpy(wide, pattern, pattern_size);
    while (pattern_size > best_size && memcmp(wide, wide + pattern_size / 2, pattern_size / 2) == 0)
        pattern_size /= 2;
    for (; pattern_size < best_size && ((to.offset | size) & (2 * pattern_size - 1)) == 0;
         pattern_size *= 2)
        memcpy(wide + pattern_size, wide, pattern_size);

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
        clEnqueueMapBuffer(stream, memory, CL_FALSE, flags, 0, size, 0, NULL, NULL, &status);
    return driver_check(status, "clEnqueueMapBuffer", error) &&
           driver_check(clEnqueueUnmapMemObject(stream, memory, host, 0, NULL, NULL),
                        "clEnqueueUnmapMemObject", error);
}

bool stream_await(Stream *stream, Fence *fence, Error *error)
{
    return driver_check(clEnqueueBarrierWithWaitList(stream, 1, &fence, NULL),
                        "clEnqueueBarrierWithWaitList", error);
}

Fence *stream_mark(Stream *stream, Error *error)
{
    Fence *fence = NULL;
    driver_check(clEnqueueMarkerWithWaitList(stream, 0, NULL, &fence),
                 "clEnqueueMarkerWithWaitList", error);
    return fence;
}

Fence *stream_mark_by_copy(const Device *device, Stream *stream, Error *error)
{
    /* In rotation, so that streams which run at once do not write the same byte. */
    static uint32_t marks;
    char *target = device->beacon_target + marks++ * sizeof marks % BEACON_BYTES;
    Fence *fence = NULL;
    stream_read(stream, target, (DeviceAddress){device->beacon, 0}, 1, &fence, error);
    return fence;
}

bool stream_flush(Stream *stream, Error *error)
{
    return driver_check(clFlush(stream), "clFlush", error);
}

FenceState fence_state(Fence *fence, Error *error)
{
    cl_int state = CL_QUEUED;
    cl_int status =
        clGetEventInfo(fence, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    /* A query is no synchronisation point. This wait is one, and has nothing left to wait for. */
    if (status == CL_SUCCESS && state == CL_COMPLETE)
        status = clWaitForEvents(1, &fence);
    if (!driver_check(state < 0 ? state : status, "a command on the device", error))
        return FENCE_FAILED;
    if (state == CL_COMPLETE)
        return FENCE_PASSED;
    return state == CL_RUNNING ? FENCE_RUNNING : FENCE_QUEUED;
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status;
    FenceBell *bell = data;
    bell->ring(bell->data);
}

bool fence_watch(Fence *fence, FenceBell *bell, Error *error)
{
    return driver_check(clSetEventCallback(fence, CL_COMPLETE, on_complete, bell),
                        "clSetEventCallback", error);
}

bool fence_duration(Fence *fence, uint64_t *nanoseconds, Error *error)
{
    cl_ulong start = 0, end = 0;
    cl_int status =
        clGetEventProfilingInfo(fence, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (status == CL_SUCCESS)
        status = clGetEventProfilingInfo(fence, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    *nanoseconds = end > start ? end - start : 0;
    return status == CL_SUCCESS ||
           error_set(error, ERROR_UNSUPPORTED, "the driver gave no timing (status %d)", status);
}

Fence *fence_ref(Fence *fence)
{
    clRetainEvent(fence);
    return fence;
}

void fence_unref(Fence *fence)
{
    if (fence)
        clReleaseEvent(fence);
}
