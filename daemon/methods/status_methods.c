/* status and pool.trim */
#include "daemon/core/engine.h"
#include "daemon/methods/status_health.h"
#include "daemon/methods/status_setup.h"
#include "daemon/methods/table.h"
#include "proto/priority.h"

typedef struct {
    const ControlReport *items;
    size_t count;
    uint32_t uid; /* those of other users are skipped */
} Reports;

#define ANY_DEVICE UINT32_MAX
#define WRITE_FIGURE(name) writer_u64(map_key(map, #name), figures->name);

static void write_pool_figures(const PoolFigures *figures, MapWriter *map)
{
    POOL_FIGURES(WRITE_FIGURE)
    writer_double(map_key(map, "hit_ratio"),
                  figures->allocations ? (double)figures->hits / (double)figures->allocations : 0);
}

static void write_memory_figures(const MemoryFigures *figures, MapWriter *map)
{
    MEMORY_FIGURES(WRITE_FIGURE)
}

static void write_program_figures(const ProgramFigures *figures, MapWriter *map)
{
    PROGRAM_FIGURES(WRITE_FIGURE)
}

/* Returns whether any worker is on that device. */
static bool sum_device(Reports reports, uint32_t device, WorkerReport *sum)
{
    bool found = false;
    *sum = (WorkerReport){0};
    for (const ControlReport *item = reports.items; item < reports.items + reports.count; item++) {
        if (item->identity.device != device || item->identity.uid != reports.uid)
            continue;
        found = true;
#define ADD(name) sum->pool.name += item->report.pool.name;
        POOL_FIGURES(ADD)
#undef ADD
#define ADD(name) sum->memory.name += item->report.memory.name;
        MEMORY_FIGURES(ADD)
#undef ADD
#define ADD(name) sum->programs.name += item->report.programs.name;
        PROGRAM_FIGURES(ADD)
#undef ADD
    }
    return found;
}

static void write_pool(const WorkerReport *sum, uint32_t device, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "device"), device);
    write_pool_figures(&sum->pool, &map);
    write_memory_figures(&sum->memory, &map);
}

static void write_pools(const Runtime *runtime, Reports reports, Writer *writer)
{
    WorkerReport sum;
    size_t count = 0;
    for (uint32_t device = 0; device < runtime->devices.count; device++)
        count += sum_device(reports, device, &sum);
    writer_array(writer, count);
    for (uint32_t device = 0; device < runtime->devices.count; device++)
        if (sum_device(reports, device, &sum))
            write_pool(&sum, device, writer);
}

static void write_client(const StatusClient *client, Writer *writer)
{
    const ClientReport *report = &client->report;
    MapWriter map = map_begin(writer);
    writer_i64(map_key(&map, "pid"), report->pid);
    writer_string(map_key(&map, "name"), report->name);
    write_pool_figures(&report->pool, &map);
    writer_u64(map_key(&map, "shm_bytes"), report->shm_bytes);
    writer_u64(map_key(&map, "objects"), report->objects);
    writer_u64(map_key(&map, "commands"), report->commands);
    writer_u64(map_key(&map, "device_ns"), report->device_ns);
    status_write_usage(&report->usage, &map);
    writer_string(map_key(&map, "priority"), priority_name((Priority)report->priority));
    writer_u64(map_key(&map, "client"), report->number);
    writer_bool(map_key(&map, "isolated"), client->worker.isolated);
    writer_bool(map_key(&map, "moved_out"), client->worker.is_moved_out);
    writer_i64(map_key(&map, "worker"), client->worker.pid);
    writer_u64(map_key(&map, "device"), client->worker.device);
}

static bool is_among(const WorkerIdentity *worker, uint32_t uid, uint32_t device)
{
    return worker->uid == uid && (device == ANY_DEVICE || worker->device == device);
}

static void write_clients(const Status *status, uint32_t uid, uint32_t device, Writer *writer)
{
    size_t count = 0;
    STATUS_EACH(StatusClient, client, status->clients)
    count += is_among(&client->worker, uid, device);
    writer_array(writer, count);
    STATUS_EACH(StatusClient, client, status->clients)
    if (is_among(&client->worker, uid, device))
        write_client(client, writer);
}

static bool is_first_of_its_user(Reports reports, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (reports.items[i].identity.uid == reports.items[index].identity.uid)
            return false;
    return true;
}

