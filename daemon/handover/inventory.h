/* What a donor has found out about its objects, while it decides which can go to the heir and how.
 *
 * The findings are kept apart from the objects. So nothing has to be undone if the hand-over is
 * called off, and an object that is in the inventory lasts as long as that does. */
#pragma once

#include "daemon/clients/client_queue.h"
#include "daemon/core/engine.h"

/* Appends a value to a Writer that serves as an array of that type. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define ARRAY_ADD(array, Type, value) writer_raw(array, (Type[]){value}, sizeof(Type))
#define ARRAY_COUNT(array, Type) ((array)->length / sizeof(Type))
#define ARRAY_AT(array, Type, index) (((Type *)(void *)(array)->bytes)[index])

typedef struct {
    Object *object;
    /* Of a block or host memory: its contents cannot be trusted. Of a QueueOwner: its client cannot
     * go on. See losses.h. */
    bool is_lost;
    Writer reads;    /* of memory: an array of the Touches by which unfinished commands read it */
    bool is_written; /* of memory: by one of the unfinished commands looked at so far */
    /* Of memory: a command that the heir will repeat uses it, or one that was dropped may still
     * write to it. Either way it cannot carry other contents. */
    bool is_touched;

    /* Of memory: whether its contents must reach the heir, and where they will be for that. They
     * are in the `carrier` from its start, or in the bundle at `offset`. See contents.h. */
    bool is_needed;
    HostMemory *carrier;
    uint64_t offset;
    /* Of a block: the storage whose contents it has, if any. */
    Storage *storage;

    uint64_t number;        /* in the manifest, or 0 until it is written */
    uint64_t memory_number; /* of a block: that of the memory with its contents */
} Item;

/* A zeroed Inventory is empty. */
typedef struct {
    Table by_address;
    Writer items;    /* an array of pointers, in the order in which they were added */
    bool has_failed; /* memory ran out, and `spare` stands in for what could not be added */
    Item spare;
} Inventory;

void inventory_deinit(Inventory *inventory);
/* The object's item, which is added if need be. */
Item *inventory_item(Inventory *inventory, void *object);
/* NULL if the object has no item, or is itself NULL. */
Item *inventory_find(const Inventory *inventory, const void *object);

static inline size_t inventory_count(const Inventory *inventory)
{
    return ARRAY_COUNT(&inventory->items, Item *);
}

static inline Item *inventory_at(const Inventory *inventory, size_t index)
{
    return ARRAY_AT(&inventory->items, Item *, index);
}

/* Adds every slot of the client. Those whose ids have been freed come first. */
void inventory_add_slots(Inventory *inventory, const Client *client);

/* These give NULL for an object of any other kind. */
HostMemory *object_as_host_memory(Object *object);
/* That of a buffer, an image or a texture. Takes NULL. */
Storage *object_storage(const Object *object);

/* Where a storage's contents are, once all that is enqueued has run. */
typedef enum {
    SOURCE_ZEROS,
    SOURCE_HOST,
    SOURCE_BLOCK,
} Source;

Source storage_source(const Storage *storage);
