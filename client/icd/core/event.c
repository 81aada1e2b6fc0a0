#include "client/icd/core/event.h"

#include "proto/checked.h"

static void leave_queue(Event *event)
{
    Queue *queue = event->queue;
    TAILQ_REMOVE(&queue->events, event, entry);
    if (queue->last_sent == event)
        queue->last_sent = NULL;
    queue->link->events_with_callbacks -= event->is_attended;
    event->is_attended = false;
}

/* On the event's own queue: if the daemon refused the command it has no such event, and the `free`
 * would halt any other. */
static void free_id(const Event *event, uint32_t id)
{
    if (id)
        link_free(event->queue->link, event->queue->id, id);
    id_give_back(id);
}

static void deinit(void *object)
{
    Event *event = object;
    if (event->queue) {
        if (!event_is_finished(event))
            leave_queue(event);
        free_id(event, event->first_id);
        free_id(event, event->id);
    }
    object_drop(event->queue);
    object_drop(event->context);
}

Event *event_new_user(Context *context)
{
    Event *event = object_new(OBJECT_EVENT, sizeof *event, deinit);
    if (!event)
        return NULL;
    event->context = object_hold(context);
    event->type = CL_COMMAND_USER;
    event->status = CL_SUBMITTED;
    STAILQ_INIT(&event->callbacks);
    return event;
}

Event *event_new(Queue *queue, uint64_t sequence, cl_command_type type)
{
    Event *event = event_new_user(queue->context);
    if (!event)
        return NULL;
    event->queue = object_hold(queue);
    event->sequence = sequence;
    event->type = type;
    event->status = CL_QUEUED;
    TAILQ_INSERT_TAIL(&queue->events, event, entry);
    return event;
}

/* A callback gets the status that it was registered for, or the error. */
static bool falls_due(Callback *callback, const Event *event)
{
    if (event->status > callback->status)
        return false;
    if (event->status < 0)
        callback->status = event->status;
    return true;
}

static void post_due_callbacks(Event *event)
{
    for (Callback *first; (first = STAILQ_FIRST(&event->callbacks)) && falls_due(first, event);) {
        STAILQ_REMOVE_HEAD(&event->callbacks, entry);
        callback_post(first);
    }
}

static void confirm(Event *event)
{
    Queue *queue = event->queue;
    if (queue->asked >= event->sequence)
        return;
    queue->marks_events |= event->sequence < queue->sent;
    queue_confirm(queue);
}

/* Nobody need ever wait for an event with callbacks, so the driver does. */
static void attend(Event *event)
{
    if (!event->queue || event->status != CL_SUBMITTED || event->is_attended ||
        STAILQ_EMPTY(&event->callbacks))
        return;
    Link *link = event->queue->link;
    event->is_attended = true;
    link->events_with_callbacks++;
    confirm(event);
    link_attend(link);
}

void event_set_status(Event *event, cl_int status)
{
    if (event_is_finished(event))
        return;
    event->status = status;
    if (!event->queue || status < 0)
        driver_announce();
    if (event->queue && event_is_finished(event))
        leave_queue(event);
    post_due_callbacks(event);
    attend(event);
}

void event_mark(Event *event)
{
    bool is_on_wire = event->id;
    if (!is_on_wire)
        event->id = id_take();
    queue_send_checkpoint(event->queue, is_on_wire ? 0 : event->id);
}

void event_poll(Event *event)
{
    if (!event->queue || event_is_finished(event) || queue_status(event->queue))
        return;
    if (event->status == CL_SUBMITTED)
        confirm(event);
    link_poll(event->queue->link);
}

void event_await(Event *event)
{
    Queue *queue = event->queue;
    /* A command that is held back may be terminated, and then its queue's progress is no matter. */
    while (event->status == (queue ? CL_QUEUED : CL_SUBMITTED) && !(queue && queue_status(queue)))
        driver_wait();
    if (!event_is_finished(event))
        queue_await(queue, event->sequence);
}

cl_int event_add_callback(Event *event, const Callback *model)
{
    Callback *callback = callback_copy(model), *before = NULL;
    if (!callback)
        return CL_OUT_OF_HOST_MEMORY;
    callback->subject = object_hold(event);
    callback->holds_subject = true;
    if (falls_due(callback, event)) {
        callback_defer(callback);
        return CL_SUCCESS;
    }

    /* The list is in the order in which its callbacks fall due. */
    for (Callback *other = STAILQ_FIRST(&event->callbacks);
         other && other->status >= callback->status; other = STAILQ_NEXT(other, entry))
        before = other;
    if (before)
        STAILQ_INSERT_AFTER(&event->callbacks, before, callback, entry);
    else
        STAILQ_INSERT_HEAD(&event->callbacks, callback, entry);
    attend(event);
    return CL_SUCCESS;
}

static cl_int read_times(Link *link, uint32_t id, cl_ulong times[TIME_COUNT])
{
    static const char *const keys[] = {"queued_ns", "submitted_ns", "started_ns", "ended_ns"};
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), id);
    Request request;
    cl_int status = link_call(link, message_of("event.wait", &map), &request);
    for (size_t i = 0; !status && i < TIME_COUNT; i++) {
        const Value *value = value_find(request.result, keys[i]);
        Integer time;
        if (value && value_get_integer(value, &time))
            times[i] = time.magnitude;
        else
            status = CL_PROFILING_INFO_NOT_AVAILABLE;
    }
    link_release(link, &request);
    return status;
}

cl_int event_fetch_times(Event *event)
{
    if (event->has_times)
        return CL_SUCCESS;
    cl_ulong times[TIME_COUNT] = {0};
    TRY(read_times(event->queue->link, event->id, times));
    cl_ulong ended = times[TIME_ENDED];
    if (event->first_id)
        TRY(read_times(event->queue->link, event->first_id, times));
    times[TIME_ENDED] = ended;
    for (size_t i = 0; i < TIME_COUNT; i++)
        event->times[i] = max_u64(times[i], i ? event->times[i - 1] : 0);
    event->has_times = true;
    return CL_SUCCESS;
}
