#include "daemon/core/trace.h"

#include <stdlib.h>

#include "proto/checked.h"

static void send_stop(Trace *trace)
{
    if (trace->is_stopping)
        return;
    trace->is_stopping = trace->stop->outlives_asker = true;
    directive_send(trace->collector->directives, trace->stop);
}

static void step_down(Trace *trace)
{
    if (trace->collector->current == trace)
        trace->collector->current = NULL;
}

static void trace_destroy(Object *object)
{
    Trace *trace = (Trace *)object;
    if (trace->start && trace->start->is_sent && !trace->start->outcome.is_refused)
        send_stop(trace);
    step_down(trace);
    object_unref(trace->start);
    object_unref(trace->stop);
    writer_deinit(&trace->spans);
    free(trace);
}

Trace *trace_new(TraceCollector *collector, uint32_t span_limit)
{
    static const ObjectType type = {.name = "trace", .destroy = trace_destroy};
    Trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return NULL;
    object_init(&trace->object, &type);
    trace->collector = collector;
    trace->start =
        directive_new(collector->directives,
                      (ControlDirective){.kind = DIRECTIVE_START_TRACE, .span_limit = span_limit});
    /* Made now, so that no lack of memory can leave a trace running. */
    trace->stop =
        directive_new(collector->directives, (ControlDirective){.kind = DIRECTIVE_STOP_TRACE});
    if (!trace->start || !trace->stop) {
        object_unref(trace);
        return NULL;
    }
    collector->current = trace;
    directive_send(collector->directives, trace->start);
    return trace;
}

Step trace_stop(Trace *trace, Task *task)
{
    send_stop(trace);
    TRY(directive_await(trace->stop, task));
    step_down(trace);
    return STEP_DONE;
}

const Span *trace_take(Trace *trace, size_t most, size_t *count)
{
    *count = min_u64(trace->spans.length / sizeof(Span) - trace->taken, most);
    if (*count == 0)
        return NULL;
    const Span *first = (const Span *)(void *)trace->spans.bytes + trace->taken;
    trace->taken += *count;
    return first;
}

void trace_collector_on_spans(TraceCollector *collector, const ControlSpans *spans)
{
    Trace *trace = collector->current;
    if (!trace || trace->start->request.token != spans->token)
        return;
    if (trace->taken * sizeof(Span) == trace->spans.length && !trace->spans.failed) {
        writer_rewind(&trace->spans, 0);
        trace->taken = 0;
    }
    writer_raw(&trace->spans, spans->items, spans->count * sizeof(Span));
    trace->received += spans->count;
}
