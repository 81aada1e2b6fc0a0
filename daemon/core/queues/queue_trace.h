/* Turns a queue's batches into the spans of a trace. Call these only while the tracer is on.
 *
 * While it is, every command gets a batch to itself. The times are the scheduler's, which are also
 * behind `status`: a batch ends when the loop sees its fence pass, it ran for as long as the policy
 * has charged it, and before that it waited. The driver's own timestamps would need a stream with
 * profiling, which would go on slowing its client down after the trace. */
#pragma once

#include "daemon/core/queues/queue.h"

/* A span on this queue's track, with neither kind nor times. */
Span queue_span(const Queue *queue);
/* Records the oldest batch, which has just finished. Comes before queue_retire(). */
void queue_trace_head(Queue *queue);
/* Records a spill that needed no command, since the host had the contents already. */
void queue_trace_free_spill(const Queue *queue);
/* Records what is on the device at the end of a trace. */
void queues_trace_unfinished(Queues *queues);
