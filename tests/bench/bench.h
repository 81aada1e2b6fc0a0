/* What every part of the benchmark shares. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/checked.h"

#define BENCH_EXIT_LOST 3
/* The platform of clmux's own OpenCL driver. */
#define DRIVER_PLATFORM "clmux"

typedef struct {
    size_t index;
    char name[256];
    char platform[256];
    char driver[128];
    size_t compute_units;
    bool is_gpu;
} Device;

typedef struct {
    const char *table; /* that the rows of the present measure belong to */
    bool quick;
    bool json;
    bool expects_losses; /* a client whose worker dies exits with BENCH_EXIT_LOST */
    unsigned rounds;
    const char *wanted_device; /* NULL for the daemon's default */
    char program[PATH_MAX];    /* this executable */
    char folder[PATH_MAX];     /* for sockets, caches and logs */
    Device device;
} Bench;

extern Bench bench;

/* The smoke test takes every path of a full run, at a fraction of its size. */
static inline size_t bench_size(size_t full, size_t quick)
{
    return bench.quick ? quick : full;
}

/* Seconds on a clock that all processes share. */
double bench_now(void);
void bench_sleep(double seconds);

/* Each measure has its own process, so giving up is how errors are handled. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Skips exit handlers, in which drivers can take long or hang. */
_Noreturn void bench_exit(int status);

/* Zeroed, and never NULL. */
void *bench_allocate(size_t count, size_t size);
/* Joins into a buffer of PATH_MAX bytes. */
void bench_path(char *path, const char *folder, const char *name);
