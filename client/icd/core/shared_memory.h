/* Memory that this process shares with a worker. On a discrete GPU it is pinned.
 *
 * A *staging* block carries one transfer at a time and is then kept for the next. A *lent* block is
 * what the program gets from a map, and transfers from or to it need no copy on the host.
 *
 * Both count against the program's budget though it never asked for them, so neither is ever
 * required, and idle staging blocks give way to what the program does ask for. */
#pragma once

#include "client/c/transport/staged.h"
#include "client/icd/core/link.h"

typedef enum {
    BLOCK_IDLE,
    BLOCK_STAGING,
    BLOCK_LENT,
} BlockUse;

struct SharedBlock {
    StagingArea area;
    BlockUse use;
    Link *link;
    LIST_ENTRY(SharedBlock) entry;
};

/* A staging block of at least so many bytes, or NULL. Unlocks. */
SharedBlock *shared_memory_stage(Link *link, uint64_t bytes);
/* A block to lend to the program, or NULL. Unlocks. */
SharedBlock *shared_memory_lend(Link *link, uint64_t bytes);
/* For either kind. Accepts NULL. */
void shared_memory_give_back(SharedBlock *block);

/* The lent block that holds this whole range, or NULL. */
const SharedBlock *shared_memory_find(const Link *link, const char *start, size_t bytes);
/* Frees the idle blocks. False if there were none. */
bool shared_memory_trim(Link *link);
