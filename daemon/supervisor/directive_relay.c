#include "daemon/supervisor/directive_relay.h"

#include "daemon/common/log.h"
#include "daemon/supervisor/roll_call.h"
#include "proto/checked.h"

static bool is_about_trace(const ControlDirective *request)
{
    return request->kind == DIRECTIVE_START_TRACE || request->kind == DIRECTIVE_STOP_TRACE ||
           request->kind == DIRECTIVE_FLUSH_TRACE;
}

static bool is_reached(const RollCall *roll_call, const Child *child)
{
    const Child *asker = roll_call->asker;
    return child->user == asker->user ||
           (user_is_privileged(asker->identity.uid) && !is_about_trace(&roll_call->request));
}

static void answer(Child *asker, ControlOutcome outcome)
{
    asker->awaits_directive = false;
    channel_send(asker->channel, CONTROL_DIRECTIVE_DONE, &outcome);
}

static void finish(RollCall *roll_call)
{
    Child *asker = roll_call->asker;
    const ControlDirective *request = &roll_call->request;
    if (request->kind == DIRECTIVE_STOP_TRACE)
        asker->user->trace = (UserTrace){0};
    if (request->kind == DIRECTIVE_KILL && roll_call->clients)
        log_limited(LOG_LEVEL_INFO, "uid %u has dropped pid %d", asker->identity.uid, request->pid);
    answer(asker, (ControlOutcome){.token = request->token,
                                   .clients = roll_call->clients,
                                   .unresponsive = (uint32_t)roll_call->missing,
                                   .started_ns = asker->user->trace.order.started_ns});
}

static const RollCallType directive_type = {is_reached, finish};

/* For when nobody waits for the workers' last spans. */
static void stop_workers(const Child *collector)
{
    LIST_EACH (Child, child, &collector->supervisor->children, link)
        if (child->user == collector->user)
            channel_send(child->channel, CONTROL_DIRECTIVE,
                         &(ControlDirective){.kind = DIRECTIVE_STOP_TRACE});
}

static bool is_well_formed(const ControlDirective *request)
{
    return request->kind < DIRECTIVE_KIND_COUNT && request->priority < PRIORITY_COUNT &&
           request->span_limit <= SPANS_MAX;
}

static void begin(Child *asker, const ControlDirective *request)
{
    UserTrace *trace = &asker->user->trace;
    if ((request->kind == DIRECTIVE_START_TRACE && trace->collector) ||
        (request->kind == DIRECTIVE_STOP_TRACE && trace->collector != asker)) {
        answer(asker, (ControlOutcome){.token = request->token, .is_refused = true});
        return;
    }
    RollCall *roll_call = roll_call_new(&directive_type, asker, request);
    if (!roll_call)
        return;
    asker->awaits_directive = true;

    ControlDirective order = *request;
    order.token = roll_call->token;
    order.asker_uid = asker->identity.uid;
    order.started_ns = uv_hrtime();
    if (request->kind == DIRECTIVE_START_TRACE)
        *trace = (UserTrace){asker, request->token, order, request->span_limit, false};
    trace->is_stopping |= request->kind == DIRECTIVE_STOP_TRACE;
    /* A worker that is still starting has no clients to answer for, but must hear of a trace. */
    LIST_EACH (Child, child, &asker->supervisor->children, link)
        if (is_reached(roll_call, child) && (child->is_ready || is_about_trace(request)))
            channel_send(child->channel, CONTROL_DIRECTIVE, &order);
}

static void on_reply(Child *child, const ControlOutcome *reply)
{
    RollCall *roll_call = roll_call_find(&directive_type, reply->token, child);
    if (!roll_call)
        return;
    roll_call->clients +=
        (uint32_t)min_u64(reply->clients, roll_call_respondent(roll_call, child)->clients_left);
    roll_call_strike_off(roll_call, child);
}

static void relay_spans(Child *child, ControlSpans *spans)
{
    UserTrace *trace = &child->user->trace;
    if (!trace->spans_left || spans->token != trace->order.token ||
        spans->count > CONTROL_SPANS_PER_PACKET || spans->count == 0)
        return;
    spans->count = (uint32_t)min_u64(spans->count, trace->spans_left);
    for (Span *span = spans->items; span < spans->items + spans->count; span++) {
        if (span->kind >= SPAN_KIND_COUNT || span->priority >= PRIORITY_COUNT)
            return;
        span->name[sizeof span->name - 1] = '\0';
        span->worker_pid = child->identity.pid;
    }
    trace->spans_left -= spans->count;
    spans->token = trace->collector_token;
    channel_send(trace->collector->channel, CONTROL_SPANS, spans);
    if (!trace->spans_left)
        stop_workers(trace->collector);
}

void directive_relay_on_message(Child *child, ControlType type, ControlMessage *message)
{
    if (type == CONTROL_SPANS)
        relay_spans(child, &message->spans);
    else if (type == CONTROL_DIRECTIVE_REPLY)
        on_reply(child, &message->outcome);
    else if (child->awaits_directive || !is_well_formed(&message->directive))
        child_expel(child, "broke the rules of a directive");
    else
        begin(child, &message->directive);
}

void directive_relay_welcome(Child *child)
{
    const UserTrace *trace = &child->user->trace;
    if (trace->spans_left && !trace->is_stopping)
        channel_send(child->channel, CONTROL_DIRECTIVE, &trace->order);
}

void directive_relay_forget(Child *child)
{
    if (child->user->trace.collector != child)
        return;
    stop_workers(child);
    child->user->trace = (UserTrace){0};
}
