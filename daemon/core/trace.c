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

static void step_down_if_spent(Trace *trace)
{
    if (trace->stop->is_complete && trace->taken * sizeof(Span) == trace->spans.length)
        step_down(trace);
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

static Trace *allocate(TraceCollector *collector, uint32_t span_limit)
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
    return trace;
}

Trace *trace_new(TraceCollector *collector, uint32_t span_limit)
{
    Trace *trace = allocate(collector, span_limit);
    if (trace) {
        collector->current = trace;
        directive_send(collector->directives, trace->start);
    }
    return trace;
}

Trace *trace_restore(TraceCollector *collector, uint64_t started_ns, bool is_full,
                     bool is_interrupted)
{
    Trace *trace = allocate(collector, is_full ? 0 : SPANS_MAX);
    if (trace) {
        trace->start->outcome.started_ns = started_ns;
        trace->is_interrupted = is_interrupted;
        trace->start->is_complete = trace->stop->is_complete = trace->is_stopping = true;
    }
    return trace;
}

Step trace_stop(Trace *trace, Task *task)
{
    send_stop(trace);
    TRY(directive_await(trace->stop, task));
    step_down_if_spent(trace);
    return STEP_DONE;
}

const Span *trace_peek(const Trace *trace, size_t *count)
{
    *count = trace->spans.length / sizeof(Span) - trace->taken;
    return *count ? (const Span *)(const void *)trace->spans.bytes + trace->taken : NULL;
}

void trace_consume(Trace *trace, size_t count)
{
    trace->taken += count;
    if (trace->taken * sizeof(Span) == trace->spans.length) {
        writer_deinit(&trace->spans);
        trace->taken = 0;
    }
    step_down_if_spent(trace);
}

void trace_collector_on_spans(TraceCollector *collector, const ControlSpans *spans)
{
    Trace *trace = collector->current;
    if (!trace || trace->start->request.token != spans->token)
        return;
    writer_raw(&trace->spans, spans->items, spans->count * sizeof(Span));
    trace->received += spans->count;
}
