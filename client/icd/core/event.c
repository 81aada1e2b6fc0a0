#include "client/icd/core/event.h"

#include "client/icd/core/profile.h"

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

void event_free_ids(Event *event)
{
    free_id(event, event->first_id);
    free_id(event, event->id);
    event->first_id = event->id = 0;
}

static void deinit(void *object)
{
    Event *event = object;
    if (event->queue) {
        if (!event_is_finished(event))
            leave_queue(event);
        profile_forget(event);
        event_free_ids(event);
    } else if (!event_is_finished(event)) {
        event->context->unset_user_events--;
    }
    object_drop(event->queue);
    object_drop(event->context);
}

static Event *allocate(Context *context, cl_command_type type, cl_int status)
{
    Event *event = object_new(OBJECT_EVENT, sizeof *event, deinit);
    if (!event)
        return NULL;
    event->context = object_hold(context);
    event->type = type;
    event->status = status;
    STAILQ_INIT(&event->callbacks);
    return event;
}

Event *event_new_user(Context *context)
{
    Event *event = allocate(context, CL_COMMAND_USER, CL_SUBMITTED);
    context->unset_user_events += event != NULL;
    return event;
}

Event *event_new(Queue *queue, uint64_t sequence, cl_command_type type)
{
    Event *event = allocate(queue->context, type, CL_QUEUED);
    if (!event)
        return NULL;
    event->queue = object_hold(queue);
    event->sequence = sequence;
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
    if (!event->queue) {
        event->failed_at = event->context->clock;
        event->context->unset_user_events--;
    }
    if (!event->queue || status < 0)
        driver_announce();
    if (event->queue && event_is_finished(event)) {
        leave_queue(event);
        if (status == CL_COMPLETE && event->id &&
            event->queue->properties & CL_QUEUE_PROFILING_ENABLE)
            profile_keep(event);
        else
            event_free_ids(event);
    }
    post_due_callbacks(event);
    attend(event);
}

cl_int event_mark(Event *event)
{
    if (event->id)
        return CL_SUCCESS;
    IdArguments arguments;
    Message message = message_about("event.mark", event->id = id_take(), &arguments);
    message.queue = event->queue->id;
    return link_notify(event->queue->link, message);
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
