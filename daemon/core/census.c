#include "daemon/core/census.h"

#include <stdlib.h>

#include "daemon/core/session.h"

static void census_destroy(Object *object)
{
    Census *census = (Census *)object;
    writer_deinit(&census->clients);
    writer_deinit(&census->workers);
    writer_deinit(&census->standings);
    writer_deinit(&census->faults);
    free(census);
}

static const ObjectType census_type = {.name = "census", .destroy = census_destroy};

static void start_next(Engine *engine)
{
    if (engine->census || !engine->next_census)
        return;
    engine->census = engine->next_census;
    engine->next_census = NULL;
    channel_send_token(engine->supervisor, CONTROL_STATUS_ASK, engine->census->token);
}

Census *census_start(Engine *engine)
{
    Census *census = engine->next_census;
    if (!census) {
        if (!(census = calloc(1, sizeof *census)))
            return NULL;
        object_init(&census->object, &census_type);
        list_init(&census->waiters);
        census->engine = engine;
        census->token = engine_next_serial(engine);
        engine->next_census = census;
    }
    start_next(engine);
    return object_ref(census);
}

Step census_await(Census *census, Task *task)
{
    if (!census->is_complete)
        return task_wait(task, &census->waiters);
    bool failed = census->clients.failed || census->workers.failed || census->standings.failed ||
                  census->faults.failed;
    return failed ? task_out_of_memory(task) : STEP_DONE;
}

static void describe_session(const Session *session, ClientReport *report)
{
    *report = (ClientReport){.pid = session->pid,
                             .pool = session->account->pool,
                             .shm_bytes = session->account->shm_bytes,
                             .objects = session->objects.count,
                             .commands = session->commands,
                             .device_ns = session->queue->busy_ns};
    memcpy(report->name, session->name, sizeof report->name);
}

static void send_report(Engine *engine, uint64_t token)
{
    ControlClients clients = {.token = token};
    LIST_EACH (Session, session, &engine->sessions, link) {
        describe_session(session, &clients.items[clients.count++]);
        if (clients.count == CONTROL_CLIENTS_PER_PACKET || !session_next) {
            channel_send(engine->supervisor, CONTROL_REPORT_CLIENTS, &clients);
            clients.count = 0;
        }
    }

    ControlReport last = {.token = token, .report = engine->figures};
    const Budget *device = &engine->budgets[BUDGET_DEVICE], *host = &engine->budgets[BUDGET_HOST];
    last.report.memory.device_bytes = device->used - device->leaving;
    last.report.memory.host_bytes = host->used - host->leaving;
    last.report.programs.cached = engine->programs.by_hash.count;
    watchdog_report_orphan(engine, &last.report.orphan);
    channel_send(engine->supervisor, CONTROL_COUNTERS, &engine->counters);
    channel_send(engine->supervisor, CONTROL_REPORT, &last);
}

void census_on_message(Engine *engine, ControlType type, const ControlMessage *message)
{
    if (type == CONTROL_REPORT_ASK) {
        send_report(engine, message->token);
        return;
    }
    Census *census = engine->census;
    if (!census || census->token != message->token)
        return;
    if (type == CONTROL_REPORT_CLIENTS) {
        for (uint32_t i = 0; i < message->clients.count; i++)
            writer_raw(&census->clients,
                       &(CensusClient){message->clients.identity, message->clients.items[i]},
                       sizeof(CensusClient));
    } else if (type == CONTROL_REPORT) {
        writer_raw(&census->workers, &message->report, sizeof message->report);
    } else if (type == CONTROL_STATUS_WORKER) {
        writer_raw(&census->standings, &message->standing, sizeof message->standing);
    } else if (type == CONTROL_STATUS_FAULT) {
        writer_raw(&census->faults, &message->past_fault.record, sizeof(FaultRecord));
    } else {
        census->totals = message->totals;
        census->is_complete = true;
        tasks_wake(&census->waiters);
        object_unref(census);
        engine->census = NULL;
        start_next(engine);
    }
}
