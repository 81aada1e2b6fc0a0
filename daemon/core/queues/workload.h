/* What a run of commands asks of the device, and which launches are known to be quick.
 *
 * The watchdog can time only what has a fence of its own, and a fence for every launch would slow
 * a pipeline down. So the worker remembers launches that finished quickly, by a fingerprint of
 * their kernel, sizes and scalar arguments. Those share a fence; any other gets its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The fingerprint of a library's kernels, which are never taken to be quick. */
#define WORKLOAD_NEVER_QUICK 1
#define QUICK_LAUNCHES_MAX 4096

typedef struct {
    uint32_t commands, kernels;
    uint64_t fingerprint; /* set if its only kernel is not known to be quick */
    const char *kernel_name;
} Workload;

/* A zeroed QuickLaunches knows of none. */
typedef struct {
    uint64_t fingerprints[QUICK_LAUNCHES_MAX];
} QuickLaunches;

static inline bool quick_launches_include(const QuickLaunches *quick, uint64_t fingerprint)
{
    return quick->fingerprints[fingerprint % QUICK_LAUNCHES_MAX] == fingerprint;
}

/* Takes note of how long a finished workload took. */
void quick_launches_learn(QuickLaunches *quick, const Workload *workload, uint64_t elapsed_ns);
