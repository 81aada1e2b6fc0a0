/* Blocks of device memory, and the cache of free ones that all of a worker's clients share.
 *
 * A storage and every command in flight hold a reference to their block, and only the last unref
 * puts it back. That alone keeps a block in use from being handed out again. */
#pragma once

#include "daemon/core/memory/host_memory.h"
#include "daemon/core/memory/size_class.h"
#include "daemon/core/queues/event.h"
#include "daemon/opencl/image.h"

typedef enum {
    BLOCK_PENDING,
    BLOCK_READY,
    BLOCK_FAILED, /* Pool.failure says why */
} BlockState;

typedef struct Pool Pool;

typedef struct {
    Object object;
    Pool *pool;
    BlockState state;
    DeviceMemory *memory;
    uint64_t size;
    uint64_t dirty;   /* everything from here on is known to be zero */
    uint64_t serial;  /* unlike the handle, never used twice */
    uint64_t taken;   /* a serial from when it was last handed out */
    Ticket written;   /* the last command that writes to it */
    HostMemory *host; /* the pages that the block wraps, if any */
    Object *overlay;  /* the last image that was laid over it; see commands/overlay.h */

    bool poolable;
    bool preallocated; /* stays cached however long it is idle */
    bool returning;    /* freed, but still held by commands in flight */
    bool leaving;      /* will be released instead of cached */
    Charge charge;     /* of the freed storage, until those commands finish */

    List class_link, age_link, outgoing_link;
    uint64_t idle_since_ns;
    Job job;
} Block;

struct Pool {
    Runtime *runtime;
    Budget *budget; /* the device's */
    List classes[SIZE_CLASS_COUNT];
    List by_age;              /* oldest first */
    List outgoing;            /* the blocks that are returning or leaving */
    uint64_t returning_bytes; /* of blocks that are freed, but still held by commands */
    uint64_t pending_bytes;   /* of blocks that the driver is still making */
    Error failure;
    uv_timer_t trimmer;
};

extern const ObjectType block_type;

void pool_init(Pool *pool, Budget *device);
/* Releases what the reloaded settings no longer allow. */
void pool_on_new_settings(Pool *pool);
/* The size of the block for a buffer of this size. */
uint64_t pool_block_size(const Pool *pool, uint64_t size);
/* A cached block of exactly this size, or NULL. */
Block *pool_reuse(Pool *pool, uint64_t block_size);
/* Starts on a new block, out of the device budget's slack. That budget's waiters are woken when it
 * is no longer pending. `host` is the memory to wrap, or NULL. Returns NULL if out of memory. */
Block *pool_allocate(Pool *pool, uint64_t block_size, HostMemory *host);
/* The same for an image of `size` bytes, which is never cached. */
Block *pool_allocate_image(Pool *pool, uint64_t size, const ImageFormat *format);
/* Releases cached blocks, oldest first, until this many bytes are leaving. Returns how many. */
uint64_t pool_release(Pool *pool, uint64_t bytes);
/* Whether a block that was handed out before this serial is still returning or leaving. */
bool pool_awaits_older_block(const Pool *pool, uint64_t serial);

/* Drops a storage's reference. The charge is refunded when no command holds the block. */
void block_give_back(Block *block, Charge charge);
/* Drops a storage's reference, and has the memory go back to the driver. */
void block_discard(Block *block);
