#include "daemon/core/memory/memory.h"

static uint64_t limit_of(const Runtime *runtime, BudgetKind kind)
{
    if (kind == BUDGET_DEVICE)
        return device_memory_limit(runtime->info, &runtime->settings);
    return kind == BUDGET_HOST ? runtime->settings.host_memory : runtime->settings.user_memory;
}

bool memory_init(Memory *memory, Queues *queues)
{
    Runtime *runtime = queues->runtime;
    for (BudgetKind kind = 0; kind < BUDGET_KIND_COUNT; kind++) {
        budget_init(&memory->budgets[kind], runtime, kind, limit_of(runtime, kind));
        reclaimer_init(&memory->reclaimers[kind], &memory->budgets[kind], &memory->residency);
    }
    pool_init(&memory->pool, &memory->budgets[BUDGET_DEVICE]);
    staging_init(&memory->staging, &memory->budgets[BUDGET_HOST]);
    storages_init(&memory->storages, &memory->budgets[BUDGET_HOST]);
    names_init(&memory->published);
    durables_init(&memory->durables, &memory->published, &memory->storages, &memory->staging);
    if (!residency_init(&memory->residency, &memory->pool, &memory->storages, queues))
        return false;
    warm_up_start(&memory->warm_up, &memory->residency, queues);
    return true;
}

void memory_on_new_settings(Memory *memory)
{
    for (BudgetKind kind = 0; kind < BUDGET_KIND_COUNT; kind++)
        memory->budgets[kind].limit = limit_of(memory->pool.runtime, kind);
    pool_on_new_settings(&memory->pool);
}
