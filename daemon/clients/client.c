#include "daemon/clients/client.h"

#include "daemon/core/engine.h"
#include "proto/checked.h"

/* With one queue, nothing can pass a waiting message except a queue.create. It is enough to look a
 * little way ahead for that, and a short backlog stays in the processor's cache. */
#define SINGLE_QUEUE_BACKLOG_BYTES KIB(256)

bool client_init(Client *client, Engine *engine, int32_t pid, void (*read)(Task *),
                 void (*send)(Task *))
{
    *client = (Client){.engine = engine,
                       .runtime = &engine->runtime,
                       .resources = &engine->resources,
                       .owner = queue_owner_new(pid),
                       .printed = printed_new(),
                       .account = account_new(&engine->memory.budgets[BUDGET_USER])};
    task_init(&client->reader, client->runtime, read);
    task_init(&client->sender, client->runtime, send);
    names_init(&client->scratch);
    list_init(&client->active_queues);
    list_init(&client->link);
    list_append(&engine->clients, &client->link);
    return client->owner && client->account && client->printed;
}

void client_deinit(Client *client)
{
    ids_deinit(&client->ids);
    names_deinit(&client->scratch);
    object_unref(client->rings);
    object_unref(client->printed);
    object_unref(client->account);
    if (client->owner)
        client->owner->has_gone = true;
    object_unref(client->owner);
    task_reset(&client->reader);
    task_reset(&client->sender);
    list_remove(&client->link);
}

uint64_t client_backlog_limit(const Client *client)
{
    uint64_t limit = client->runtime->settings.backlog_bytes;
    return client->queue_count ? limit : min_u64(limit, SINGLE_QUEUE_BACKLOG_BYTES);
}

static void describe(const Client *client, ClientReport *report)
{
    *report = (ClientReport){.pid = client_pid(client),
                             .pool = client->account->pool,
                             .shm_bytes = client->account->shm_bytes,
                             .objects = client->ids.count,
                             .commands = client->finished,
                             .device_ns = client->owner->busy_ns};
    memcpy(report->name, client->name, sizeof report->name);
}

void clients_report(Engine *engine, uint64_t token)
{
    Runtime *runtime = &engine->runtime;
    ControlClients clients = {.token = token};
    LIST_EACH (Client, client, &engine->clients, link) {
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
