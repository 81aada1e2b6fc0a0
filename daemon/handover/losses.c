#include "daemon/handover/losses.h"

#include "daemon/connections/connection.h"
#include "daemon/core/commands/texture.h"
#include "daemon/opencl/in_place.h"

/* After a fault, whether a stray kernel could have written to the worker's ordinary memory. */
static bool all_is_in_reach(const Runtime *runtime)
{
    return runtime->failed && (runtime->info->type == DEVICE_CPU || runtime->info->unified_memory);
}

/* Pinned pages can be addressed by the device, so a stray kernel may have written to them. */
static bool is_host_lost(Losses *losses, HostMemory *host)
{
    const Runtime *runtime = &losses->engine->runtime;
    bool is_pinned = host->pin_state == PIN_UNDER_WAY || host->pin;
    return inventory_item(&losses->inventory, host)->is_lost || all_is_in_reach(runtime) ||
           (runtime->failed && is_pinned);
}

static bool cannot_copy(const Losses *losses, const Block *block)
{
    const Runtime *runtime = &losses->engine->runtime;
    return runtime->failed || losses->host_is_full ||
           (losses->driver_is_silent && !device_memory_in_place(runtime->device, block->memory));
}

static bool is_storage_lost(Losses *losses, Storage *storage)
{
    /* Judging an object also lists it, and what is listed is what gets copied and saved. */
    inventory_item(&losses->inventory, storage);
    Source source = storage_source(storage);
    if (source == SOURCE_ZEROS)
        return false;
    Block *block = storage->block;
    /* A command that is still being enqueued, by a library or in slices, cannot be repeated. Its
     * queue need not be among the busy ones, so unfinished.c may not have seen it. */
    if (block && !ticket_has_passed(block->written) && block->written.queue->is_lent)
        return true;
    if (source == SOURCE_BLOCK)
        return !block || inventory_item(&losses->inventory, block)->is_lost ||
               cannot_copy(losses, block);
    return is_host_lost(losses, storage->host) ||
           (losses->engine->runtime.failed && !storage_is_idle(storage)) ||
           (storage->needs_coherence && block && losses->driver_is_silent &&
            cannot_copy(losses, block));
}

/* These return why the client cannot go on, in words that follow its name, or NULL. */

static const char *const UNFINISHED = "has work on the device that does not finish";

static const char *judge_target(Losses *losses, Object *target)
{
    Storage *storage = object_storage(target);
    if (storage)
        return is_storage_lost(losses, storage) ? "holds a buffer that unfinished work writes to"
                                                : NULL;
    if (target->type == &shm_type)
        return is_host_lost(losses, (HostMemory *)target) ? UNFINISHED : NULL;
    if (target->type == &program_type) {
        inventory_item(&losses->inventory, target);
        return ((Program *)target)->build.has_variables
                   ? "holds a program that may have program-scope variables, which cannot be moved"
                   : NULL;
    }
    return target->type == &event_type || target->type == &client_queue_type
               ? NULL
               : "holds an object that cannot be moved";
}

static const char *judge_queue(Losses *losses, const ClientQueue *queue)
{
    const Runtime *runtime = queue->client->runtime;
    bool is_empty = list_is_empty(&queue->messages) && outbox_is_empty(&queue->outbox);
    if (queue->is_broken || queue->work.task.must_finish || queue->work.queue->is_lent ||
        (runtime->failed && !queue_is_idle(queue->work.queue)) ||
        (all_is_in_reach(runtime) && !is_empty))
        return UNFINISHED;
    LIST_EACH (const Message, message, &queue->messages, link)
        if (runtime->failed && message->memory && is_host_lost(losses, message->memory))
            return UNFINISHED;
    for (size_t i = queue->outbox.first; i < outbox_answer_count(&queue->outbox); i++) {
        const Answer *answer = outbox_answer_at(&queue->outbox, i);
        if (answer->payload_bytes && is_host_lost(losses, answer->payload.memory))
            return UNFINISHED;
    }
    return NULL;
}

