/* The workers whose clients a worker has taken over, directly or through others.
 *
 * A client knows only the pid of the worker that greeted it. When a later one is killed, this is
 * how the client tells which of the faults in `status` has ended its connection. */
#pragma once

#include <stdint.h>
#include <string.h>

#define LINEAGE_PIDS_MAX 64

/* A zeroed Lineage is empty. */
typedef struct {
    uint32_t count;
    int32_t pids[LINEAGE_PIDS_MAX]; /* oldest first */
} Lineage;

/* A full one forgets its oldest. */
static inline void lineage_add(Lineage *lineage, int32_t pid)
{
    if (lineage->count == LINEAGE_PIDS_MAX)
        memmove(lineage->pids, lineage->pids + 1, --lineage->count * sizeof pid);
    lineage->pids[lineage->count++] = pid;
}
