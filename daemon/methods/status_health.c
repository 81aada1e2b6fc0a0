#include "daemon/methods/status_health.h"

#include <stdlib.h>

#include "daemon/methods/table.h"

#define RECENT_NS (60 * NS_PER_SECOND)
#define FAULTS_WHILE_FAILING 3

static void write_identity(const WorkerIdentity *worker, const char *pid_key, MapWriter *map)
{
    writer_i64(map_key(map, pid_key), worker->pid);
    writer_u64(map_key(map, "uid"), worker->uid);
    writer_u64(map_key(map, "device"), worker->device);
    writer_bool(map_key(map, "isolated"), worker->isolated);
}

static void write_fault(const FaultRecord *record, uint64_t now_ns, Writer *writer)
{
    const ControlFault *fault = &record->fault;
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "cause"), fault->cause);
    if (fault->kernel[0])
        writer_string(map_key(&map, "kernel"), fault->kernel);
    else
        writer_nil(map_key(&map, "kernel"));
    if (fault->client_pid)
        writer_i64(map_key(&map, "client_pid"), fault->client_pid);
    else
        writer_nil(map_key(&map, "client_pid"));
    write_identity(&record->worker, "worker_pid", &map);
    writer_array(map_key(&map, "former_pids"), record->lineage.count);
    for (uint32_t i = 0; i < record->lineage.count; i++)
        writer_i64(writer, record->lineage.pids[i]);
    writer_i64(map_key(&map, "time"), record->unix_time);
    writer_double(map_key(&map, "age_seconds"), (double)(now_ns - record->at_ns) / NS_PER_SECOND);
}

static int newest_first(const void *a, const void *b)
{
    uint64_t first = ((const FaultRecord *)a)->at_ns, second = ((const FaultRecord *)b)->at_ns;
    return (first < second) - (first > second);
}

static void write_faults(Status *status, uint64_t now_ns, Writer *writer)
{
    size_t count = STATUS_COUNT(status->faults, FaultRecord);
    FaultRecord *faults = (void *)status->faults.bytes;
    if (count)
        qsort(faults, count, sizeof *faults, newest_first);
    writer_array(writer, count);
    for (size_t i = 0; i < count; i++)
        write_fault(&faults[i], now_ns, writer);
}

static void write_offenders(const Status *status, Writer *writer)
{
    writer_array(writer, STATUS_COUNT(status->offenders, OffenderReport));
    STATUS_EACH(OffenderReport, offender, status->offenders)
    {
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "executable"), offender->executable);
        writer_u64(map_key(&map, "uid"), offender->uid);
        writer_u64(map_key(&map, "faults"), offender->faults);
        writer_double(map_key(&map, "remaining_seconds"),
                      (double)offender->remaining_ns / NS_PER_SECOND);
    }
}

static size_t count_orphans(const Status *status)
{
    size_t count = 0;
    STATUS_EACH(ControlReport, worker, status->workers)
    {
        count += worker->report.orphan.running_ns != 0;
    }
    return count;
}

static void write_orphans(const Status *status, Writer *writer)
{
    writer_array(writer, count_orphans(status));
    STATUS_EACH(ControlReport, worker, status->workers)
    {
        const OrphanReport *orphan = &worker->report.orphan;
        if (!orphan->running_ns)
            continue;
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "kernel"), orphan->kernel);
        writer_i64(map_key(&map, "client_pid"), orphan->client_pid);
        write_identity(&worker->identity, "worker_pid", &map);
        writer_double(map_key(&map, "running_seconds"), (double)orphan->running_ns / NS_PER_SECOND);
    }
}

static size_t count_warnings(const Status *status, bool only_about_builds)
{
    size_t count = 0;
    STATUS_EACH(ControlReport, worker, status->workers)
    {
        count += worker->report.build_warning[0] != '\0';
        count += worker->report.cache_warning[0] && !only_about_builds;
    }
    return count;
}

static void write_warning(const char *message, size_t size, const WorkerIdentity *worker,
                          Writer *writer)
{
    if (!message[0])
        return;
    MapWriter map = map_begin(writer);
    writer_text(map_key(&map, "message"), (Text){message, strnlen(message, size)});
    write_identity(worker, "worker_pid", &map);
}

