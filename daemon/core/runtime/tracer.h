/* This worker's part in its user's trace: it gathers spans into packets for the supervisor.
 *
 * Whoever records a span tests `is_on` first, so that this one branch is all that tracing costs the
 * rest of the time. */
#pragma once

#include "daemon/common/channel.h"
#include "daemon/common/clock.h"

/* Every command waits for a moment. Leaving those waits out halves the size of a trace. */
#define TRACED_WAIT_NS_MIN (50 * NS_PER_US)

/* A zeroed Tracer is off. */
typedef struct {
    bool is_on;
    Channel *supervisor;
    uint64_t started_ns;
    uint32_t spans_left;
    bool knows_device_clock;
    uint64_t device_clock_offset; /* what turns its readings into the host's, modulo 2^64 */
    ControlSpans packet;
} Tracer;

void tracer_start(Tracer *tracer, Channel *supervisor, const ControlDirective *order);
/* Sends the spans that do not yet fill a packet. */
void tracer_flush(Tracer *tracer);
/* Sends what is left. It may be off already. */
void tracer_stop(Tracer *tracer);
/* Leaves out any part of the span that lies before the start. At the limit, it turns itself off. */
void tracer_add(Tracer *tracer, Span span, Text name);
