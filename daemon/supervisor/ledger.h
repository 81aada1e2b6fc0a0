/* The limits that workers share, and who holds how much of each. See core/memory/budget.h for the
 * other side.
 *
 * Asks are served one at a time. One that does not fit squeezes the other holders, and is answered
 * when it fits, when all have replied, or when they take too long. */
#pragma once

#include "daemon/common/control.h"
#include "daemon/common/list.h"

typedef struct Child Child;
typedef struct Ledger Ledger;
typedef struct Supervisor Supervisor;

/* One worker's part of one ledger. A zeroed Lease has not joined it yet. */
typedef struct {
    Ledger *ledger;
    Child *child;
    List member_link, ask_link;
    uint64_t granted;
    uint32_t squeezes; /* not yet replied to */
    bool awaits_turn;  /* to spill for the first ask */
    uint64_t oldest_use_ns;
    ControlBudget ask;
} Lease;

/* False if the worker broke the rules, or memory ran out. */
bool lease_on_message(Child *child, ControlType type, const ControlBudget *message);
/* After a reload. Workers are asked for what they hold beyond a lowered limit, but keep whatever
 * clients cannot do without; they get nothing new until the ledger has room again. */
void ledgers_on_new_limits(Supervisor *supervisor);
/* The worker is gone, and all it held with it. */
void lease_end(Lease *lease);
