#include "daemon/core/runtime/tracer.h"

#include "proto/checked.h"

void tracer_start(Tracer *tracer, Channel *supervisor, const ControlDirective *order)
{
    *tracer = (Tracer){.is_on = order->span_limit > 0,
                       .supervisor = supervisor,
                       .started_ns = order->started_ns,
                       .spans_left = order->span_limit,
                       .packet.token = order->token};
}

void tracer_flush(Tracer *tracer)
{
    if (tracer->packet.count)
        channel_send(tracer->supervisor, CONTROL_SPANS, &tracer->packet);
    tracer->packet.count = 0;
}

void tracer_stop(Tracer *tracer)
{
    tracer_flush(tracer);
    tracer->is_on = false;
}

void tracer_add(Tracer *tracer, Span span, Text name)
{
    if (!tracer->is_on || span.end_ns < tracer->started_ns)
        return;
    span.start_ns = max_u64(span.start_ns, tracer->started_ns);
    if (name.length)
        memcpy(span.name, name.chars, min_u64(name.length, sizeof span.name - 1));
    tracer->packet.items[tracer->packet.count++] = span;
    if (--tracer->spans_left == 0)
        tracer_stop(tracer);
    else if (tracer->packet.count == CONTROL_SPANS_PER_PACKET)
        tracer_flush(tracer);
}
