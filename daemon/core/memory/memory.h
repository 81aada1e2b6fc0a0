/* All of a worker's memory, put together. docs/memory.md describes how it behaves. */
#pragma once

#include "daemon/core/memory/durable.h"
#include "daemon/core/memory/reclaim.h"
#include "daemon/core/memory/staging.h"
#include "daemon/core/memory/warm_up.h"

typedef struct {
    Budget budgets[BUDGET_KIND_COUNT];
    Reclaimer reclaimers[BUDGET_KIND_COUNT];
    Pool pool;
    Staging staging;
    Storages storages;
    Residency residency;
    Names published;
    Durables durables;
    WarmUp warm_up;
} Memory;

/* False if out of memory. */
bool memory_init(Memory *memory, Queues *queues);
/* Follows the runtime's settings after they have been reloaded. */
void memory_on_new_settings(Memory *memory);
