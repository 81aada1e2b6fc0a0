/* This worker's lease on a limit that several workers share.
 *
 * The supervisor keeps the ledger. While there is plenty, it grants more than was asked for, so
 * that most allocations need no message. The unused part of a lease is called its slack, and the
 * supervisor takes that back when another worker is short.
 *
 * A worker has one ask out at a time, which is always answered, but may be slow. So that its other
 * tasks need not wait for that, the one that needs least can ask to pass. That is granted as soon
 * as it fits and is never refused, so a task must not count on it: it also waits its ordinary turn.
 */
#pragma once

#include "daemon/common/control.h"
#include "daemon/core/runtime/task.h"

typedef struct {
    Runtime *runtime;
    BudgetKind kind;
    uint64_t limit;
    uint64_t granted;
    uint64_t used;
    uint64_t leaving; /* the part of `used` that is on its way out */
    uint64_t others;  /* what other workers held at the last answer */
    List waiters;     /* woken by every answer and every refund */

    bool is_overdrawn; /* the ledger is past a lowered limit, so slack is not ours to spend */
    bool asking;
    ControlBudget question; /* the last one */
    TaskRef asker;
    TaskRef passer;         /* the task that has asked to pass, if any */
    uint64_t passing_bytes; /* what it asked for */
    Task *listener; /* optional: woken whenever this worker starts to wait for the supervisor */
} Budget;

void budget_init(Budget *budget, Runtime *runtime, BudgetKind kind, uint64_t limit);

static inline uint64_t budget_slack(const Budget *budget)
{
    return budget->granted - budget->used;
}

/* Gets the slack up to `bytes`. Fails with quota_exceeded once the supervisor has said no, after
 * other workers gave up their caches and the buffers they last used before `idle_before_ns`. */
Step budget_ensure(Budget *budget, Task *task, uint64_t bytes, uint64_t idle_before_ns);
/* Has the other workers give up memory although the ledger has room. */
void budget_report_full_device(Budget *budget, uint64_t bytes);
void budget_on_grant(Budget *budget, const ControlBudget *grant);
/* Has the task woken with this much more slack, if that can be had without anyone spilling. Does
 * nothing while another task has asked for less. */
void budget_ask_to_pass(Budget *budget, Task *task, uint64_t bytes);
void budget_on_pass(Budget *budget, const ControlBudget *grant);

/* Adds to the lease without asking, for what comes from another worker, whose lease it was in. The
 * caller tells the supervisor before anything is refunded. */
void budget_inherit(Budget *budget, uint64_t bytes);
/* Only what budget_ensure() or budget_inherit() has just allowed. */
void budget_take(Budget *budget, uint64_t bytes);
void budget_refund(Budget *budget, uint64_t bytes, bool was_leaving);
/* Hands a part of the slack back to the supervisor. */
void budget_return(Budget *budget, uint64_t bytes);
/* Hands all of it back, and returns how much that was. */
uint64_t budget_return_slack(Budget *budget);

/* Sets quota_exceeded with its figures. `setting` is the flag that sets the limit. */
Step budget_refuse(Task *task, const char *setting, uint64_t requested, uint64_t used,
                   uint64_t limit);
