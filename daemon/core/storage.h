/* The bytes behind a buffer and its views: a device copy, a host copy, or both.
 *
 * The flags describe the state once everything enqueued so far has run, and `uses` orders the
 * commands of different queues to match. New contents are zero without any copy existing. */
#pragma once

#include "daemon/core/pool.h"
#include "daemon/core/queue.h"

/* The last batches in which one queue touched a storage. */
typedef struct {
    Queue *queue;
    uint64_t accessed, written;
} Use;

typedef struct Storage {
    Object object;
    Engine *engine;
    uint64_t size;
    Charge charge;
    ImageFormat image; /* of a texture, whose block is an image */

    Block *block;
    HostMemory *host;
    bool is_zero, device_is_current, host_is_current;
    bool is_mappable;     /* the host copy is for clients, so it stays when it goes stale */
    bool needs_coherence; /* one side of memory that both share has written to it */
    uint64_t uploaded_bytes, downloaded_bytes;

    bool is_readonly;
    bool is_scratch;
    bool was_published; /* others may hold it even once its names have gone */
    uint32_t read_maps, write_maps;
    uint64_t version; /* counts writes */
    List version_waiters;
    List names;

    Use *uses, only_use;
    uint32_t use_count, use_capacity;

    List resident_link, hosted_link;
    uint64_t used_ns;
    uint64_t turn; /* see residency.c */
} Storage;

extern const ObjectType storage_type;

/* Takes over the charge, also on failure. No memory is allocated yet. */
Storage *storage_new(Engine *engine, uint64_t size, Charge charge);

static inline bool storage_is_image(const Storage *storage)
{
    return storage->image.dimensions;
}

/* Whether the block is, or will be, the host copy itself. */
bool storage_shares_host(const Storage *storage);
bool storage_is_idle(const Storage *storage);

/* Orders the queue after the commands of other queues that this access conflicts with. */
Step storage_follow(Storage *storage, Queue *queue, Task *task, bool writes);
/* Records an access in the queue's open batch, after storage_follow(). */
Step storage_hold(Storage *storage, Queue *queue, Task *task, bool writes);

void storage_attach_block(Storage *storage, Block *block);
/* The caller has made sure that the contents survive elsewhere. */
Block *storage_detach_block(Storage *storage);
/* Gives the storage a pinned host copy, which need not be current. */
Step storage_obtain_host(Storage *storage, Task *task, bool mappable);

/* Whether storage_update_device() would write to the block. */
bool storage_needs_device_update(const Storage *storage);
/* These enqueue whatever makes one side current, as a write that has been followed and held. With
 * `keep_contents` false the device side is only made safe to overwrite. */
Step storage_update_device(Storage *storage, Queue *queue, Task *task, bool keep_contents);
Step storage_update_host(Storage *storage, Queue *queue, Task *task);

/* A command that writes to the device copy has been enqueued. */
void storage_note_device_write(Storage *storage);
/* A client is about to write to the host copy. */
void storage_note_host_write(Storage *storage);
void storage_advance_version(Storage *storage);

/* Until this many bytes of the host budget are leaving. */
void storages_drop_spare_host_copies(Engine *engine, uint64_t bytes);
