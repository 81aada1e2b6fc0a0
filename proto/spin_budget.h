/* How either end polls on a machine with few cores.
 *
 * There the poller must offer its core on every round, since what it waits for needs it. That beats
 * sleeping as long as the core comes straight back. When it goes to a busy thread for a whole time
 * slice, a sleeper would have been woken sooner, so such losses are rationed. */
#pragma once

#include <stdbool.h>

#include "proto/checked.h"

#define FEW_CORES_BELOW 4
#define FEW_CORES_SPIN_NS UINT64_C(100000)

/* A zeroed SpinBudget has lost nothing. */
typedef struct {
    uint64_t repaid_at_ns;
} SpinBudget;

/* A few losses in a row, such as to a compile, are forgiven. */
static inline bool spin_budget_allows_polling(const SpinBudget *spin_budget, uint64_t now_ns)
{
    const uint64_t credit_ns = 200000000;
    return spin_budget->repaid_at_ns < now_ns + credit_ns;
}

/* With the clock before and after a yield. */
static inline void spin_budget_note_yield(SpinBudget *spin_budget, uint64_t before_ns,
                                          uint64_t after_ns)
{
    const uint64_t slow_ns = 500000, time_slice_ns = 3000000, interest = 16;
    uint64_t lost_ns = min_u64(after_ns - before_ns, time_slice_ns);
    if (lost_ns >= slow_ns)
        spin_budget->repaid_at_ns =
            max_u64(spin_budget->repaid_at_ns, after_ns) + interest * lost_ns;
}
