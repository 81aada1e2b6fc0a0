/* Gives memory back to the supervisor when another worker needs it. */
#pragma once

#include "daemon/core/budget.h"

/* One for each budget. */
typedef struct {
    Task task;
    BudgetKind kind;
    uint32_t squeezes; /* not yet answered */
    uint64_t owed;
    uint64_t idle_before_ns;
} Relief;

void relief_init(Engine *engine);
void relief_on_squeeze(Engine *engine, const ControlBudget *squeeze);
/* This worker has started to wait for the supervisor itself. */
void relief_on_ask(Engine *engine, BudgetKind kind);
