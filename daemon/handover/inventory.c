#include "daemon/handover/inventory.h"

#include <stdlib.h>

#include "daemon/core/commands/texture.h"

void inventory_deinit(Inventory *inventory)
{
    for (size_t i = 0; i < inventory_count(inventory); i++) {
        Item *item = inventory_at(inventory, i);
        object_unref(item->object);
        writer_deinit(&item->reads);
        free(item);
    }
    writer_deinit(&inventory->spare.reads);
    writer_deinit(&inventory->items);
    table_deinit(&inventory->by_address);
    *inventory = (Inventory){0};
}

Item *inventory_find(const Inventory *inventory, const void *object)
{
    return table_find(&inventory->by_address, (uintptr_t)object);
}

Item *inventory_item(Inventory *inventory, void *object)
{
    Item *item = inventory_find(inventory, object);
    if (item)
        return item;
    item = table_reserve(&inventory->by_address) ? calloc(1, sizeof *item) : NULL;
    if (item)
        ARRAY_ADD(&inventory->items, Item *, item);
    if (!item || inventory->items.failed) {
        free(item);
        inventory->has_failed = true;
        inventory->spare.object = object;
        return &inventory->spare;
    }
    item->object = object_ref(object);
    table_put(&inventory->by_address, (uintptr_t)object, item);
    return item;
}

static void add_freed_slots(Inventory *inventory, const ClientQueue *queue)
{
    LIST_EACH (const Message, message, &queue->messages, link)
        for (size_t i = 0; i < message->use_count; i++)
            if (!message->uses[i].slot->is_listed)
                inventory_item(inventory, message->uses[i].slot);
}

void inventory_add_slots(Inventory *inventory, const Client *client)
{
    LIST_EACH (const ClientQueue, queue, &client->active_queues, link)
        add_freed_slots(inventory, queue);
    for (size_t i = 0; i < client->ids.slots.capacity; i++)
        if (client->ids.slots.slots[i].value)
            inventory_item(inventory, client->ids.slots.slots[i].value);
}

HostMemory *object_as_host_memory(Object *object)
{
    bool is_host = object->type->destroy == host_memory_destroy || object->type == &staging_type;
    return is_host ? (HostMemory *)object : NULL;
}

Storage *object_storage(const Object *object)
{
    if (object && object->type == &buffer_type)
        return ((const Buffer *)object)->storage;
    if (object && (object->type == &image_object_type || object->type == &texture_type))
        return ((const Image *)object)->memory->storage;
    return NULL;
}

Source storage_source(const Storage *storage)
{
    bool is_mapped = storage->read_maps || storage->write_maps;
    if (!is_mapped && (storage->is_zero || storage->size == 0))
        return SOURCE_ZEROS;
    return storage->host_is_current ? SOURCE_HOST : SOURCE_BLOCK;
}
