#include "client/icd/core/queue.h"

#include <stdlib.h>

#include "client/c/base/output.h"
#include "client/icd/core/event.h"

/* A program that never waits would otherwise gather dependencies without end. */
#define DEPENDENCIES_PER_CHECKPOINT 64

typedef struct {
    Question question;
    Queue *queue;
    uint64_t sequence;
} Checkpoint;

/* A queue's own messages go between the writing of a command's arguments and its sending, so they
 * cannot share its memory. */
static MapWriter own_arguments(void)
{
    static Writer writer;
    writer_rewind(&writer, 0);
    return map_begin(&writer);
}

static void deinit(void *object)
{
    Queue *queue = object;
    if (queue->id)
        link_free(queue->link, 0, queue->id);
    id_give_back(queue->id);
    object_drop(queue->context);
}

cl_int queue_new(Context *context, unsigned slot, cl_command_queue_properties properties,
                 Queue **made)
{
    Queue *queue = *made = object_new(OBJECT_QUEUE, sizeof *queue, deinit);
    if (!queue)
        return CL_OUT_OF_HOST_MEMORY;
    queue->context = object_hold(context);
    queue->slot = slot;
    queue->link = context->links[slot];
    queue->properties = properties;
    TAILQ_INIT(&queue->events);
    TAILQ_INIT(&queue->reads);
    STAILQ_INIT(&queue->dependencies);
    STAILQ_INIT(&queue->held);

    /* A program that only asks about devices never pays for the rings. */
    driver_unlock();
    channel_start_rings(queue->link->channel);
    driver_lock();

    uint32_t id = id_take();
    MapWriter map = own_arguments();
    writer_u64(map_key(&map, "id"), id);
    if (properties & CL_QUEUE_PROFILING_ENABLE)
        writer_bool(map_key(&map, "timing"), true);
    if (link_allocate(queue->link, message_of("queue.create", &map))) {
        id_give_back(id);
        return CL_OUT_OF_RESOURCES;
    }
    queue->id = id;
    return CL_SUCCESS;
}

/* NOLINTBEGIN(misc-no-recursion): each queue is entered once, as `done` is set first. */
static void settle_dependencies(Queue *queue)
{
    for (Dependency *first; (first = STAILQ_FIRST(&queue->dependencies)) &&
                            (queue->failure || first->sequence <= queue->done);) {
        STAILQ_REMOVE_HEAD(&queue->dependencies, entry);
        queue->dependency_count--;
        if (!queue->failure)
            queue_advance(first->event->queue, first->event->sequence);
        object_drop(first->event);
        free(first);
    }
}

void queue_advance(Queue *queue, uint64_t sequence)
{
    if (queue->failure || sequence <= queue->done)
        return;
    object_hold(queue);
    queue->done = sequence;
    settle_dependencies(queue);
    for (Event *event; (event = TAILQ_FIRST(&queue->events)) && event->sequence <= sequence;)
        event_set_status(event, CL_COMPLETE);
    object_drop(queue);
}
/* NOLINTEND(misc-no-recursion) */

void queue_fail(Queue *queue, cl_int status, const char *reason)
{
    if (queue->failure)
        return;
    object_hold(queue);
    /* These two are the codes that any enqueue may return. */
    queue->failure = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ? status : CL_OUT_OF_RESOURCES;
    if (reason)
        context_report(queue->context, reason);
    settle_dependencies(queue);
    for (Event *event; (event = TAILQ_FIRST(&queue->events));)
        event_set_status(event, queue->failure);
    driver_announce();
    object_drop(queue);
}

cl_int queue_status(Queue *queue)
{
    if (!queue->failure && link_status(queue->link)) {
        Failure failure = {0};
        channel_explain(queue->link->channel, &failure);
        queue_fail(queue, CL_OUT_OF_RESOURCES, failure.message);
        failure_deinit(&failure);
    }
    return queue->failure;
}

void queue_take_verdict(Queue *queue, uint64_t sequence, const Request *request, cl_int status)
{
    if (!status) {
        queue_advance(queue, sequence);
    } else if (!request->status) {
        queue_fail(queue, status, "a request could not be sent, or its answer made no sense");
    } else {
        Failure failure = {0};
        request_explain(queue->link->channel, request, &failure);
        queue_fail(queue, status, failure_cause(&failure));
        failure_deinit(&failure);
    }
}

