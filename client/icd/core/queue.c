#include "client/icd/core/queue.h"

#include <stdlib.h>

#include "client/c/base/output.h"
#include "client/icd/core/event.h"
#include "proto/priority.h"

/* A program that never waits would otherwise gather dependencies and profiled events without
 * end, here and in the daemon. */
#define UNCONFIRMED_COMMANDS_MAX 4096

typedef struct {
    Question question;
    Queue *queue;
    uint64_t sequence;
} Checkpoint;

Message queue_empty_command(const Queue *queue)
{
    static const char map[] = "\x81\xa6resume\xc2";
    return (Message){"sync", .arguments = {map, sizeof map - 1}, .queue = queue->id};
}

static void close_wire_queue(Queue *queue)
{
    if (queue->id)
        link_free(queue->link, 0, queue->id);
    id_give_back(queue->id);
    queue->id = 0;
}

/* An event keeps its queue alive, often for ever, and the daemon allows only so many queues. */
static void close_if_abandoned(Queue *queue)
{
    if (queue->object.references == 0 && queue->done == queue->enqueued && !queue->failure)
        close_wire_queue(queue);
}

static void drop_first_dependency(Queue *queue)
{
    Dependency *first = STAILQ_FIRST(&queue->dependencies);
    STAILQ_REMOVE_HEAD(&queue->dependencies, entry);
    object_drop(first->event);
    free(first);
}

static void deinit(void *object)
{
    Queue *queue = object;
    while (!STAILQ_EMPTY(&queue->dependencies))
        drop_first_dependency(queue);
    close_wire_queue(queue);
    object_drop(queue->context);
}

/* A program's hint orders its own queues. It moves one step from the priority that the user gave
 * the program, so that it cannot undo that choice altogether. */
static void add_priority(const Queue *queue, MapWriter *arguments)
{
    const clmux_value *greeting = channel_greeting(queue->link->channel);
    const char *name = clmux_value_string(clmux_value_get(greeting, "priority"));
    Priority own;
    if (!queue->priority_step || !name || !priority_parse(text_of(name), &own))
        return;
    int level = (int)own + queue->priority_step;
    if (level >= PRIORITY_LOW && level <= PRIORITY_HIGH)
        writer_string(map_key(arguments, "priority"), priority_name((Priority)level));
}

cl_int queue_open(Queue *queue)
{
    if (queue->id)
        return CL_SUCCESS;
    uint32_t id = id_take();
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), id);
    if (queue->properties & CL_QUEUE_PROFILING_ENABLE)
        writer_bool(map_key(&map, "timing"), true);
    add_priority(queue, &map);
    cl_int status = link_allocate(queue->link, message_of("queue.create", &map));
    if (!status && !queue->id) {
        queue->id = id;
        return CL_SUCCESS;
    }
    /* Another thread was quicker. */
    if (!status)
        link_free(queue->link, 0, id);
    id_give_back(id);
    return status ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int queue_new(Context *context, unsigned slot, cl_command_queue_properties properties,
                 int priority_step, Queue **made)
{
    Queue *queue = *made = object_new(OBJECT_QUEUE, sizeof *queue, deinit);
    if (!queue)
        return CL_OUT_OF_HOST_MEMORY;
    queue->context = object_hold(context);
    queue->slot = slot;
    queue->link = context->links[slot];
    queue->properties = properties;
    queue->priority_step = priority_step;
    TAILQ_INIT(&queue->events);
    TAILQ_INIT(&queue->profiled);
    TAILQ_INIT(&queue->reads);
    STAILQ_INIT(&queue->dependencies);
    STAILQ_INIT(&queue->held);

    /* A program that only asks about devices never pays for the rings. */
    driver_unlock();
    channel_start_rings(queue->link->channel);
    driver_lock();
    return queue_open(queue);
}

/* NOLINTBEGIN(misc-no-recursion): a queue is entered once: its state is set first. */
static void settle_dependencies(Queue *queue)
{
    for (const Dependency *first; (first = STAILQ_FIRST(&queue->dependencies)) &&
                                  (queue->failure || first->sequence <= queue->done);) {
        if (!queue->failure)
            queue_advance(first->event->queue, first->event->sequence);
        drop_first_dependency(queue);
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
    close_if_abandoned(queue);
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
        bool is_inherited = channel_explain(queue->link->channel, &failure) == CLMUX_FORKED;
        queue_fail(queue, CL_OUT_OF_RESOURCES,
                   is_inherited ? "this OpenCL context was made before a fork and belongs to the "
                                  "parent; create another in the child"
                                : failure.message);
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

cl_int queue_send_timestamp(Queue *queue, uint32_t *event_id)
{
    Message message = queue_empty_command(queue);
    message.event = *event_id = id_take();
    return link_notify(queue->link, message);
}

void queue_confirm(Queue *queue)
{
    queue_collect_output(queue);
    if (queue->asked < queue->sent && queue->done < queue->sent && !queue->failure)
        ask(queue, queue_empty_command(queue), NULL);
}

void queue_flush(Queue *queue)
{
    /* A program that flushes and later asks about an event expects to find it complete. */
    bool is_abandoned = queue->object.references == 0 && queue->object.holds > 1;
    if (queue->may_have_printed || !TAILQ_EMPTY(&queue->events) || is_abandoned)
        queue_confirm(queue);
    if (queue_has_host_work(queue) || (is_abandoned && queue->done < queue->asked))
        link_attend(queue->link);
    close_if_abandoned(queue);
}

void queue_limit_unconfirmed(Queue *queue)
{
    if (queue->sent - queue->asked >= UNCONFIRMED_COMMANDS_MAX &&
        (!STAILQ_EMPTY(&queue->dependencies) ||
         (queue->last_sent && queue->properties & CL_QUEUE_PROFILING_ENABLE))) {
        queue_confirm(queue);
        link_attend(queue->link);
    }
}

void queue_release(Queue *queue)
{
    object_release(object_hold(queue));
    /* Bindings retain and release a queue all the time. As commands are sent at once, only the last
     * release needs the flush that the specification implies. */
    if (queue->object.references == 0) {
        /* The program may be about to exit, and what its kernels printed would be lost. */
        if (queue->may_have_printed || queue->unread_outputs)
            queue_await(queue, queue->sent);
        queue_flush(queue);
    }
    object_drop(queue);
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
    event->queue->marks_events |= !event->id && event->sequence < event->queue->sent;
    TRY(event_mark(event));
    Dependency *dependency = malloc(sizeof *dependency);
    if (!dependency)
        return CL_OUT_OF_HOST_MEMORY;
    *dependency = (Dependency){sequence, .event = object_hold(event)};
    STAILQ_INSERT_TAIL(&queue->dependencies, dependency, entry);

    IdArguments arguments;
    Message message = message_about("queue.wait", event->id, &arguments);
    message.queue = queue->id;
    return link_notify(queue->link, message);
}
