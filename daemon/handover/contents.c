#include "daemon/handover/contents.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/opencl/in_place.h"
#include "proto/checked.h"

/* A GPU's copy engines are fastest at this alignment. */
#define BUNDLE_ALIGNMENT 256

/* A budget can promise more than the host has, and touching that would get a process killed. */
static uint64_t available_memory(void)
{
    static const char key[] = "MemAvailable:";
    uint64_t bytes = UINT64_MAX;
    FILE *figures = fopen("/proc/meminfo", "re");
    for (char line[128]; figures && fgets(line, sizeof line, figures);)
        if (strncmp(line, key, strlen(key)) == 0)
            bytes = KIB(strtoull(line + strlen(key), NULL, 10));
    if (figures)
        fclose(figures);
    return bytes;
}

static Step find_room(Storages *storages, Task *task, uint64_t bytes)
{
    Step step = storages_ensure_host_room(storages, task, bytes);
    if (step == STEP_FAILED)
        return task_fail(task, ERROR_OUT_OF_MEMORY,
                         "host memory is short: %s of buffers have to pass through it, and "
                         "--host-memory (%s) has no room for them",
                         text_bytes(bytes).chars, text_bytes(storages->host_budget->limit).chars);
    TRY(step);
    uint64_t available = available_memory();
    if (bytes <= available)
        return STEP_DONE;
    return task_fail(task, ERROR_OUT_OF_MEMORY,
                     "host memory is short: %s of buffers have to pass through it, and %s is free",
                     text_bytes(bytes).chars, text_bytes(available).chars);
}

static bool lacks_host_copy(const Storage *storage)
{
    return !storage->host && storage_source(storage) == SOURCE_BLOCK;
}

Step contents_reserve(Memory *memory, Task *task)
{
    uint64_t bytes = 0;
    LIST_EACH (const Storage, storage, &memory->storages.resident, resident_link)
        bytes += lacks_host_copy(storage) ? storage->size : 0;
    TRY(find_room(&memory->storages, task, bytes));
    /* One that gets no copy of its own goes into the bundle. */
    LIST_EACH (Storage, storage, &memory->storages.resident, resident_link) {
        if (!lacks_host_copy(storage) || !storage_deserves_descriptor(storage))
            continue;
        /* If it needs no pinning, its page faults would otherwise fall within the pause. */
        if (storage_obtain_host(storage, task, false) == STEP_DONE)
            host_memory_populate(storage->host, task);
    }
    return STEP_DONE;
}

Step contents_await_pins(Memory *memory, Task *task)
{
    LIST_EACH (Storage, storage, &memory->storages.hosted, hosted_link)
        if (storage->host->pin_state == PIN_UNDER_WAY)
            return host_memory_pin(storage->host, task);
    return STEP_DONE;
}

void contents_unreserve(Memory *memory)
{
    LIST_EACH (Storage, storage, &memory->storages.hosted, hosted_link)
        if (!storage->host_is_current && !storage->is_mappable)
            storage_drop_spare_host(storage);
}

static void need_storage(Inventory *inventory, Storage *storage)
{
    Source source = storage_source(storage);
    if (source == SOURCE_HOST)
        inventory_item(inventory, storage->host)->is_needed = true;
    if (source != SOURCE_BLOCK)
        return;
    Item *block = inventory_item(inventory, storage->block);
    block->is_needed = true;
    block->storage = storage;
    /* A stale host copy can take the contents, unless a repeated command needs what it has. */
    HostMemory *host = storage->host;
    if (host && host->fd >= 0 && !inventory_item(inventory, host)->is_touched)
        block->carrier = host;
}

static void need_what_commands_touch(Losses *losses)
{
    const Unfinished *unfinished = &losses->unfinished;
    for (size_t i = 0; i < ARRAY_COUNT(&unfinished->commands, UnfinishedCommand); i++) {
        const UnfinishedCommand *command = &ARRAY_AT(&unfinished->commands, UnfinishedCommand, i);
        const Touch *touches = unfinished_touches(unfinished, command);
        for (size_t j = 0; !command->is_dropped && j < command->touch_count; j++)
            touches[j].item->is_touched = touches[j].item->is_needed = true;
    }
    /* A dropped command may yet write to its memory, so that must not carry anything. */
    for (size_t i = 0; i < inventory_count(&losses->inventory); i++)
        inventory_at(&losses->inventory, i)->is_touched |=
            inventory_at(&losses->inventory, i)->is_lost;
}

static void need_what_client_shares(Inventory *inventory, Client *client)
{
    if (client->rings)
        inventory_item(inventory, client->rings)->is_needed = true;
    LIST_EACH (const ClientQueue, queue, &client->active_queues, link) {
        for (size_t i = queue->outbox.first; i < outbox_answer_count(&queue->outbox); i++) {
            const Answer *answer = outbox_answer_at(&queue->outbox, i);
            if (answer->payload_bytes)
                inventory_item(inventory, answer->payload.memory)->is_needed = true;
        }
    }
}

uint64_t contents_size(const Item *item)
{
    if (item->object->type != &block_type)
        return ((const HostMemory *)item->object)->size;
    return item->storage ? item->storage->size : ((const Block *)item->object)->size;
}

