#include "daemon/core/memory/staging.h"

#include "daemon/core/memory/size_class.h"
#include "proto/checked.h"

#define CHUNK_BYTES KIB(64)
#define CACHED_BYTES_MAX MIB(256)
#define PIECE_ALIGNMENT 64

static void drop(Staging *staging, HostMemory *memory)
{
    staging->cached_bytes -= memory->size;
    list_remove(&memory->cache_link);
    host_memory_destroy(&memory->object);
}

static void trim(uv_timer_t *timer)
{
    Staging *staging = CONTAINER_OF(timer, Staging, trimmer);
    uint64_t now = uv_hrtime(), idle_ns = staging->budget->runtime->settings.pool_idle_ns;
    LIST_EACH (HostMemory, memory, &staging->cached, cache_link) {
        if (memory->idle_since_ns + idle_ns > now) {
            uv_timer_start(timer, trim, (memory->idle_since_ns + idle_ns - now) / NS_PER_MS + 1, 0);
            return;
        }
        drop(staging, memory);
    }
}

static void keep_for_reuse(Object *object)
{
    HostMemory *memory = (HostMemory *)object;
    Staging *staging = memory->staging;
    memory->idle_since_ns = staging->budget->runtime->now_ns;
    list_append(&staging->cached, &memory->cache_link);
    staging->cached_bytes += memory->size;
    LIST_EACH (HostMemory, oldest, &staging->cached, cache_link) {
        if (staging->cached_bytes <= CACHED_BYTES_MAX)
            break;
        drop(staging, oldest);
    }
    if (!uv_is_active((uv_handle_t *)&staging->trimmer))
        uv_timer_start(&staging->trimmer, trim,
                       staging->budget->runtime->settings.pool_idle_ns / NS_PER_MS + 1, 0);
}

const ObjectType staging_type = {.name = "staging", .destroy = keep_for_reuse};

void staging_init(Staging *staging, Budget *host)
{
    staging->budget = host;
    list_init(&staging->cached);
    uv_timer_init(staging->budget->runtime->loop, &staging->trimmer);
}

HostMemory *staging_take(Staging *staging, uint64_t size, Error *error)
{
    size = size_class_round(max_u64(size, CHUNK_BYTES));
    /* Newest first: it is warm in the caches, and lets the surplus age out. */
    for (List *link = staging->cached.previous; link != &staging->cached; link = link->previous) {
        HostMemory *memory = CONTAINER_OF(link, HostMemory, cache_link);
        if (memory->size >= size && memory->size / 2 < size) {
            staging->cached_bytes -= memory->size;
            list_remove(link);
            return object_ref(memory);
        }
    }
    HostMemory *memory = host_memory_new(staging->budget, &staging_type, size, false, error);
    if (memory)
        memory->staging = staging;
    return memory;
}

Step staging_arena_take(Staging *staging, StagingArena *arena, Task *task, uint64_t size,
                        HostAddress *piece)
{
    if (arena->chunk && arena->chunk->object.refs == 1)
        arena->used = 0;
    if (!arena->chunk || arena->used + size > arena->chunk->size) {
        staging_arena_clear(arena);
        arena->chunk = staging_take(staging, CHUNK_BYTES, &task->error);
        REQUIRE(arena->chunk);
    }
    TRY(host_memory_pin(arena->chunk, task));
    *piece = (HostAddress){arena->chunk, arena->chunk->bytes + arena->used};
    arena->used += round_up(size, PIECE_ALIGNMENT);
    return STEP_DONE;
}

void staging_arena_clear(StagingArena *arena)
{
    object_unref(arena->chunk);
    *arena = (StagingArena){0};
}
