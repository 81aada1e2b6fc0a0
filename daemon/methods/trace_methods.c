/* trace.start, trace.read and trace.stop */
#include <inttypes.h>

#include "daemon/core/engine.h"
#include "daemon/methods/table.h"
#include "proto/priority.h"

#define TRACE_FLAGS (METHOD_NEEDS_REQUEST | METHOD_NO_EVENT | METHOD_UNTRACED)
/* More than a span takes in an answer, even if every byte of its name has to be replaced. */
#define ENCODED_SPAN_BYTES 512
/* Encoding this many holds the loop up for about a millisecond. */
#define SPANS_PER_ANSWER 2048

static Step refuse_second_trace(Call *call)
{
    return call_fail(
        call, ERROR_BUSY,
        "this user is recording or reading a trace already; try again when that has ended");
}

static Step find_trace(Call *call, Trace **trace)
{
    if (!call->client->trace)
        return call_fail(call, ERROR_NOT_FOUND,
                         "this connection has no trace; send trace.start first");
    *trace = call->client->trace;
    return STEP_DONE;
}

typedef struct {
    Trace *trace;
} TraceProgress;

#define START_ARGUMENTS(X) X(limit, COUNT, OPTIONAL)

METHOD(trace_start, "trace.start", START_ARGUMENTS, TRACE_FLAGS)
{
    uint64_t limit = args->limit.given ? args->limit.number : SPANS_MAX;
    if (limit < 1 || limit > SPANS_MAX)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "limit is %" PRIu64 ", but must be from 1 to %d", limit, SPANS_MAX);
    TraceProgress *progress = CALL_PROGRESS(call, TraceProgress);
    if (!progress->trace) {
        if (call->engine->trace_collector.current)
            return refuse_second_trace(call);
        progress->trace = trace_new(&call->engine->trace_collector, (uint32_t)limit);
        TRY(work_keep(call->work, progress->trace));
        call->task->must_finish = true;
    }
    TRY(directive_await(progress->trace->start, call->task));
    if (progress->trace->start->outcome.is_refused)
        return refuse_second_trace(call);

    object_unref(call->client->trace);
    call->client->trace = object_ref(progress->trace);
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "limit"), limit);
    return STEP_DONE;
}

static void write_span(const Span *span, uint64_t origin_ns, Writer *writer)
{
    static const char *const kinds[] = {
#define X(constant, name) name,
        SPAN_KINDS(X)
#undef X
    };
    uint64_t start_ns = max_u64(span->start_ns, origin_ns);
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "kind"), kinds[span->kind]);
    writer_string(map_key(&map, "name"), span->name);
    writer_u64(map_key(&map, "start_ns"), start_ns - origin_ns);
    writer_u64(map_key(&map, "end_ns"), max_u64(span->end_ns, start_ns) - origin_ns);
    writer_i64(map_key(&map, "pid"), span->pid);
    writer_i64(map_key(&map, "worker"), span->worker_pid);
    writer_u64(map_key(&map, "client"), span->client);
    writer_u64(map_key(&map, "queue"), span->queue);
    writer_string(map_key(&map, "priority"), priority_name((Priority)span->priority));
    if (span->bytes)
        writer_u64(map_key(&map, "bytes"), span->bytes);
    if (span->is_unfinished)
        writer_bool(map_key(&map, "unfinished"), true);
}

METHOD(trace_read, "trace.read", NO_ARGUMENTS, TRACE_FLAGS)
{
    Trace *trace;
    TRY(find_trace(call, &trace));
    if (trace->spans.failed)
        return task_out_of_memory(call->task);
    size_t count, fitting = call->runtime->settings.inline_bytes / ENCODED_SPAN_BYTES;
    const Span *spans = trace_peek(trace, &count);
    count = min_u64(count, min_u64(fitting, SPANS_PER_ANSWER));

    MapWriter map = map_begin(call->result);
    writer_array(map_key(&map, "spans"), count);
    for (size_t i = 0; i < count; i++)
        write_span(&spans[i], trace->start->outcome.started_ns, call->result);
    trace_consume(trace, count);
    writer_bool(map_key(&map, "full"), trace_is_full(trace));
    if (trace->is_interrupted)
        writer_bool(map_key(&map, "interrupted"), true);
    return STEP_DONE;
}

METHOD(trace_stop, "trace.stop", NO_ARGUMENTS, TRACE_FLAGS)
{
    /* Another queue may start the next trace while this one waits. */
    TraceProgress *progress = CALL_PROGRESS(call, TraceProgress);
    if (!progress->trace) {
        TRY(find_trace(call, &progress->trace));
        TRY(work_keep(call->work, object_ref(progress->trace)));
    }
    TRY(trace_stop(progress->trace, call->task));
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "unresponsive"), progress->trace->stop->outcome.unresponsive);
    return STEP_DONE;
}
