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
    list_init(&client->arrivals);
    list_init(&client->link);
    list_append(&engine->clients, &client->link);
    if (client->owner)
        client->owner->number = ++engine->last_client_number;
    return client->owner && client->account && client->printed;
}

void client_deinit(Client *client)
{
    ids_deinit(&client->ids);
    names_deinit(&client->scratch);
    object_unref(client->trace);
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
