/* The figures behind `status`, as a worker reports them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/common/counters.h"
#include "proto/wire.h"

/* Lists, so that summing and writing the figures cannot miss one. */
#define POOL_FIGURES(X) X(live_bytes) X(peak_bytes) X(cached_bytes) X(allocations) X(hits) X(misses)
#define MEMORY_FIGURES(X)                                                                          \
    X(device_bytes) X(host_bytes) X(spills) X(uploaded_bytes) X(downloaded_bytes)
#define PROGRAM_FIGURES(X) X(builds) X(memory_hits) X(disk_hits) X(cached)

#define FIGURE_FIELD(name) uint64_t name;

typedef struct {
    POOL_FIGURES(FIGURE_FIELD)
} PoolFigures;

typedef struct {
    MEMORY_FIGURES(FIGURE_FIELD)
} MemoryFigures;

typedef struct {
    PROGRAM_FIGURES(FIGURE_FIELD)
} ProgramFigures;

typedef struct {
    int32_t pid;
    char name[WIRE_NAME_BYTES + 1];
    PoolFigures pool;
    uint64_t shm_bytes, objects, commands, device_ns;
    uint32_t number;   /* among its worker's clients */
    uint32_t priority; /* a Priority */
    Usage usage;
} ClientReport;

/* A kernel that has run past --orphan-timeout, and whose client has gone. */
typedef struct {
    uint64_t running_ns; /* 0 if there is none */
    int32_t client_pid;
    char kernel[128];
} OrphanReport;

typedef struct {
    PoolFigures pool;
    MemoryFigures memory;
    ProgramFigures programs;
    OrphanReport orphan;
    /* Why it cannot build, and why it cannot store what it builds. Empty if it can. */
    char build_warning[256], cache_warning[256];
} WorkerReport;

#define EXECUTABLE_LABEL_BYTES 192

/* A program whose connections are moved out; see supervisor/offenders.h. */
typedef struct {
    char executable[EXECUTABLE_LABEL_BYTES];
    uint32_t uid, faults;
    uint64_t remaining_ns;
} OffenderReport;

/* Filled in by the supervisor, which does not take a worker's word for who it is. */
typedef struct {
    int32_t pid;
    uint32_t uid;
    uint32_t device;
    bool isolated;
    bool is_moved_out; /* isolated because its client is an offender, which did not ask for it */
} WorkerIdentity;
