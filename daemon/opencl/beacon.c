#include "daemon/opencl/beacon.h"

#include "daemon/opencl/memory.h"
#include "proto/checked.h"

#define PAGE_BYTES 4096

/* ThreadSanitizer takes a CPU device for just another thread, and cannot know that a flag orders
 * its writes. So such a build has only events. */
#ifdef __SANITIZE_THREAD__
#define USES_FLAGS false
#else
#define USES_FLAGS true
#endif

/* The host's side. A process has one device, and only its loop marks streams. */
static _Alignas(PAGE_BYTES) struct {
    Flag flags[PAGE_BYTES / sizeof(Flag)];
    /* Where copies with an event go. Nothing reads these. */
    uint32_t targets[PAGE_BYTES / sizeof(uint32_t)];
} pinned;

bool beacon_open(Device *device, Error *error)
{
    static DeviceMemory *pin; /* keeps `pinned` pinned until the process ends */
    if (!device_has_quirk(&device->info, QUIRK_SERIAL_MARKERS) &&
        !device_has_quirk(&device->info, QUIRK_SLOW_EVENTS))
        return true;
    /* device_memory_new() writes a zero to the first byte, which is the one that gets copied. */
    device->beacon = device_memory_new(device, PAGE_BYTES, error);
    return device->beacon && (pin = device_memory_wrap(device, &pinned, sizeof pinned, error));
}

static bool copy_zero(Stream *stream, void *to, Fence **fence, Error *error)
{
    return stream_read(stream, to, (DeviceAddress){stream->device->beacon, 0}, 1, fence, error);
}

Fence *stream_mark_by_copy(Stream *stream, Error *error)
{
    if (!stream->device->beacon)
        return stream_mark(stream, error);
    /* In rotation, so that streams which run at once do not write the same byte. */
    static uint32_t marks;
    Fence *fence = NULL;
    copy_zero(stream, &pinned.targets[marks++ % COUNT_OF(pinned.targets)], &fence, error);
    return fence;
}

Fence *stream_mark_by_flag(Stream *stream, Error *error)
{
    static uint32_t marks;
    Flag *flag = &pinned.flags[marks++ % COUNT_OF(pinned.flags)];
    if (!USES_FLAGS || flag->is_taken || !stream->device->beacon)
        return stream_mark_by_copy(stream, error);

    Fence *fence;
    cl_event *unused;
    if (!fence_prepare(&fence, &unused, error))
        return NULL;
    fence->flag = flag;
    fence->stream = stream;
    flag->is_taken = true;
    atomic_store(&flag->is_set, true);
    if (copy_zero(stream, (void *)&flag->is_set, NULL, error))
        return fence;
    fence_unref(fence);
    return NULL;
}

bool stream_read_with_flag(Stream *stream, void *to, DeviceAddress from, uint64_t size,
                           Fence **fence, Error *error)
{
    /* It changes every time, so that no data can keep matching it. */
    static uint32_t pattern;
    pattern += 0x9e3779b9;
    for (uint64_t at = 0; at < size; at += sizeof pattern)
        ((uint32_t *)to)[at / sizeof pattern] = pattern;
    if (!stream_read(stream, to, from, size, NULL, error))
        return false;
    /* The read is under way, so its caller must not take a failure here for a refusal. */
    Error ignored;
    if ((*fence = stream_mark_by_flag(stream, &ignored)))
        (*fence)->download = (Download){to, size, pattern};
    return true;
}

bool beacon_sees_download(const Fence *fence)
{
    const Download *download = &fence->download;
    bool has_pattern = false;
    for (uint64_t at = 0; at < download->size; at += sizeof download->pattern)
        has_pattern |= download->words[at / sizeof download->pattern] == download->pattern;
    return !has_pattern;
}
