/* What a worker prepares before it serves anyone: a command queue, and --pool-preallocate. */
#pragma once

#include "daemon/core/memory/residency.h"

typedef struct {
    Task task;
    Residency *residency;
    Queue *queue;
    uint32_t group;
    uint64_t blocks_made; /* of that group */
    Block *pending;
    bool is_done;
    List waiters;
} WarmUp;

void warm_up_start(WarmUp *warm_up, Residency *residency, Queues *queues);
