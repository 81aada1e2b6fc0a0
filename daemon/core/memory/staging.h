/* Host memory for inline data on its way to or from the device, kept for reuse because pinning and
 * page faults cost more than the copy. */
#pragma once

#include "daemon/core/memory/host_memory.h"

typedef struct Staging {
    Budget *budget; /* the host's, though staging memory does not count against it */
    List cached;    /* oldest first */
    uint64_t cached_bytes;
    uv_timer_t trimmer;
} Staging;

typedef struct {
    HostMemory *memory;
    char *bytes;
} HostAddress;

/* Hands out small pieces of one chunk. A zeroed StagingArena is empty. */
typedef struct {
    HostMemory *chunk;
    uint64_t used;
} StagingArena;

#define STAGING_PIECE_MAX KIB(16)

extern const ObjectType staging_type;

void staging_init(Staging *staging, Budget *host);
/* At least `size` bytes, holding whatever they held before. NULL on failure. */
HostMemory *staging_take(Staging *staging, uint64_t size, Error *error);

/* A pinned piece of up to STAGING_PIECE_MAX bytes. It stays valid until the next call, and for as
 * long as its memory is referenced. */
Step staging_arena_take(Staging *staging, StagingArena *arena, Task *task, uint64_t size,
                        HostAddress *piece);
void staging_arena_clear(StagingArena *arena);
