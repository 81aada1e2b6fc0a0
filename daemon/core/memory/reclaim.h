/* Gives memory back to the supervisor when another worker needs it.
 *
 * The supervisor's request is called a squeeze. Each one must be answered, even if nothing could be
 * freed, because the worker that is short waits for the answers. */
#pragma once

#include "daemon/core/memory/residency.h"

/* One for each budget. */
typedef struct {
    Task task;
    Budget *budget;
    Residency *residency;
    uint32_t squeezes; /* not yet answered */
    uint64_t owed;
    uint64_t idle_before_ns;
} Reclaimer;

void reclaimer_init(Reclaimer *reclaimer, Budget *budget, Residency *residency);
void reclaimer_on_squeeze(Reclaimer *reclaimer, const ControlBudget *squeeze);
