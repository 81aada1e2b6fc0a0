#include "daemon/core/programs/includes/arena.h"

void arena_deinit(Arena *arena)
{
    msgpack_zone_free(arena->zone);
    arena->zone = NULL;
}

bool arena_spend(Arena *arena, uint64_t bytes)
{
    arena->spent += bytes;
    arena->failed |= arena->spent > arena->limit;
    return !arena->failed;
}

void *arena_new(Arena *arena, size_t bytes)
{
    if (!arena_spend(arena, bytes))
        return NULL;
    if (!arena->zone)
        arena->zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    void *memory = arena->zone ? msgpack_zone_malloc(arena->zone, bytes) : NULL;
    arena->failed = !memory;
    return memory ? memset(memory, 0, bytes) : NULL;
}

Text arena_copy(Arena *arena, Text text)
{
    char *copy = text.length ? arena_new(arena, text.length) : NULL;
    return copy ? (Text){memcpy(copy, text.chars, text.length), text.length} : text_of("");
}

Text arena_adopt(Arena *arena, Writer *writer)
{
    arena->failed |= writer->failed;
    Text text = arena_copy(arena, writer_contents(writer));
    writer_deinit(writer);
    return text;
}