/* Decides which memory goes to the heir, and whether in a memfd of its own or in the bundle. */
static void plan(Contents *contents, Losses *losses)
{
    Inventory *inventory = &losses->inventory;
    need_what_commands_touch(losses);
    LIST_EACH (Client, client, &losses->engine->clients, link)
        need_what_client_shares(inventory, client);
    for (size_t i = 0; i < inventory_count(inventory); i++) {
        Item *item = inventory_at(inventory, i);
        item->is_needed |= item->object->type == &shm_type && !item->is_lost;
        if (item->object->type == &storage_type)
            need_storage(inventory, (Storage *)item->object);
    }
    for (size_t i = 0; i < inventory_count(inventory); i++) {
        Item *item = inventory_at(inventory, i);
        HostMemory *host = object_as_host_memory(item->object);
        if (host && host->fd >= 0)
            item->carrier = host;
        if (!item->is_needed || item->carrier)
            continue;
        item->offset = contents->bundle_bytes;
        contents->bundle_bytes += round_up(contents_size(item), BUNDLE_ALIGNMENT);
        contents->budgeted_bytes += host ? 0 : contents_size(item);
    }
    contents->is_planned = true;
}

static Step make_bundle(Contents *contents, Memory *memory, Task *task)
{
    static const ObjectType type = {.name = "bundle", .destroy = host_memory_destroy};
    Budget *budget = memory->storages.host_budget;
    if (!contents->bundle) {
        /* Only what comes from the device counts against the budget. The rest is a second copy of
         * host memory, which is either counted already or under no budget. */
        TRY(budget_ensure(budget, task, contents->budgeted_bytes, 0));
        contents->bundle =
            host_memory_new_essential(budget, &type, contents->bundle_bytes, &task->error);
        REQUIRE(contents->bundle);
        budget_take(budget, contents->bundle->budgeted = contents->budgeted_bytes);
    }
    return contents->budgeted_bytes ? host_memory_pin(contents->bundle, task) : STEP_DONE;
}

/* The driver may be running an unfinished command on the item while it is copied. That does no
 * harm: either the heir repeats the command, which overwrites whatever part of it was caught, or
 * the donor notices the progress and starts over. ThreadSanitizer is told so, for such items alone.
 */
static void copy_in_place(const Item *item, void *to, const void *from)
{
#ifdef __SANITIZE_THREAD__
    void AnnotateIgnoreReadsBegin(const char *file, int line);
    void AnnotateIgnoreReadsEnd(const char *file, int line);
    if (item->is_touched) {
        AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
        memcpy(to, from, contents_size(item));
        AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
        return;
    }
#endif
    memcpy(to, from, contents_size(item));
}

static Step copy_block(const Item *item, HostAddress to, Queue *queue, Task *task)
{
    Block *block = (Block *)item->object;
    const void *in_place = device_memory_in_place(task->runtime->device, block->memory);
    if (in_place) {
        copy_in_place(item, to.bytes, in_place);
        return STEP_DONE;
    }
    TRY(host_memory_pin(to.memory, task));
    TRY(queue_ready(queue, task));
    /* If the hand-over is called off, this copy still runs, and may fill a host copy that a client
     * is about to map and write. As one of the storage's uses, it is waited for first. */
    TRY(item->storage ? storage_hold(item->storage, queue, task, false)
                      : queue_hold(queue, task, block));
    TRY(queue_hold(queue, task, to.memory));
    DeviceAddress from = {block->memory, 0};
    if (item->storage && storage_is_image(item->storage)) {
        ImageRegion whole = image_whole(&item->storage->image);
        REQUIRE(stream_move_image(queue->stream, from.memory, &whole, (Texels){.host = to.bytes},
                                  false, &task->error));
    } else {
        REQUIRE(
            stream_read(queue->stream, to.bytes, from, contents_size(item), NULL, &task->error));
    }
    queue_count(queue, NULL);
    return STEP_DONE;
}

/* The device has written to a block that wraps the host copy. This makes the host see that. */
static Step make_coherent(Storage *storage, Queue *queue, Task *task)
{
    if (device_memory_in_place(task->runtime->device, storage->block->memory))
        return STEP_DONE;
    TRY(queue_ready(queue, task));
    TRY(queue_hold(queue, task, storage->block));
    REQUIRE(stream_make_coherent(queue->stream, storage->block->memory, storage->size, false,
                                 &task->error));
    queue_count(queue, NULL);
    return STEP_DONE;
}

static Step copy_item(const Contents *contents, const Item *item, Queue *queue, Task *task)
{
    Object *object = item->object;
    if (object->type == &storage_type && ((Storage *)object)->needs_coherence)
        return make_coherent((Storage *)object, queue, task);
    if (!item->is_needed || (Object *)item->carrier == object || contents_size(item) == 0)
        return STEP_DONE;
    HostAddress to = item->carrier
                         ? (HostAddress){item->carrier, item->carrier->bytes}
                         : (HostAddress){contents->bundle, contents->bundle->bytes + item->offset};
    if (object->type == &block_type)
        return copy_block(item, to, queue, task);
    copy_in_place(item, to.bytes, ((HostMemory *)object)->bytes);
    return STEP_DONE;
}

Step contents_copy(Contents *contents, Losses *losses, Queue *queue, Task *task)
{
    Inventory *inventory = &losses->inventory;
    if (!contents->is_planned)
        plan(contents, losses);
    if (inventory->has_failed)
        return task_out_of_memory(task);
    TRY(make_bundle(contents, &losses->engine->memory, task));
    Step step = STEP_DONE;
    while (step == STEP_DONE && contents->copied < inventory_count(inventory)) {
        step = copy_item(contents, inventory_at(inventory, contents->copied), queue, task);
        contents->copied += step == STEP_DONE;
        /* Each batch that finishes shows that the driver is still answering. */
        if (queue->open && (queue_is_batch_full(queue) || step != STEP_DONE))
            queue_submit(queue);
    }
    if (queue->open)
        queue_submit(queue);
    return step;
}

void contents_deinit(Contents *contents)
{
    object_unref(contents->bundle);
    *contents = (Contents){0};
}