static void write_warnings(const Status *status, Writer *writer)
{
    writer_array(writer, count_warnings(status, false));
    STATUS_EACH(ControlReport, worker, status->workers)
    {
        const WorkerReport *report = &worker->report;
        write_warning(report->build_warning, sizeof report->build_warning, &worker->identity,
                      writer);
        write_warning(report->cache_warning, sizeof report->cache_warning, &worker->identity,
                      writer);
    }
}

static void write_workers(const Status *status, Writer *writer)
{
    static const char *const states[] = {[WORKER_STARTING] = "starting",
                                         [WORKER_RUNNING] = "running",
                                         [WORKER_STOPPING] = "stopping",
                                         [WORKER_UNRESPONSIVE] = "unresponsive"};
    writer_array(writer, STATUS_COUNT(status->standings, ControlStanding));
    STATUS_EACH(ControlStanding, worker, status->standings)
    {
        MapWriter map = map_begin(writer);
        write_identity(&worker->identity, "pid", &map);
        writer_bool(map_key(&map, "moved_out"), worker->identity.is_moved_out);
        writer_string(map_key(&map, "state"), states[worker->state]);
        writer_u64(map_key(&map, "connections"), worker->connections);
        writer_u64(map_key(&map, "uptime_seconds"), worker->uptime_ns / NS_PER_SECOND);
    }
}

static const char *judge_health(const Status *status, uint64_t now_ns)
{
    size_t recent = 0, recent_shared = 0, unresponsive = 0;
    STATUS_EACH(FaultRecord, record, status->faults)
    {
        bool is_recent = now_ns - record->at_ns < RECENT_NS;
        recent += is_recent;
        recent_shared += is_recent && !record->worker.isolated;
    }
    STATUS_EACH(ControlStanding, worker, status->standings)
    {
        unresponsive += worker->state == WORKER_UNRESPONSIVE;
    }
    if (unresponsive || recent_shared >= FAULTS_WHILE_FAILING || count_warnings(status, true))
        return "failing";
    return recent || count_orphans(status) || count_warnings(status, false) ? "degraded" : "ok";
}

static void write_numbers(const uint64_t *numbers, size_t count, Writer *writer)
{
    writer_array(writer, count);
    for (size_t i = 0; i < count; i++)
        writer_u64(writer, numbers[i]);
}

void status_write_usage(const Usage *usage, MapWriter *map)
{
#define X(name) writer_u64(map_key(map, #name), usage->name);
    USAGE_FIGURES(X)
#undef X
}

static void write_counters(const ControlTotals *totals, Writer *writer)
{
    const Counters *counters = &totals->counters;
    MapWriter map = map_begin(writer);
    MapWriter commands = map_begin(map_key(&map, "commands"));
    size_t index = 0;
#define X(symbol) writer_u64(map_key(&commands, method_##symbol.name), counters->commands[index++]);
    METHODS(X)
#undef X
    MapWriter errors = map_begin(map_key(&map, "errors"));
    for (int code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++)
        writer_u64(map_key(&errors, error_code_name((ErrorCode)code)), counters->errors[code]);
    MapWriter latency = map_begin(map_key(&map, "latency"));
    write_numbers(latency_bounds_ns, LATENCY_BUCKETS - 1, map_key(&latency, "bounds_ns"));
    write_numbers(counters->latencies, LATENCY_BUCKETS, map_key(&latency, "counts"));
    writer_u64(map_key(&latency, "sum_ns"), counters->latency_ns);
    writer_u64(map_key(&map, "faults"), totals->faults);
    writer_u64(map_key(&map, "refusals"), totals->refusals);
    status_write_usage(&counters->usage, &map);
}

void status_write_health(Status *status, MapWriter *result)
{
    uint64_t now_ns = uv_hrtime();
    writer_string(map_key(result, "health"), judge_health(status, now_ns));
    write_faults(status, now_ns, map_key(result, "faults"));
    write_offenders(status, map_key(result, "offenders"));
    write_orphans(status, map_key(result, "orphans"));
    write_warnings(status, map_key(result, "warnings"));
    write_workers(status, map_key(result, "workers"));
    write_counters(&status->totals, map_key(result, "counters"));
}
