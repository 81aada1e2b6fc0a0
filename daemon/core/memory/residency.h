/* Decides which storages have a block on the device, and spills others to the host to make room.
 *
 * A task that has to make room does so during its turn; see turn.h. It runs again from the top
 * after each wait, so what it has found out meanwhile is kept here, in `AllocationTurn`. */
#pragma once

#include "daemon/core/memory/storage.h"
#include "daemon/core/memory/turn.h"

/* How far the search for room in the device's budget has got. It only moves down this list. */
typedef enum {
    /* The supervisor has not refused anything yet. */
    SEARCH_ASKING,
    /* It has refused, after the other workers gave up their caches and those buffers that are
     * older than this worker's oldest. It is now for this worker to spill. */
    SEARCH_SPILLING,
    /* It has refused even after the other workers spilled all that they could. */
    SEARCH_OTHERS_SPENT,
} RoomSearch;

/* What to do about a block that the driver refused although the budget allowed it. */
typedef enum {
    RECOVERY_NOT_NEEDED,
    RECOVERY_DUE,       /* a remedy starts once the releases already under way have ended */
    RECOVERY_UNDER_WAY, /* the allocation is tried again once the remedy's releases have ended */
} Recovery;

/* The remedy for when releasing this worker's cached blocks was not enough. */
typedef enum {
    REMEDY_SQUEEZE_OTHERS,
    REMEDY_SPILL,
} Remedy;

typedef struct {
    uint64_t number; /* of the claim that all this is about */
    RoomSearch search;
    Recovery recovery;
    Remedy next_remedy;
    uint64_t refused_bytes; /* of the blocks that the driver refused */
} AllocationTurn;

typedef struct {
    Pool *pool;
    Storages *storages;
    Queue *spill_queue;

    Turns turns;
    AllocationTurn turn;
} Residency;

/* False if out of memory. */
bool residency_init(Residency *residency, Pool *pool, Storages *storages, Queues *queues);

/* Gives each of these distinct, non-empty storages a block. The caller must use them before it next
 * returns to the loop, after which any of them may be spilled again. */
Step residency_admit(Residency *residency, Task *task, Account *account, Storage *const *storages,
                     size_t count);

/* Spills storages last used before a time, until this many bytes of the device budget are leaving
 * or no candidate is left. Only UINT64_MAX spills storages that commands are using. The claim is
 * closed if only what came after it can still help. */
Step residency_evict(Residency *residency, Task *task, RoomClaim *claim, uint64_t bytes,
                     uint64_t idle_before_ns);