/* The caller has seen its own clients already, and may have very many. */
static bool opens_other_user(Reports reports, size_t index)
{
    return reports.items[index].identity.uid != reports.uid && is_first_of_its_user(reports, index);
}

static void write_users(const Runtime *runtime, const Status *status, Reports reports,
                        Writer *writer)
{
    size_t count = 0;
    for (size_t i = 0; i < reports.count; i++)
        count += opens_other_user(reports, i);
    writer_array(writer, count);
    for (size_t i = 0; i < reports.count; i++) {
        if (!opens_other_user(reports, i))
            continue;
        Reports theirs = {reports.items, reports.count, reports.items[i].identity.uid};
        MapWriter map = map_begin(writer);
        writer_u64(map_key(&map, "uid"), theirs.uid);
        write_pools(runtime, theirs, map_key(&map, "pools"));
        write_clients(status, theirs.uid, ANY_DEVICE, map_key(&map, "clients"));
    }
}

static void write_processes(const Client *client, MapWriter *result)
{
    const Runtime *runtime = client->runtime;
    MapWriter daemon = map_begin(map_key(result, "daemon"));
    writer_i64(map_key(&daemon, "pid"), runtime->supervisor_pid);
    writer_string(map_key(&daemon, "version"), CLMUX_RELEASE);
    writer_u64(map_key(&daemon, "uptime_seconds"),
               (runtime->now_ns - runtime->daemon_started_ns) / NS_PER_SECOND);
    MapWriter worker = map_begin(map_key(result, "worker"));
    writer_i64(map_key(&worker, "pid"), runtime->identity.pid);
    writer_bool(map_key(&worker, "isolated"), runtime->identity.isolated);
    writer_u64(map_key(&worker, "client"), client->owner->number);
}

static void write_sandbox(const Runtime *runtime, Writer *writer)
{
    bool is_whole = runtime->confinement.landlock && runtime->confinement.seccomp;
    const char *state = is_whole ? "on" : "partial";
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "state"), runtime->settings.sandbox ? state : "off");
    writer_u64(map_key(&map, "landlock"), runtime->confinement.landlock);
    writer_bool(map_key(&map, "seccomp"), runtime->confinement.seccomp);
    writer_bool(map_key(&map, "restrict_kernels"), runtime->settings.restrict_kernels);
}

static void write_preloaded(const Preload *preload, Writer *writer)
{
    writer_array(writer, preload->count);
    for (size_t i = 0; i < preload->count; i++)
        writer_string(writer, preload->items[i].name);
}

typedef struct {
    Status *status;
} StatusProgress;

METHOD(status, "status", NO_ARGUMENTS, METHOD_UNTRACED)
{
    const Runtime *runtime = call->runtime;
    TRY(queue_drain(call->work->queue, call->task));
    StatusProgress *progress = CALL_PROGRESS(call, StatusProgress);
    if (!progress->status)
        TRY(work_keep(call->work, progress->status = status_request(&call->engine->status)));
    Status *status = progress->status;
    TRY(status_await(status, call->task));

    Reports reports = {(const void *)status->workers.bytes,
                       STATUS_COUNT(status->workers, ControlReport), runtime->identity.uid};
    WorkerReport sum;
    sum_device(reports, runtime->info->index, &sum);
    MapWriter map = map_begin(call->result);
    write_pool(&sum, runtime->info->index, map_key(&map, "pool"));
    write_pools(runtime, reports, map_key(&map, "pools"));
    write_clients(status, reports.uid, runtime->info->index, map_key(&map, "clients"));
    MapWriter programs = map_begin(map_key(&map, "programs"));
    write_program_figures(&sum.programs, &programs);
    write_preloaded(&call->engine->preload, map_key(&map, "preloaded"));
    write_sandbox(runtime, map_key(&map, "sandbox"));
    status_write_setup(&runtime->user_cache, &map);
    write_processes(call->client, &map);
    status_write_health(status, &map);
    write_users(runtime, status, reports, map_key(&map, "other_users"));
    device_info_write(runtime->info, &runtime->devices, map_key(&map, "device"));
    return STEP_DONE;
}

METHOD(pool_trim, "pool.trim", NO_ARGUMENTS, 0)
{
    /* The caller's own frees reach the cache only when its commands have finished. */
    TRY(queue_drain(call->work->queue, call->task));
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "released_bytes"),
               pool_release(&call->work->memory->pool, UINT64_MAX));
    return STEP_DONE;
}
