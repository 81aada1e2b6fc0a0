/* Memory that is given back all at once, and whose limit also bounds the work done with it.
 *
 * Failure is sticky: do a whole piece of work, then look at `failed` once. A zeroed Arena with a
 * limit is ready for use. */
#pragma once

#include <msgpack.h>

#include "proto/error.h"
#include "proto/writer.h"

typedef struct {
    msgpack_zone *zone;
    uint64_t spent, limit;
    bool failed;
} Arena;

void arena_deinit(Arena *arena);
/* Counts work that takes no memory against the limit, as so many bytes. */
bool arena_spend(Arena *arena, uint64_t bytes);
/* Zeroed memory, or NULL. */
void *arena_new(Arena *arena, size_t bytes);
/* The empty text on failure. */
Text arena_copy(Arena *arena, Text text);
/* The same for what the writer holds. Releases the writer. */
Text arena_adopt(Arena *arena, Writer *writer);
