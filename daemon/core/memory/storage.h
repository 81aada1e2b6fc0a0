/* The bytes behind a buffer and its views: a block on the device, a copy on the host, or both.
 *
 * The flags say which copy is current. They describe the state once everything enqueued so far has
 * run, not the state at this instant, so the loop never has to wait for the device to update them.
 * That holds only if commands really run in the order in which they were enqueued. Within a queue
 * they do. Between queues, `uses` records who last read and wrote, and a conflicting command is
 * made to wait for that on the device.
 *
 * A new storage is zero by its flag alone, and has no memory until it is first used. */
#pragma once

#include "daemon/core/memory/pool.h"
#include "daemon/core/queues/queue.h"

/* The last batches in which one queue touched a storage. */
typedef struct {
    Queue *queue;
    uint64_t accessed, written;
} Use;

/* All the storages of a worker. */
typedef struct {
    Runtime *runtime;
    Budget *host_budget;
    List resident; /* those with a block, least recently used first */
    List hosted;   /* those with a host copy */
} Storages;

typedef struct Storage {
    Object object;
    Storages *storages;
    uint64_t size;
    Charge charge;
    ImageFormat image; /* set if its block is an image */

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
    void (*forget_names)(struct Storage *storage); /* set along with the first of them */

    Use *uses, only_use;
    uint32_t use_count, use_capacity;

    List resident_link, hosted_link;
    uint64_t used_ns;
    uint64_t maker; /* the serial of the message that made it, if any */
    uint64_t turn;  /* the last turn at getting blocks that needed it; see turn.h */
} Storage;

extern const ObjectType storage_type, host_copy_type;

void storages_init(Storages *storages, Budget *host);
/* Gets the slack of --host-memory up to `size`. Host copies that are not needed give way. */
Step storages_ensure_host_room(Storages *storages, Task *task, uint64_t size);
/* New host memory in such room. */
Step storages_make_host_memory(Storages *storages, Task *task, const ObjectType *type,
                               uint64_t size, bool shareable, HostMemory **memory);
/* Drops host copies that hold nothing unique, until this many bytes of the budget are leaving. */
void storages_drop_spare_host_copies(Storages *storages, uint64_t bytes);

/* Takes over the charge, also on failure. No memory is allocated yet. */
Storage *storage_new(Storages *storages, uint64_t size, Charge charge);

static inline bool storage_is_image(const Storage *storage)
{
    return storage->image.type != IMAGE_NONE;
}

/* Whether the block is, or will be, the host copy itself. */
bool storage_shares_host(const Storage *storage);
bool storage_is_idle(const Storage *storage);

/* Orders the queue after the commands of other queues that this access conflicts with. */
Step storage_follow(Storage *storage, Queue *queue, Task *task, bool writes);
/* Records an access in the queue's open batch, after storage_follow(). */
Step storage_hold(Storage *storage, Queue *queue, Task *task, bool writes);

/* Moves a storage that has a block to the end of the line for spilling. */
void storage_touch(Storage *storage);
void storage_attach_block(Storage *storage, Block *block);
/* The caller has made sure that the contents survive elsewhere. */
Block *storage_detach_block(Storage *storage);
/* Takes over the reference. The memory need not be pinned yet. */
void storage_attach_host(Storage *storage, HostMemory *host, bool is_current);
/* Drops the host copy, if there is one and it holds nothing unique. */
void storage_drop_spare_host(Storage *storage);
/* Gives the storage a pinned host copy, which need not be current. */
Step storage_obtain_host(Storage *storage, Task *task, bool mappable);
/* Whether a host copy that is made now will be shareable even if nobody asks for that. Mapping it
 * or handing it over then moves nothing. It is so for a large one, while descriptors are plentiful.
 */
bool storage_deserves_descriptor(const Storage *storage);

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
