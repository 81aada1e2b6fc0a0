/* Turns a queue's batches into the spans of a trace. Call these only while the tracer is on.
 *
 * While it is, every command gets a batch to itself, on a stream with timestamps. A batch ends when
 * the driver says that its fence passed, and a kernel with a fence of its own also starts when the
 * driver says. Any other start is the scheduler's estimate, since asking for more fences would
 * change how the device is shared. Before its start, a batch has waited. */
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
