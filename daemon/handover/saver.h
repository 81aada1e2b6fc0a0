/* The state of writing one manifest. */
#pragma once

#include "daemon/handover/inventory.h"
#include "daemon/handover/manifest.h"

typedef struct {
    Writer manifest;
    Writer fds;        /* an array of int */
    Inventory *shared; /* the objects outside any client's section */
    uint64_t object_count;
} Saver;

/* Starts a record that makes an object, and sets that object's number. */
static inline MapWriter saver_begin_object(Saver *saver, const char *kind, uint64_t *number)
{
    *number = ++saver->object_count;
    return record_begin(&saver->manifest, kind);
}

/* Leaves out a descriptor of -1. */
static inline void saver_put_fd(Saver *saver, MapWriter *record, const char *key, int fd)
{
    if (fd < 0)
        return;
    ARRAY_ADD(&saver->fds, int, fd);
    record_put(record, key, ARRAY_COUNT(&saver->fds, int));
}

/* Refers to an object that has been written. Leaves out NULL. */
static inline void saver_put_object(const Inventory *inventory, MapWriter *record, const char *key,
                                    const void *object)
{
    const Item *item = inventory_find(inventory, object);
    record_put(record, key, item ? item->number : 0);
}

static inline void saver_put_name(const Saver *saver, MapWriter *record, const Name *name)
{
    record_put_bytes(record, "name", name_text(name));
    saver_put_object(saver->shared, record, "storage", name->storage);
    manifest_put_layout(record, &name->layout);
}
