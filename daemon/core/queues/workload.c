#include "daemon/core/queues/workload.h"

#include <string.h>

#include "daemon/common/clock.h"

#define QUICK_NS (10 * NS_PER_MS)

void quick_launches_learn(QuickLaunches *quick, const Workload *workload, uint64_t elapsed_ns)
{
    if (workload->fingerprint > WORKLOAD_NEVER_QUICK && elapsed_ns < QUICK_NS)
        quick->fingerprints[workload->fingerprint % QUICK_LAUNCHES_MAX] = workload->fingerprint;

    /* One of a batch of quick launches has turned slow, and there is no telling which. */
    if (!workload->fingerprint && workload->kernels &&
        elapsed_ns > 10 * QUICK_NS * workload->kernels)
        memset(quick, 0, sizeof *quick);
}
