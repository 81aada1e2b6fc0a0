/* Further queues on a connection, and the events that relate them. */
#include <inttypes.h>

#include "daemon/clients/client_queue.h"
#include "daemon/clients/ordering.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/priority_argument.h"
#include "daemon/methods/table.h"

#define ARG_IS_NEW_QUEUE ARG_NEW_ID, ROLE_CREATE, &client_queue_type

static Step check_room(Call *call)
{
    uint64_t count = call->client->queue_count, limit = call->runtime->settings.queues;
    if (count < limit)
        return STEP_DONE;
    error_format(call->error, ERROR_QUOTA_EXCEEDED,
                 "this connection has %" PRIu64 " queues besides queue 0, which is the limit; free "
                 "some, or raise --queues",
                 count);
    error_set_amounts(call->error, 1, count, limit);
    return STEP_FAILED;
}

static void write_id(Call *call, uint32_t id)
{
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), id);
}

#define CREATE_ARGUMENTS(X)                                                                        \
    X(id, NEW_QUEUE, OPTIONAL) X(timing, FLAG, OPTIONAL) X(priority, TEXT, OPTIONAL)

/* The very next message may name the queue, so it must exist before that one is read. */
METHOD(queue_create, "queue.create", CREATE_ARGUMENTS, METHOD_UNQUEUED | METHOD_HOLDS_INPUT)
{
    const Slot *slot = call_find_slot(call, args->id.number);
    if (slot && ordering_find_creator(call->message, slot))
        return call_fail(call, ERROR_ALREADY_EXISTS,
                         "id %" PRIu64 " is about to be created by an earlier message; choose "
                         "another",
                         args->id.number);
    Priority priority = call->client->owner->priority;
    TRY(priority_argument(call, &args->priority, &priority));
    TRY(check_room(call));
    Charge charge;
    TRY(account_charge(call->client->account, call->task, CHARGE_QUEUE, CLIENT_QUEUE_BYTES,
                       &charge));
    ClientQueue *queue = client_queue_new(call->client, charge);
    TRY(work_keep(call->work, queue));
    queue->work.queue->wants_timing = args->timing.number;
    if (args->priority.given)
        queue->work.queue->priority = priority;
    queue->halt.queue_id = call_add(call, args->id.number, queue)->id;
    queue->work.queue->id = queue->halt.queue_id;
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), queue->halt.queue_id);
    writer_string(map_key(&map, "priority"), priority_name(priority));
    return STEP_DONE;
}

#define MARK_ARGUMENTS(X) X(id, NEW_EVENT, OPTIONAL)

METHOD(event_mark, "event.mark", MARK_ARGUMENTS, METHOD_NO_EVENT)
{
    Event *event = event_new(false);
    TRY(work_keep(call->work, event));
    TRY(queue_record(call->work->queue, call->task, event));
    write_id(call, call_add(call, args->id.number, event)->id);
    return STEP_DONE;
}

static Step pass_on_failure(Call *call, const Event *event)
{
    call->inherited = (Halt *)event->failure;
    return event->failure ? STEP_FAILED : STEP_DONE;
}

#define FOLLOW_ARGUMENTS(X) X(id, EVENT, REQUIRED)

METHOD(queue_wait, "queue.wait", FOLLOW_ARGUMENTS, 0)
{
    const Event *event = args->id.object;
    TRY(pass_on_failure(call, event));
    if (ticket_has_passed(event->ticket))
        return STEP_DONE;
    TRY(queue_ready(call->work->queue, call->task));
    return queue_follow(call->work->queue, call->task, event->ticket);
}

/* Leaves `event` NULL while the message that makes it is still waiting in its queue. */
static Step find_event(Call *call, uint64_t id, const Event **event)
{
    const Slot *slot = call_find_slot(call, id);
    *event = NULL;
    if ((slot && ordering_find_creator(call->message, slot)) ||
        (*event = call_find(call, id, &event_type)))
        return STEP_DONE;
    return call_blame(call, "id ");
}

static void describe(const Event *event, Writer *writer)
{
    const char *state = "pending";
    if (event && event->failure)
        state = "failed";
    else if (event && ticket_has_passed(event->ticket))
        state = "complete";
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "state"), state);
    if (!event || !event->has_timestamps)
        return;
    writer_u64(map_key(&map, "queued_ns"), event->timestamps.queued_ns);
    writer_u64(map_key(&map, "submitted_ns"), event->timestamps.submitted_ns);
    writer_u64(map_key(&map, "started_ns"), event->timestamps.started_ns);
    writer_u64(map_key(&map, "ended_ns"), event->timestamps.ended_ns);
}

#define INFO_ARGUMENTS(X) X(id, WATCHED, REQUIRED)

METHOD(event_info, "event.info", INFO_ARGUMENTS, METHOD_UNQUEUED | METHOD_NEEDS_REQUEST)
{
    const Event *event;
    TRY(find_event(call, args->id.number, &event));
    describe(event, call->result);
    return STEP_DONE;
}

typedef struct {
    Timeout *timeout;
} WaitProgress;

#define WAIT_ARGUMENTS(X) X(id, WATCHED, REQUIRED) X(timeout, ANY, OPTIONAL)

METHOD(event_wait, "event.wait", WAIT_ARGUMENTS, METHOD_UNQUEUED | METHOD_NEEDS_REQUEST)
{
    const Event *event;
    double seconds;
    TRY(arg_timeout(call, &args->timeout, &seconds));
    TRY(find_event(call, args->id.number, &event));
    if (event && ticket_has_passed(event->ticket)) {
        TRY(pass_on_failure(call, event));
        describe(event, call->result);
        return STEP_DONE;
    }

    bool has_expired;
    TRY(timeout_check(call, seconds, &CALL_PROGRESS(call, WaitProgress)->timeout, &has_expired));
    if (has_expired)
        return call_fail(call, ERROR_TIMED_OUT, "the event is still pending after %g seconds",
                         seconds);
    if (event)
        return ticket_await(event->ticket, call->task);
    return ordering_await_creation(call->message, call_find_slot(call, args->id.number), call->task,
                                   &call->is_parked);
}
