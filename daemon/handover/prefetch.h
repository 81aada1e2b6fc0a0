/* Puts the buffers that were on the device before a hand-over back there, one by one.
 *
 * Each would go at its first use anyway. But until then it would take up --host-memory, and a
 * client could be refused shared memory that it would have got before. */
#pragma once

#include "daemon/core/engine.h"

/* A zeroed Prefetch has nothing to do. */
typedef struct {
    Work work;
    Writer storages; /* an array of pointers, each with a reference */
} Prefetch;

/* `storages` is an array of pointers. Without memory for this, the buffers stay on the host. */
void prefetch_start(Prefetch *prefetch, Engine *engine, const Writer *storages);
void prefetch_stop(Prefetch *prefetch);