bool queue_has_host_work(const Queue *queue)
{
    return !TAILQ_EMPTY(&queue->reads) || queue->may_have_printed || queue->unread_outputs;
}

static void conclude_checkpoint(Question *question, cl_int status)
{
    Checkpoint *checkpoint = (Checkpoint *)question;
    if (question->take_result)
        checkpoint->queue->unread_outputs--;
    queue_take_verdict(checkpoint->queue, checkpoint->sequence, &question->request, status);
    object_drop(checkpoint->queue);
}

static void ask(Queue *queue, Message message, bool (*take_result)(Question *question))
{
    Checkpoint *checkpoint = malloc(sizeof *checkpoint);
    if (!checkpoint) {
        queue_fail(queue, CL_OUT_OF_HOST_MEMORY, "this process ran out of memory");
        return;
    }
    *checkpoint = (Checkpoint){{.take_result = take_result, .conclude = conclude_checkpoint},
                               object_hold(queue),
                               queue->sent};
    queue->asked = queue->sent;
    message.queue = queue->id;
    link_ask(queue->link, message, &checkpoint->question);
}

static bool print_output(Question *question)
{
    output_write(question->request.result);
    return true;
}

void queue_collect_output(Queue *queue)
{
    if (!queue->may_have_printed)
        return;
    queue->may_have_printed = false;
    queue->unread_outputs++;
    ask(queue, (Message){.method = "output.read"}, print_output);
}

void queue_send_checkpoint(Queue *queue, uint32_t event_id)
{
    queue_collect_output(queue);
    MapWriter map = own_arguments();
    if (event_id)
        writer_u64(map_key(&map, "id"), event_id);
    else
        writer_bool(map_key(&map, "resume"), false);
    ask(queue, message_of(event_id ? "event.mark" : "sync", &map), NULL);
}

cl_int queue_send_timestamp(Queue *queue, uint32_t *event_id)
{
    MapWriter map = own_arguments();
    writer_bool(map_key(&map, "resume"), false);
    Message message = message_of("sync", &map);
    message.queue = queue->id;
    message.event = *event_id = id_take();
    return link_notify(queue->link, message);
}

void queue_confirm(Queue *queue)
{
    queue_collect_output(queue);
    if (queue->asked < queue->sent && queue->done < queue->sent && !queue->failure)
        queue_send_checkpoint(queue, 0);
}

void queue_flush(Queue *queue)
{
    /* A program that flushes and later asks about an event expects to find it complete. */
    if (queue->may_have_printed || queue->dependency_count || !TAILQ_EMPTY(&queue->events))
        queue_confirm(queue);
    if (queue_has_host_work(queue) || (queue->object.references == 0 && queue->done < queue->asked))
        link_attend(queue->link);
}

typedef struct {
    const Queue *queue;
    uint64_t sequence;
} Goal;

static bool is_reached(const void *subject)
{
    const Goal *goal = subject;
    return goal->queue->done >= goal->sequence || goal->queue->failure;
}

cl_int queue_await(Queue *queue, uint64_t sequence)
{
    object_hold(queue);
    while (queue->sent < sequence && !queue_status(queue))
        driver_wait();
    Goal goal = {queue, sequence};
    if (!is_reached(&goal) && queue->asked < sequence) {
        queue->marks_events |= sequence < queue->sent;
        queue_confirm(queue);
    }
    if (!is_reached(&goal))
        link_wait(queue->link, is_reached, &goal);
    cl_int status = queue->done >= sequence ? CL_SUCCESS : queue_status(queue);
    object_drop(queue);
    return status;
}

cl_int queue_depend(Queue *queue, uint64_t sequence, Event *event)
{
    if (!event->id) {
        event->queue->marks_events |= event->sequence < event->queue->sent;
        event_mark(event);
    }
    Dependency *dependency = malloc(sizeof *dependency);
    if (!dependency)
        return CL_OUT_OF_HOST_MEMORY;
    *dependency = (Dependency){sequence, .event = object_hold(event)};
    STAILQ_INSERT_TAIL(&queue->dependencies, dependency, entry);
    if (++queue->dependency_count % DEPENDENCIES_PER_CHECKPOINT == 0) {
        queue_confirm(queue);
        link_attend(queue->link);
    }

    MapWriter map = own_arguments();
    writer_u64(map_key(&map, "id"), event->id);
    Message message = message_of("queue.wait", &map);
    message.queue = queue->id;
    return link_notify(queue->link, message);
}
