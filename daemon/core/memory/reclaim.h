/* Gives memory back to the supervisor when another worker needs it.
 *
 * The supervisor's request is called a squeeze. Each one must be answered, even if nothing could be
 * freed, because the worker that is short waits for the answers.
 *
 * A call is milder, and is not answered. It only brings slack and cached blocks to the ledger, now
 * or as they turn up. So it needs no turn, and reaches memory that a squeeze would wait for. */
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
    bool is_last_resort; /* the asker waits for kernels, and calls the squeeze off once it has room
                          */
    RoomClaim claim;     /* its number is 0 until the work on a squeeze begins */

    Task lender;           /* meets the latest call */
    uint64_t called_bytes; /* still to be returned for it */
    uint64_t own_bytes;    /* of cached blocks, still to be released for this worker's own ask */
} Reclaimer;

void reclaimer_init(Reclaimer *reclaimer, Budget *budget, Residency *residency);
void reclaimer_on_squeeze(Reclaimer *reclaimer, const ControlBudget *squeeze);
void reclaimer_on_call(Reclaimer *reclaimer, const ControlBudget *call);
