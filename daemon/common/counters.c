#include "daemon/common/counters.h"

const uint64_t latency_bounds_ns[LATENCY_BUCKETS - 1] = {
    10000,    30000,     100000,    300000,     1000000,    3000000,    10000000,
    30000000, 100000000, 300000000, 1000000000, 3000000000, 10000000000};

static void add_each(uint64_t *sums, const uint64_t *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += more[i];
}

void counters_add(Counters *sum, const Counters *more)
{
    add_each(sum->commands, more->commands, COUNTED_METHODS_MAX);
    add_each(sum->errors, more->errors, ERROR_CODE_COUNT);
    add_each(sum->latencies, more->latencies, LATENCY_BUCKETS);
    sum->latency_ns += more->latency_ns;
#define X(name) sum->usage.name += more->usage.name;
    USAGE_FIGURES(X)
#undef X
}

void counters_time_request(Counters *counters, uint64_t elapsed_ns)
{
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && elapsed_ns > latency_bounds_ns[bucket])
        bucket++;
    counters->latencies[bucket]++;
    counters->latency_ns += elapsed_ns;
}
