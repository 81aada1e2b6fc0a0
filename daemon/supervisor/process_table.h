/* Which program each of a user's client processes runs.
 *
 * It is looked up when the process connects, because by the time that its endless kernel is ended,
 * the process has often been interrupted. The lookup can block, so a thread does it. Each user has
 * at most one such thread at a time, and so can delay only their own lookups. */
#pragma once

#include <uv.h>

#include "daemon/common/list.h"
#include "daemon/supervisor/executable.h"

typedef struct {
    uv_loop_t *loop;
    List known, waiting; /* processes, in the order in which they last connected */
    size_t count, sweep_at;
    bool is_looking_up;
} ProcessTable;

/* The table lasts as long as the supervisor. */
void process_table_init(ProcessTable *table, uv_loop_t *loop);
/* Starts a lookup, again if the pid is known: it may have been reused, or run something else. */
void process_table_add(ProcessTable *table, int32_t pid);
bool process_table_is_waiting(const ProcessTable *table, int32_t pid);
/* NULL while that is not known. Valid until the return to the loop. */
const Executable *process_table_find(const ProcessTable *table, int32_t pid);
