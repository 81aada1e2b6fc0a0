/* The one way in which a command gets at storages:
 *
 *     access_init, access_add..., access_begin, enqueue and queue_count..., access_commit
 *
 * access_begin() must be a handler's last wait. It checks permissions, waits for the scheduler,
 * brings the contents to the device, and orders the command after conflicting ones of other queues.
 * All of that holds only until the handler returns to the loop, where a neighbour may spill or map
 * the storages. */
#pragma once

#include "daemon/core/commands/cost.h"
#include "daemon/core/commands/work.h"
#include "daemon/opencl/signature.h"

/* Each parameter of a kernel, and a stand-in for each. */
#define ACCESS_MAX (2 * KERNEL_PARAMETERS_MAX)

typedef enum {
    ACCESS_RESERVE = 0, /* only get a block */
    ACCESS_READ = 1,
    ACCESS_REPLACE = 2, /* every byte is written, and none read */
    ACCESS_UPDATE = ACCESS_READ | ACCESS_REPLACE,
} AccessMode;

typedef struct {
    Work *work;
    bool times_launch; /* a timed command takes its start from its launch, and needs no marker */
    /* What the scheduler is told. Without a `width`, it goes by the traffic and the bytes. */
    Traffic traffic;
    uint32_t width;
    uint64_t bytes;
    uint64_t products; /* multiply-adds, if they far outnumber the bytes; they decide the slices */
    size_t count;
    Storage *storages[ACCESS_MAX];
    uint8_t modes[ACCESS_MAX];
} Access;

static inline void access_init(Access *access, Work *work)
{
    access->work = work;
    access->times_launch = false;
    access->traffic = TRAFFIC_DEVICE;
    access->width = 0;
    access->bytes = access->products = access->count = 0;
}

/* `bytes` is how much of the storage the command touches. With 0 it is left out. */
void access_add(Access *access, Storage *storage, AccessMode mode, uint64_t bytes);
Step access_begin(Access *access);
/* After access_begin(): into how many slices to cut the command. It is 1 unless others want the
 * device too. */
uint64_t access_slice_count(const Access *access);
/* Only after the command was enqueued, so that a refused one changes nothing. */
void access_commit(Access *access);

/* Fails if the storage is read-only or mapped in a way that rules this out. */
Step access_check(Work *work, const Storage *storage, bool writes);
