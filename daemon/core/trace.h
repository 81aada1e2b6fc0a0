/* The spans of a trace, kept in the worker of the client that started it until that reads them.
 *
 * The supervisor sends no more than the trace's limit. Dropping a Trace stops the workers. */
#pragma once

#include "daemon/core/directive.h"

typedef struct Trace Trace;

/* A trace is current until it has been stopped and read to its end. So however many clients a
 * worker has, it holds the spans of only one. */
typedef struct {
    Directives *directives;
    Trace *current;
} TraceCollector;

struct Trace {
    Object object;
    TraceCollector *collector;
    Directive *start, *stop;
    bool is_stopping;
    bool is_interrupted; /* a hand-over has ended it */
    uint64_t received;
    Writer spans; /* an array of Span, of which the first `taken` have been read */
    size_t taken;
};

/* Starts a trace. The collector must have no current one. NULL if out of memory. */
Trace *trace_new(TraceCollector *collector, uint32_t span_limit);
/* A trace that another worker had collected. It has ended. Spans are to be
 * added to `spans`. NULL if out of memory. */
Trace *trace_restore(TraceCollector *collector, uint64_t started_ns, bool is_full,
                     bool is_interrupted);
/* Waits until every worker has sent its last spans. */
Step trace_stop(Trace *trace, Task *task);
/* The unread spans, which are valid until some are consumed or more arrive. */
const Span *trace_peek(const Trace *trace, size_t *count);
void trace_consume(Trace *trace, size_t count);
/* For CONTROL_SPANS. */
void trace_collector_on_spans(TraceCollector *collector, const ControlSpans *spans);

static inline bool trace_is_full(const Trace *trace)
{
    return trace->received >= trace->start->request.span_limit;
}
