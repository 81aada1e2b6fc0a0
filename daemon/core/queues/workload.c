#include "daemon/core/queues/workload.h"

#include <string.h>

#include "proto/checked.h"

#define QUICK_NS (10 * NS_PER_MS)

/* An estimate drops at once, since a first run is often slow for reasons that pass. It rises by
 * halves, so that one late wake-up of the loop does not halve a pipeline's depth for long. */
static void record_duration(LaunchHistory *history, const Workload *workload, uint64_t ran_ns)
{
    uint64_t fingerprint = workload->common_fingerprint;
    LaunchRecord *record = &history->records[fingerprint % LAUNCH_HISTORY_SIZE];
    uint64_t each_ns = (ran_ns - min_u64(workload->other_ns, ran_ns / 2)) / workload->kernels;
    if (record->fingerprint != fingerprint)
        *record = (LaunchRecord){fingerprint, each_ns, false};
    else
        record->duration_ns = min_u64(each_ns, (record->duration_ns + each_ns) / 2);
}

void launch_history_learn(LaunchHistory *history, const Workload *workload, uint64_t elapsed_ns,
                          uint64_t ran_ns)
{
    if (workload->common_fingerprint > WORKLOAD_NEVER_QUICK)
        record_duration(history, workload, ran_ns);
    if (workload->fingerprint > WORKLOAD_NEVER_QUICK && elapsed_ns < QUICK_NS &&
        workload->fingerprint == workload->common_fingerprint)
        history->records[workload->fingerprint % LAUNCH_HISTORY_SIZE].is_quick = true;

    /* One of a batch of quick launches has turned slow, and there is no telling which. */
    if (!workload->fingerprint && workload->kernels &&
        elapsed_ns > 10 * QUICK_NS * workload->kernels)
        memset(history, 0, sizeof *history);
}

void workload_add_cost(Workload *workload, Cost cost)
{
    workload->cost.duration_ns += cost.duration_ns;
    workload->cost.width = (uint32_t)max_u64(workload->cost.width, cost.width);
}

void workload_add_launch(Workload *workload, const char *name, uint64_t fingerprint,
                         bool stands_alone, Cost cost)
{
    bool is_like_the_others = !workload->kernels || workload->common_fingerprint == fingerprint;
    workload->common_fingerprint = is_like_the_others ? fingerprint : WORKLOAD_NEVER_QUICK;
    workload->kernels++;
    workload->kernel_name = name;
    workload->fingerprint = stands_alone ? fingerprint : 0;
    workload_add_cost(workload, cost);
}
