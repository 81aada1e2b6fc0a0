#include "daemon/core/queues/queue_trace.h"

#include "daemon/opencl/timing.h"
#include "proto/checked.h"

Span queue_span(const Queue *queue)
{
    const QueueOwner *owner = queue->owner;
    if (!owner)
        return (Span){.pid = queue->queues->runtime->identity.pid, .priority = PRIORITY_NORMAL};
    return (Span){.pid = owner->pid,
                  .client = owner->number,
                  .queue = queue->id,
                  .priority = (uint8_t)queue_priority(queue)};
}

static Text name_of(const Queue *queue, const Batch *batch)
{
    const BatchLabel *label = &batch->label;
    if (!queue->owner)
        return text_of("spill");
    if (batch->workload.kernels && (label->is_launch || !label->asked_ns))
        return text_of(batch->workload.kernel_name);
    return text_of(label->asked_ns ? label->name : "transfer");
}

static SpanKind kind_of(const Queue *queue, const Batch *batch)
{
    if (!queue->owner)
        return SPAN_SPILL;
    return batch->workload.kernels ? SPAN_KERNEL : SPAN_TRANSFER;
}

/* A fence has passed by the time that the loop sees it, so each one bounds the distance between the
 * two clocks, and the tightest bound is close to the truth. On a CPU device the loop can be late
 * for a long while, but there the driver stamps a command as it is enqueued, which gives another.
 */
static void compare_clocks(Runtime *runtime, const Batch *batch, const Timestamps *times,
                           uint64_t now_ns)
{
    Tracer *tracer = &runtime->tracer;
    const uint64_t bounds[] = {now_ns - times->ended_ns, batch->label.sealed_ns - times->queued_ns};
    size_t count = runtime->info->type == DEVICE_CPU && batch->label.sealed_ns ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        if (!tracer->knows_device_clock || (int64_t)(bounds[i] - tracer->device_clock_offset) < 0)
            tracer->device_clock_offset = bounds[i];
        tracer->knows_device_clock = true;
    }
}

/* Replaces the estimates for a finished batch with what the driver knows. */
static void ask_driver(const Queue *queue, uint64_t *end_ns, uint64_t *ran_ns)
{
    Runtime *runtime = queue->queues->runtime;
    const Batch *batch = queue_head(queue);
    Timestamps times;
    if (!queue->is_timed || !fence_timestamps(batch->fence, &times) || !times.ended_ns)
        return;
    compare_clocks(runtime, batch, &times, *end_ns);
    *end_ns = times.ended_ns + runtime->tracer.device_clock_offset;
    if (batch->workload.has_launch_fence && batch->workload.kernels == 1)
        *ran_ns = times.ended_ns - min_u64(times.started_ns, times.ended_ns);
}

/* The batch's time is split from its end backwards: it ran, before that the driver compiled its
 * kernel, and before that it waited. */
static void trace_head(Queue *queue, bool is_unfinished)
{
    Tracer *tracer = &queue->queues->runtime->tracer;
    const Batch *batch = queue_head(queue);
    const Workload *workload = &batch->workload;
    if (!queue->owner && !queue->is_for_spills)
        return;
    uint64_t end_ns = uv_hrtime();
    uint64_t first_ns = batch->label.asked_ns ? batch->label.asked_ns : queue->head_since_ns;
    first_ns = min_u64(max_u64(first_ns, queue->traced_until_ns), end_ns);
    uint64_t ran_ns = queue->owner ? policy_ran_ns(&queue->queues->policy, &queue->flow) : end_ns;
    if (!is_unfinished)
        ask_driver(queue, &end_ns, &ran_ns);
    end_ns = max_u64(end_ns, first_ns);
    queue->traced_until_ns = end_ns;

    /* A barrier behind another queue counts as a command too, but is nothing but a wait. */
    bool has_work = workload->commands > (batch->awaits.queue != NULL) &&
                    !(is_unfinished && queue->owner && !queue->flow.head.is_running);
    uint64_t run_start_ns = end_ns - (has_work ? min_u64(ran_ns, end_ns - first_ns) : 0);
    uint64_t compile_start_ns =
        run_start_ns - min_u64(queue->flow.head.compiled_ns, run_start_ns - first_ns);

    const struct {
        SpanKind kind;
        uint64_t start_ns, end_ns;
    } parts[] = {{SPAN_DEVICE_WAIT, first_ns, compile_start_ns},
                 {SPAN_LAUNCH_COMPILE, compile_start_ns, run_start_ns},
                 {kind_of(queue, batch), run_start_ns, end_ns}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool is_work = i + 1 == COUNT_OF(parts);
        if (is_work ? !has_work : parts[i].end_ns - parts[i].start_ns < TRACED_WAIT_NS_MIN)
            continue;
        Span span = queue_span(queue);
        span.kind = (uint8_t)parts[i].kind;
        span.start_ns = parts[i].start_ns;
        span.end_ns = parts[i].end_ns;
        span.bytes = is_work ? workload->moved_bytes : 0;
        span.is_unfinished = is_unfinished && span.end_ns == end_ns;
        tracer_add(tracer, span, name_of(queue, batch));
    }
}

void queue_trace_head(Queue *queue)
{
    trace_head(queue, false);
}

void queue_trace_free_spill(const Queue *queue)
{
    Span span = queue_span(queue);
    span.kind = SPAN_SPILL;
    span.start_ns = span.end_ns = uv_hrtime();
    tracer_add(&queue->queues->runtime->tracer, span, text_of("spill"));
}

void queues_trace_unfinished(Queues *queues)
{
    LIST_EACH (Queue, queue, &queues->busy, link)
        trace_head(queue, true);
}
