/* The limits that workers share, and who holds how much of each. See core/memory/budget.h for the
 * other side.
 *
 * Asks are served one at a time. One that does not fit squeezes the other holders, and is answered
 * when it fits, when all have replied, or when they take too long.
 *
 * That can last as long as a kernel, so whatever fits the ledger's room meanwhile passes. Workers
 * are called on to return unused memory for it, but none spills. The first ask does not starve:
 * having been passed it squeezes again, and after a few such rounds nothing passes it any more. So
 * unless workers take too long, it is refused only after a round in which nothing did. */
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
    uint64_t passing_bytes; /* asked for out of turn, or 0 */
    ControlBudget call;     /* the last that was sent */
} Lease;

/* False if the worker broke the rules, or memory ran out. */
bool lease_on_message(Child *child, ControlType type, const ControlBudget *message);
/* After a reload. Workers are asked for what they hold beyond a lowered limit, but keep whatever
 * clients cannot do without; they get nothing new until the ledger has room again. */
void ledgers_on_new_limits(Supervisor *supervisor);
/* Adds to the lease of an heir, whatever room the ledger has, since its donor's lease is about to
 * end. False if that is more than the limit and than all that is granted, or memory ran out. */
bool lease_inherit(Child *child, BudgetKind kind, uint64_t bytes);
/* The worker is gone, and all it held with it. */
void lease_end(Lease *lease);
