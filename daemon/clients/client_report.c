#include "daemon/clients/client_report.h"

#include "daemon/clients/client_queue.h"
#include "daemon/core/engine.h"

/* The scheduler can take back a guess, but a counter must never fall. */
static void raise_to(uint64_t figure, uint64_t *own, uint64_t *total)
{
    if (figure <= *own)
        return;
    *total += figure - *own;
    *own = figure;
}

void client_count_usage(Client *client)
{
    const QueueOwner *owner = client->owner;
    if (!owner)
        return;
    Usage now = {.running_ns = owner->times.running_ns,
                 .waiting_ns = owner->times.waiting_ns,
                 .compiling_ns = owner->times.compiling_ns + client->compiling_ns,
                 .to_device_bytes = owner->to_device_bytes,
                 .from_device_bytes = owner->from_device_bytes};
    LIST_EACH (const ClientQueue, queue, &client->active_queues, link)
        now.compiling_ns += wait_compiling_ns(&queue->wait, client->runtime->now_ns);
#define X(name) raise_to(now.name, &client->usage.name, &client->runtime->counters.usage.name);
    USAGE_FIGURES(X)
#undef X
}

static void describe(const Client *client, ClientReport *report)
{
    *report = (ClientReport){.pid = client_pid(client),
                             .pool = client->account->pool,
                             .shm_bytes = client->account->shm_bytes,
                             .objects = client->ids.count,
                             .commands = client->finished,
                             .device_ns = client->owner->busy_ns,
                             .number = client->owner->number,
                             .priority = client->owner->priority,
                             .usage = client->usage};
    memcpy(report->name, client->name, sizeof report->name);
}

void clients_report(Engine *engine, uint64_t token)
{
    Runtime *runtime = &engine->runtime;
    ControlClients clients = {.token = token};
    /* The loop may have slept through the whole of a long kernel or compile so far. */
    engine_advance_clock(engine);
    LIST_EACH (Client, client, &engine->clients, link) {
        client_count_usage(client);
        describe(client, &clients.items[clients.count++]);
        if (clients.count == CONTROL_CLIENTS_PER_PACKET || !client_next) {
            channel_send(runtime->supervisor, CONTROL_REPORT_CLIENTS, &clients);
            clients.count = 0;
        }
    }

    ControlReport last = {.token = token, .report = runtime->figures};
    const Budget *device = &engine->memory.budgets[BUDGET_DEVICE];
    const Budget *host = &engine->memory.budgets[BUDGET_HOST];
    last.report.memory.device_bytes = device->used - device->leaving;
    last.report.memory.host_bytes = host->used - host->leaving;
    last.report.programs.cached = engine->programs.by_hash.count;
    programs_report_warnings(&engine->programs, &last.report);
    watchdog_report_orphan(&engine->queues, &last.report.orphan);
    channel_send(runtime->supervisor, CONTROL_COUNTERS, &runtime->counters);
    channel_send(runtime->supervisor, CONTROL_REPORT, &last);
}