static const char *judge_connection(Losses *losses, Client *client)
{
    const Runtime *runtime = client->runtime;
    const Inbox *inbox = &exchange_of(client)->inbox;
    bool has_bytes = client->rings || inbox_pending(inbox).length || client->printed->text.length;
    if (inventory_item(&losses->inventory, client->owner)->is_lost ||
        (all_is_in_reach(runtime) && has_bytes) ||
        (runtime->failed && inbox->large && is_host_lost(losses, inbox->large)))
        return UNFINISHED;
    const char *verdict = NULL;
    LIST_EACH (const ClientQueue, queue, &client->active_queues, link)
        verdict = verdict ? verdict : judge_queue(losses, queue);
    LIST_EACH (const Name, name, &client->scratch.all, link)
        if (is_storage_lost(losses, name->storage))
            return UNFINISHED;
    return verdict;
}

static const char *judge_client(Losses *losses, Client *client)
{
    const char *verdict = judge_connection(losses, client);
    Inventory slots = {0};
    inventory_add_slots(&slots, client);
    for (size_t i = 0; !verdict && i < inventory_count(&slots); i++) {
        const Slot *slot = (Slot *)inventory_at(&slots, i)->object;
        verdict = slot->target ? judge_target(losses, slot->target) : NULL;
    }
    losses->inventory.has_failed |= slots.has_failed;
    inventory_deinit(&slots);
    return verdict;
}

static size_t count_lost_clients(Losses *losses)
{
    size_t count = 0;
    LIST_EACH (Client, client, &losses->engine->clients, link) {
        const char *verdict = judge_client(losses, client);
        if (!verdict)
            continue;
        count++;
        inventory_item(&losses->inventory, client->owner)->is_lost = true;
        if (!losses->first_loss.code)
            error_format(&losses->first_loss, ERROR_BUSY, "pid %d (%s) %s", client_pid(client),
                         text_quote(text_of(client->name)).chars, verdict);
    }
    return count;
}

static void lose_unreadable_blocks(Losses *losses)
{
    for (size_t i = 0; i < ARRAY_COUNT(&losses->unfinished.touches, Touch); i++) {
        Item *item = ARRAY_AT(&losses->unfinished.touches, Touch, i).item;
        item->is_lost |=
            item->object->type == &block_type && cannot_copy(losses, (Block *)item->object);
    }
}

void losses_assess(Losses *losses)
{
    Engine *engine = losses->engine;
    /* After a fault no command is repeated, so their clients are lost whatever they are. */
    if (!engine->runtime.failed)
        unfinished_init(&losses->unfinished, &losses->inventory, &engine->queues,
                        losses->copy_queue);
    lose_unreadable_blocks(losses);
    /* A lost client's commands are dropped, which can lose memory that another client holds. */
    do
        losses->lost_clients = count_lost_clients(losses);
    while (unfinished_spread_losses(&losses->unfinished, &losses->inventory));

    LIST_EACH (const Client, client, &engine->clients, link)
        losses->kept++;
    losses->kept -= losses->lost_clients;
    LIST_EACH (const Name, name, &engine->memory.published.all, link) {
        bool is_lost = is_storage_lost(losses, name->storage);
        losses->lost_names += is_lost;
        losses->kept += name->persists && !is_lost;
        if (is_lost && !losses->first_loss.code)
            error_format(&losses->first_loss, ERROR_BUSY, "unfinished work writes to the buffer %s",
                         text_quote(name_text(name)).chars);
    }
}

void losses_take(Losses *losses, const Error *error)
{
    /* The inventory holds every storage, so removing one name takes no other with it. */
    LIST_EACH (Name, name, &losses->engine->memory.published.all, link)
        if (is_storage_lost(losses, name->storage))
            name_remove(name);
    LIST_EACH (Client, client, &losses->engine->clients, link)
        if (inventory_item(&losses->inventory, client->owner)->is_lost)
            connection_drop(client, error);
}

void losses_forget(Losses *losses)
{
    unfinished_deinit(&losses->unfinished);
    inventory_deinit(&losses->inventory);
    losses->lost_clients = losses->lost_names = losses->kept = 0;
    losses->first_loss.code = ERROR_NONE;
}
