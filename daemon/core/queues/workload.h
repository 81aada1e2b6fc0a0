/* What a run of commands asks of the device, and how long launches have taken before.
 *
 * The worker remembers each launch by a fingerprint of its kernel, sizes and scalar arguments. That
 * gives the scheduler its estimates. It also spares fences: the watchdog can time only what has a
 * fence of its own, and one for every launch would slow a pipeline down. So launches that are known
 * to be quick share a fence, and any other gets its own. */
#pragma once

#include "daemon/core/queues/policy.h"

/* The fingerprint of a library's kernels, which are never taken to be quick. */
#define WORKLOAD_NEVER_QUICK 1
#define LAUNCH_HISTORY_SIZE 4096

typedef struct {
    uint32_t commands, kernels;
    uint32_t plain_launches; /* of those: known to be quick, and with no effect on the host */
    uint64_t fingerprint;    /* set if its only kernel is not known to be quick */
    const char *kernel_name;
    bool has_launch_fence; /* it ends in its last kernel's own fence, and not in a marker */
    uint64_t moved_bytes;  /* between the host and the device */
    Cost cost;
    /* The fingerprint that all its launches have in common, or WORKLOAD_NEVER_QUICK. */
    uint64_t common_fingerprint;
    uint64_t other_ns; /* the part of the estimate that is not for launches */
} Workload;

typedef struct {
    uint64_t fingerprint;
    uint64_t duration_ns;
    bool is_quick;
} LaunchRecord;

/* A zeroed LaunchHistory is empty. */
typedef struct {
    LaunchRecord records[LAUNCH_HISTORY_SIZE];
} LaunchHistory;

/* NULL if no such launch has been timed. */
static inline const LaunchRecord *launch_history_find(const LaunchHistory *history,
                                                      uint64_t fingerprint)
{
    const LaunchRecord *record = &history->records[fingerprint % LAUNCH_HISTORY_SIZE];
    return record->fingerprint == fingerprint ? record : NULL;
}

/* Takes note of a finished workload: how long it was the oldest of its queue, and for how much of
 * that it ran. */
void launch_history_learn(LaunchHistory *history, const Workload *workload, uint64_t elapsed_ns,
                          uint64_t ran_ns);

void workload_add_cost(Workload *workload, Cost cost);
/* For a launch that has just been counted as a command. */
void workload_add_launch(Workload *workload, const char *name, uint64_t fingerprint,
                         bool stands_alone, Cost cost);
