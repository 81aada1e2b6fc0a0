#include "daemon/core/staging.h"

#include "daemon/core/engine.h"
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
    Engine *engine = CONTAINER_OF(timer, Engine, staging.trimmer);
    uint64_t now = uv_hrtime(), idle_ns = engine->settings.pool_idle_ns;
    LIST_EACH (HostMemory, memory, &engine->staging.cached, cache_link) {
        if (memory->idle_since_ns + idle_ns > now) {
            uv_timer_start(timer, trim, (memory->idle_since_ns + idle_ns - now) / NS_PER_MS + 1, 0);
            return;
        }
        drop(&engine->staging, memory);
    }
}

static void keep_for_reuse(Object *object)
{
    HostMemory *memory = (HostMemory *)object;
    Engine *engine = memory->engine;
    Staging *staging = &engine->staging;
    memory->idle_since_ns = engine->now_ns;
    list_append(&staging->cached, &memory->cache_link);
    staging->cached_bytes += memory->size;
    LIST_EACH (HostMemory, oldest, &staging->cached, cache_link) {
        if (staging->cached_bytes <= CACHED_BYTES_MAX)
            break;
        drop(staging, oldest);
    }
    if (!uv_is_active((uv_handle_t *)&staging->trimmer))
        uv_timer_start(&staging->trimmer, trim, engine->settings.pool_idle_ns / NS_PER_MS + 1, 0);
}

const ObjectType staging_type = {.name = "staging", .destroy = keep_for_reuse};

void staging_init(Engine *engine)
{
    list_init(&engine->staging.cached);
    uv_timer_init(engine->loop, &engine->staging.trimmer);
}

HostMemory *staging_take(Engine *engine, uint64_t size, Error *error)
{
    Staging *staging = &engine->staging;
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
    return host_memory_new(engine, &staging_type, size, false, error);
}

Step staging_arena_take(StagingArena *arena, Task *task, uint64_t size, HostAddress *piece)
{
    if (arena->chunk && arena->chunk->object.refs == 1)
        arena->used = 0;
    if (!arena->chunk || arena->used + size > arena->chunk->size) {
        staging_arena_clear(arena);
        arena->chunk = staging_take(task->engine, CHUNK_BYTES, &task->error);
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
