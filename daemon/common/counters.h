/* Totals that only grow. The supervisor keeps those of workers that have gone. */
#pragma once

#include "proto/error.h"

#define COUNTED_METHODS_MAX 64
/* The last one has no upper bound. */
#define LATENCY_BUCKETS 14

/* Where a client's time has gone, and the bytes that it has moved. */
#define USAGE_FIGURES(X)                                                                           \
    X(running_ns) X(waiting_ns) X(compiling_ns) X(to_device_bytes) X(from_device_bytes)

typedef struct {
#define X(name) uint64_t name;
    USAGE_FIGURES(X)
#undef X
} Usage;

typedef struct {
    uint64_t commands[COUNTED_METHODS_MAX]; /* by their place in the method table */
    uint64_t errors[ERROR_CODE_COUNT];
    uint64_t latencies[LATENCY_BUCKETS];
    uint64_t latency_ns;
    Usage usage; /* of all clients */
} Counters;

extern const uint64_t latency_bounds_ns[LATENCY_BUCKETS - 1];

void counters_add(Counters *sum, const Counters *more);
void counters_time_request(Counters *counters, uint64_t elapsed_ns);
