#include "client/c/queues/event.h"

#include "client/c/connection/staging.h"
#include "proto/checked.h"

struct clmux_event {
    Handle handle;
    atomic_bool follows_printing; /* kernels before it may have printed what nobody has fetched */
};

static clmux_status event_new(clmux_connection *connection, clmux_event **event)
{
    if (event)
        *event = NULL;
    clmux_status status = connection_enter_for(connection, "events");
    if (status)
        return status;
    if (!event)
        return connection_refuse_null(connection, "event");
    *event = handle_new(connection, HANDLE_EVENT, sizeof **event, 0);
    return *event ? CLMUX_OK : CLMUX_OUT_OF_MEMORY;
}

clmux_status event_attach(clmux_connection *connection, clmux_event **event)
{
    clmux_status status = event_new(connection, event);
    if (!status)
        connection->event_id = (*event)->handle.id;
    return status;
}

clmux_status event_hand_over(clmux_connection *connection, clmux_status command,
                             clmux_event **event)
{
    connection->event_id = 0;
    if (command) {
        handle_mark_absent(&(*event)->handle);
        handle_free(&(*event)->handle);
        *event = NULL;
    } else {
        (*event)->follows_printing = connection->may_have_printed;
    }
    return command;
}

static MapWriter begin(clmux_connection *connection, const clmux_event *event, const char *method)
{
    MapWriter map = map_begin(rpc_begin(connection, method));
    writer_u64(map_key(&map, "id"), event->handle.id);
    return map;
}

clmux_status clmux_event_mark(clmux_queue *queue, clmux_event **event)
{
    clmux_status status = event_new(queue, event);
    if (status)
        return status;
    begin(queue, *event, "event.mark");
    return event_hand_over(queue, rpc_queue(queue), event);
}

static clmux_status enter(clmux_connection *connection, const clmux_event *event)
{
    clmux_status status = connection_enter(connection);
    return status ? status : handle_check(connection, event, HANDLE_EVENT, "event");
}

clmux_status clmux_queue_wait_event(clmux_queue *queue, clmux_event *event)
{
    clmux_status status = enter(queue, event);
    if (status)
        return status;
    begin(queue, event, "queue.wait");
    return rpc_queue(queue);
}

/* The text comes only once the asking queue has finished, and every queue of the caller's may have
 * later work. So a new queue asks, as it is freed. */
static void collect_printing(clmux_connection *connection, clmux_event *event)
{
    clmux_queue *idle;
    if (atomic_exchange(&event->follows_printing, false) &&
        clmux_queue_create(connection, &idle) == CLMUX_OK) {
        idle->may_have_printed = true;
        clmux_queue_free(idle);
    }
}

static bool read_state(const Value *answer, clmux_event_state *state)
{
    static const char *const names[] = {[CLMUX_EVENT_PENDING] = "pending",
                                        [CLMUX_EVENT_COMPLETE] = "complete",
                                        [CLMUX_EVENT_FAILED] = "failed"};
    const Value *found = value_find(answer, "state");
    Text name;
    for (size_t i = 0; found && value_get_text(found, &name) && i < COUNT_OF(names); i++) {
        if (text_is(name, names[i])) {
            *state = (clmux_event_state)i;
            return true;
        }
    }
    return false;
}

clmux_status clmux_event_query(clmux_connection *connection, clmux_event *event,
                               clmux_event_state *state)
{
    clmux_status status = enter(connection, event);
    if (status)
        return status;
    if (!state)
        return connection_refuse_null(connection, "state");
    const Value *answer;
    begin(connection, event, "event.info");
    if ((status = rpc_call(connection, &answer)))
        return status;
    if (!read_state(answer, state))
        return rpc_reject_answer(connection);
    if (*state == CLMUX_EVENT_COMPLETE)
        collect_printing(connection, event);
    return CLMUX_OK;
}

static clmux_status await(clmux_connection *connection, const clmux_event *event, double seconds,
                          const Value **answer)
{
    MapWriter map = begin(connection, event, "event.wait");
    return rpc_call_with_timeout(connection, &map, seconds, answer);
}

clmux_status clmux_event_wait(clmux_connection *connection, clmux_event *event, double seconds)
{
    clmux_status status = enter(connection, event);
    if (!status && !(status = await(connection, event, seconds, NULL)))
        collect_printing(connection, event);
    return status;
}

clmux_status clmux_event_times(clmux_connection *connection, clmux_event *event, clmux_times *times)
{
    clmux_status status = enter(connection, event);
    if (status)
        return status;
    if (!times)
        return connection_refuse_null(connection, "times");
    const Value *answer;
    if ((status = await(connection, event, CLMUX_FOREVER, &answer)))
        return status;
    bool has_times = answer_number(answer, "queued_ns", &times->queued_ns) &&
                     answer_number(answer, "submitted_ns", &times->submitted_ns) &&
                     answer_number(answer, "started_ns", &times->started_ns) &&
                     answer_number(answer, "ended_ns", &times->ended_ns);
    collect_printing(connection, event);
    if (!has_times)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "the event has no times; only the event of a command has, such as "
                               "that of clmux_dispatch_with_event()");
    return CLMUX_OK;
}

void clmux_event_free(clmux_event *event)
{
    handle_free((Handle *)event);
}

uint32_t clmux_event_id(const clmux_event *event)
{
    return event ? event->handle.id : 0;
}
