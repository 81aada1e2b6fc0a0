#include "client/icd/core/profile.h"

#include <stdlib.h>

#include "proto/checked.h"

#define KEPT_EVENTS_MAX 512

/* Asks for the timestamps of one id, of which the event takes those from `from` to before `to`. */
typedef struct {
    Question question;
    Event *event;
    EventTime from, to;
} TimeQuestion;

static void conclude(Question *question, cl_int status)
{
    static const char *const keys[] = {"queued_ns", "submitted_ns", "started_ns", "ended_ns"};
    const TimeQuestion *asked = (TimeQuestion *)question;
    Event *event = asked->event;
    for (size_t i = asked->from; !status && i < asked->to; i++) {
        const Value *value = value_find(question->request.result, keys[i]);
        Integer time;
        if (value && value_get_integer(value, &time))
            event->times[i] = time.magnitude;
        else
            status = CL_PROFILING_INFO_NOT_AVAILABLE;
    }
    event->times_status = status ? status : event->times_status;
    event->times_due--;
    object_drop(event);
}

static void ask(Event *event, uint32_t id, EventTime from, EventTime to)
{
    TimeQuestion *asked = malloc(sizeof *asked);
    if (!asked) {
        event->times_status = CL_OUT_OF_HOST_MEMORY;
        return;
    }
    *asked = (TimeQuestion){{.conclude = conclude}, object_hold(event), from, to};
    event->times_due++;
    IdArguments arguments;
    link_ask(event->queue->link, message_about("event.wait", id, &arguments), &asked->question);
}

static void ask_for_all(Event *event)
{
    profile_forget(object_hold(event));
    if (event->first_id)
        ask(event, event->first_id, TIME_QUEUED, TIME_ENDED);
    ask(event, event->id, event->first_id ? TIME_ENDED : TIME_QUEUED, TIME_COUNT);
    event_free_ids(event);
    object_drop(event);
}

void profile_keep(Event *event)
{
    Queue *queue = event->queue;
    TAILQ_INSERT_TAIL(&queue->profiled, event, entry);
    event->is_kept = true;
    if (++queue->profiled_count > KEPT_EVENTS_MAX) {
        ask_for_all(TAILQ_FIRST(&queue->profiled));
        link_attend(queue->link);
    }
}

void profile_forget(Event *event)
{
    if (!event->is_kept)
        return;
    TAILQ_REMOVE(&event->queue->profiled, event, entry);
    event->queue->profiled_count--;
    event->is_kept = false;
}

static bool has_times(const void *event)
{
    return ((const Event *)event)->times_due == 0;
}

cl_int profile_fetch(Event *event)
{
    if (event->is_kept)
        ask_for_all(event);
    if (!has_times(event))
        TRY(link_wait(event->queue->link, has_times, event));
    /* The specification promises this order, which two ids or a coarse clock might not give. */
    for (size_t i = 1; i < TIME_COUNT; i++)
        event->times[i] = max_u64(event->times[i], event->times[i - 1]);
    return event->times_status;
}
