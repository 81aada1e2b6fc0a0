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
    Ticket after;
} Prefetch;

/* `storages` is an array of pointers. Without memory for this, the buffers stay on the host.
 *
 * Nothing is moved until `after`, the last repeated command, has passed. Such a command can write
 * to a host copy without its storage knowing, so nothing else would keep the two in order. */
void prefetch_start(Prefetch *prefetch, Engine *engine, const Writer *storages, Ticket after);
void prefetch_stop(Prefetch *prefetch);
