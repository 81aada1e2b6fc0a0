/* Decides which storages have a block on the device, and spills others to make room. */
#pragma once

#include "daemon/core/storage.h"

typedef struct {
    List resident; /* storages with a block, least recently used first */
    List hosted;   /* storages with a host copy */
    Queue *spill_queue;

    /* Tasks take turns at getting new blocks. Two that each held a part of what they need could
     * otherwise wait for each other, or keep spilling each other's buffers. */
    Task *turn_holder;
    uint64_t turn;
    List turn_waiters;
    /* In this turn the supervisor has said no, and has after other workers gave all they could. */
    bool was_refused, others_are_spent;

    /* After the driver refused a block that the budget allowed. */
    uint64_t shortfall;
    bool remedy_under_way, has_squeezed_others;
} Residency;

bool residency_init(Engine *engine);
void residency_touch(Storage *storage);

/* Gives each of these distinct, non-empty storages a block. The caller must use them before it next
 * returns to the loop, after which any of them may be spilled again. */
Step residency_admit(Task *task, Account *account, Storage *const *storages, size_t count);

Step residency_take_turn(Task *task);
/* Harmless for a task whose turn it is not. */
void residency_leave_turn(Task *task);

/* Spills storages last used before a time, until this many bytes of the device budget are leaving
 * or no candidate is left. Only UINT64_MAX spills storages that commands are using. */
Step residency_evict(Task *task, uint64_t bytes, uint64_t idle_before_ns);
