#include "daemon/clients/wait.h"

#include "daemon/core/queues/queue_trace.h"
#include "proto/checked.h"

static bool is_method(const Message *message, const char *name)
{
    return message->method && strcmp(message->method->name, name) == 0;
}

/* What a person would call the command: by its kernel, its operation, or else its method. */
static Text title_of(const Message *message)
{
    Text title = message->envelope.method;
    const char *key = is_method(message, "dispatch") ? "kernel" : NULL;
    key = is_method(message, "op") ? "name" : key;
    const Value *given =
        key ? message->given[method_find_argument(message->method, text_of(key))] : NULL;
    if (given)
        value_get_text(given, &title);
    return title;
}

static void trace_wait(const Wait *wait, const Call *call, bool is_unfinished)
{
    static const SpanKind kinds[] = {[WAIT_OTHER] = SPAN_OTHER_WAIT,
                                     [WAIT_COMPILER] = SPAN_COMPILE,
                                     [WAIT_MEMORY] = SPAN_MEMORY_WAIT,
                                     [WAIT_DEVICE] = SPAN_DEVICE_WAIT};
    const Queue *queue = call->work->queue;
    Span span = queue_span(queue);
    span.kind = (uint8_t)kinds[wait->cause];
    span.start_ns = wait->since_ns;
    span.end_ns = is_unfinished ? uv_hrtime() : call->runtime->now_ns;
    span.is_unfinished = is_unfinished;
    /* A wait for the device is normally traced with its batch, but this one will have none. */
    if (wait->cause == WAIT_DEVICE && !(is_unfinished && queue_is_idle(queue)))
        return;
    if (wait->cause == WAIT_DEVICE)
        span.start_ns = max_u64(span.start_ns, queue->traced_until_ns);
    if (span.end_ns >= span.start_ns + TRACED_WAIT_NS_MIN &&
        !message_has_flag(call->message, METHOD_UNTRACED))
        tracer_add(&call->runtime->tracer, span, title_of(call->message));
}

uint64_t wait_compiling_ns(const Wait *wait, uint64_t now_ns)
{
    return wait->cause == WAIT_COMPILER ? now_ns - wait->since_ns : 0;
}

void wait_note(Wait *wait, Call *call, Step step)
{
    uint64_t now_ns = call->runtime->now_ns;
    WaitCause cause = call->task->wait_cause;
    call->task->wait_cause = WAIT_OTHER;
    /* A task that is woken too early goes on with the same wait. */
    if (wait->since_ns && step == STEP_WAIT && cause == wait->cause)
        return;
    call->client->compiling_ns += wait_compiling_ns(wait, now_ns);
    if (wait->since_ns && call->runtime->tracer.is_on)
        trace_wait(wait, call, false);
    *wait = step == STEP_WAIT ? (Wait){now_ns, cause} : (Wait){0};
}

void wait_label_batches(const Wait *wait, const Call *call)
{
    Queue *queue = call->work->queue;
    /* An earlier command is still feeding the device, and keeps its label. */
    if (queue->is_lent)
        return;
    queue_seal(queue);
    call->work->answer_is_near = true;
    queue->label = (BatchLabel){.asked_ns = wait->cause == WAIT_DEVICE ? wait->since_ns
                                                                       : call->runtime->now_ns,
                                .is_launch = is_method(call->message, "dispatch")};
    Text title = title_of(call->message);
    if (title.length)
        memcpy(queue->label.name, title.chars, min_u64(title.length, sizeof queue->label.name - 1));
}

void wait_trace_unfinished(const Wait *wait, const Call *call)
{
    if (wait->since_ns)
        trace_wait(wait, call, true);
}
