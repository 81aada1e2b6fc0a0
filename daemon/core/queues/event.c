#include "daemon/core/queues/event.h"

#include <stdlib.h>

#include "daemon/opencl/stream.h"
#include "proto/checked.h"

static void event_destroy(Object *object)
{
    Event *event = (Event *)object;
    fence_unref(event->start);
    object_unref(event->failure);
    free(event);
}

const ObjectType event_type = {.name = "event", .destroy = event_destroy};

Event *event_new(bool is_timed)
{
    Event *event = calloc(1, sizeof *event);
    if (event) {
        object_init(&event->object, &event_type);
        event->is_timed = is_timed;
    }
    return event;
}

static bool read_device_times(const Event *event, Fence *end, Timestamps *times)
{
    if (event->start_is_launch)
        return fence_timestamps(event->start, times);

    /* The command ran between the end of the marker before it and the end of the fence after it. */
    Timestamps last;
    if (!fence_timestamps(event->start ? event->start : end, times) ||
        !fence_timestamps(end, &last))
        return false;
    times->started_ns = times->ended_ns;
    times->ended_ns = last.ended_ns;
    return true;
}

void event_read_timestamps(Event *event, Fence *end, EventClock *clock, uint64_t now_ns)
{
    Timestamps *times = &event->timestamps;
    event->has_timestamps = read_device_times(event, end, times);
    fence_unref(event->start);
    event->start = NULL;
    if (!event->has_timestamps)
        return;

    /* The command has just ended, however long ago it was queued, so its last timestamp is the one
     * that stands for now. */
    if (!clock->is_set)
        clock->origin_ns = max_u64(times->queued_ns, times->ended_ns) - (now_ns - clock->epoch_ns);
    clock->is_set = true;
    /* Drivers take the first two on the host and the others on the device, and the clocks of the
     * two can be slightly apart. The device's are the ones that must stay exact. */
    times->ended_ns = max_u64(times->ended_ns, times->started_ns);
    times->submitted_ns = min_u64(times->submitted_ns, times->started_ns);
    times->queued_ns = min_u64(times->queued_ns, times->submitted_ns);
    uint64_t *const all[] = {&times->queued_ns, &times->submitted_ns, &times->started_ns,
                             &times->ended_ns};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        uint64_t moved_ns = *all[i] - clock->origin_ns;
        *all[i] = moved_ns > INT64_MAX ? 0 : moved_ns;
    }
    clock->latest_ns = max_u64(clock->latest_ns, times->ended_ns);
}

uint64_t event_clock_epoch_for_heir(const EventClock *clock, uint64_t now_ns)
{
    return min_u64(clock->epoch_ns, now_ns - min_u64(clock->latest_ns, now_ns));
}
