/* What a worker prepares before it serves anyone: a command queue, and --pool-preallocate. */
#pragma once

#include "daemon/core/pool.h"
#include "daemon/core/queue.h"

typedef struct {
    Task task;
    Queue *queue;
    uint32_t group;
    uint64_t blocks_made; /* of that group */
    Block *pending;
    bool is_done;
    List waiters;
} WarmUp;

void warm_up_start(Engine *engine);
