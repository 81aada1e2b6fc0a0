#include "daemon/core/memory/pool.h"

#include <stdlib.h>

#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* Plain memory below this size is released faster than a thread can be woken. */
#define INLINE_RELEASE_MAX KIB(128)

typedef struct {
    Job job;
    Block *block;
    ImageFormat image;
    DeviceMemory *memory;
    Error error;
} Allocation;

static void mark_leaving(Block *block)
{
    if (!block->leaving)
        block->pool->budget->leaving += block->size;
    block->leaving = true;
    list_append(&block->pool->outgoing, &block->outgoing_link);
}

static void release_work(Job *job)
{
    device_memory_free(CONTAINER_OF(job, Block, job)->memory);
}

static void release_finish(Job *job)
{
    Block *block = CONTAINER_OF(job, Block, job);
    list_remove(&block->outgoing_link);
    budget_refund(block->pool->budget, block->size, true);
    object_unref(block->host);
    free(block);
}

/* Always asynchronous unless `may_be_instant`, so that callers can count on `leaving`. */
static void release(Block *block, bool may_be_instant)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    Pool *pool = block->pool;
    mark_leaving(block);
    if (may_be_instant && device_memory_is_plain(pool->runtime->device) &&
        block->size < INLINE_RELEASE_MAX) {
        release_work(&block->job);
        release_finish(&block->job);
    } else {
        lane_submit(&pool->runtime->lanes[LANE_RELEASE], &block->job, &type);
    }
}

static Block *uncache(Block *block)
{
    block->pool->runtime->figures.pool.cached_bytes -= block->size;
    list_remove(&block->class_link);
    list_remove(&block->age_link);
    return block;
}

uint64_t pool_release(Pool *pool, uint64_t bytes)
{
    uint64_t released = 0;
    LIST_EACH (Block, block, &pool->by_age, age_link) {
        if (released >= bytes)
            break;
        released += block->size;
        release(uncache(block), false);
    }
    return released;
}

bool pool_awaits_older_block(const Pool *pool, uint64_t serial)
{
    LIST_EACH (Block, block, &pool->outgoing, outgoing_link)
        if (block->taken < serial)
            return true;
    return false;
}

static void trim_idle(uv_timer_t *timer)
{
    Pool *pool = CONTAINER_OF(timer, Pool, trimmer);
    uint64_t now = uv_hrtime(), idle_ns = pool->runtime->settings.pool_idle_ns;
    LIST_EACH (Block, block, &pool->by_age, age_link) {
        if (block->preallocated)
            continue;
        if (block->idle_since_ns + idle_ns > now) {
            uint64_t due_ms = (block->idle_since_ns + idle_ns - now) / NS_PER_MS + 1;
            uv_timer_start(timer, trim_idle, due_ms, 0);
            return;
        }
        release(uncache(block), true);
    }
}

static uint64_t cached_limit(const Pool *pool)
{
    uint64_t limit = pool->runtime->settings.pool_cached;
    return limit == SETTING_AUTO ? pool->budget->limit / 2 : limit;
}

static void trim_excess(Pool *pool)
{
    if (pool->runtime->figures.pool.cached_bytes > cached_limit(pool))
        pool_release(pool, pool->runtime->figures.pool.cached_bytes - cached_limit(pool));
}

void pool_on_new_settings(Pool *pool)
{
    trim_excess(pool);
    trim_idle(&pool->trimmer);
}

static void cache(Block *block)
{
    Pool *pool = block->pool;
    block->idle_since_ns = uv_hrtime();
    list_remove(&block->outgoing_link);
    list_append(&pool->classes[size_class_index(block->size)], &block->class_link);
    list_append(&pool->by_age, &block->age_link);
    pool->runtime->figures.pool.cached_bytes += block->size;
    trim_excess(pool);
    if (!uv_is_active((uv_handle_t *)&pool->trimmer))
        uv_timer_start(&pool->trimmer, trim_idle,
                       pool->runtime->settings.pool_idle_ns / NS_PER_MS + 1, 0);
}

static void block_destroy(Object *object)
{
    Block *block = (Block *)object;
    Pool *pool = block->pool;
    object_unref(block->overlay);
    block->overlay = NULL;
    charge_refund(&block->charge);
    if (block->returning)
        pool->returning_bytes -= block->size;
    block->returning = false;
    tasks_wake(&pool->budget->waiters);

    if (block->state == BLOCK_READY && block->poolable && !block->leaving &&
        block->size <= cached_limit(pool))
        cache(block);
    else
        release(block, !block->leaving);
}

const ObjectType block_type = {.name = "block", .destroy = block_destroy};

void pool_init(Pool *pool, Budget *device)
{
    pool->runtime = device->runtime;
    pool->budget = device;
    for (size_t i = 0; i < COUNT_OF(pool->classes); i++)
        list_init(&pool->classes[i]);
    list_init(&pool->by_age);
    list_init(&pool->outgoing);
    uv_timer_init(pool->runtime->loop, &pool->trimmer);
}

static bool is_pooled_size(const Pool *pool, uint64_t size)
{
    return size >= pool->runtime->settings.pool_min_block && size == size_class_round(size) &&
           size <= size_class_round(max_u64(pool->runtime->settings.pool_max_block, 16)) &&
           pool->runtime->settings.pool_max_block &&
           size <= pool->runtime->info->max_buffer_bytes && size <= pool->budget->limit;
}

uint64_t pool_block_size(const Pool *pool, uint64_t size)
{
    uint64_t rounded = size_class_round(max_u64(size, pool->runtime->settings.pool_min_block));
    return is_pooled_size(pool, rounded) ? rounded : size;
}

Block *pool_reuse(Pool *pool, uint64_t block_size)
{
    if (!is_pooled_size(pool, block_size))
        return NULL;
    /* Newest first: it is warm in the caches, and lets the surplus age out. */
    Block *block = LIST_LAST(&pool->classes[size_class_index(block_size)], Block, class_link);
    if (!block)
        return NULL;
    block->taken = runtime_next_serial(pool->runtime);
    return object_ref(uncache(block));
}

static void allocate_work(Job *job)
{
    Allocation *allocation = CONTAINER_OF(job, Allocation, job);
    const Block *block = allocation->block;
    Device *device = block->pool->runtime->device;
    Error *error = &allocation->error;
    if (allocation->image.type != IMAGE_NONE)
        allocation->memory = device_image_new(device, &allocation->image, error);
    else if (block->host)
        allocation->memory = device_memory_wrap(device, block->host->bytes, block->size, error);
    else
        allocation->memory = device_memory_new(device, block->size, error);
}

static void allocate_finish(Job *job)
{
    Allocation *allocation = CONTAINER_OF(job, Allocation, job);
    Block *block = allocation->block;
    block->pool->pending_bytes -= block->size;
    block->memory = allocation->memory;
    block->state = block->memory ? BLOCK_READY : BLOCK_FAILED;
    if (!block->memory)
        block->pool->failure = allocation->error;
    tasks_wake(&block->pool->budget->waiters);
    object_unref(block);
    free(allocation);
}

static Block *allocate(Pool *pool, uint64_t block_size, HostMemory *host, const ImageFormat *image)
{
    static const JobType type = {.work = allocate_work, .finish = allocate_finish};
    Block *block = calloc(1, sizeof *block);
    Allocation *allocation = calloc(1, sizeof *allocation);
    if (!block || !allocation) {
        free(block);
        free(allocation);
        return NULL;
    }
    bool is_plain = !image && device_memory_is_plain(pool->runtime->device);
    object_init(&block->object, &block_type);
    block->pool = pool;
    block->size = block_size;
    block->dirty = is_plain ? 0 : block_size;
    block->taken = block->serial = runtime_next_serial(pool->runtime);
    block->host = host ? object_ref(host) : NULL;
    block->poolable = !host && !image && is_pooled_size(pool, block_size);
    list_init(&block->class_link);
    list_init(&block->age_link);
    list_init(&block->outgoing_link);
    budget_take(pool->budget, block_size);
    pool->pending_bytes += block_size;

    allocation->block = object_ref(block);
    if (image)
        allocation->image = *image;
    if (is_plain) {
        allocate_work(&allocation->job);
        allocate_finish(&allocation->job);
    } else {
        lane_submit(&pool->runtime->lanes[LANE_ALLOCATE], &allocation->job, &type);
    }
    return block;
}

Block *pool_allocate(Pool *pool, uint64_t block_size, HostMemory *host)
{
    return allocate(pool, block_size, host, NULL);
}

Block *pool_allocate_image(Pool *pool, uint64_t size, const ImageFormat *format)
{
    return allocate(pool, size, NULL, format);
}

void block_give_back(Block *block, Charge charge)
{
    block->charge = charge;
    charge_retire(&block->charge);
    block->returning = true;
    list_append(&block->pool->outgoing, &block->outgoing_link);
    block->pool->returning_bytes += block->size;
    object_unref(block);
}

void block_discard(Block *block)
{
    mark_leaving(block);
    object_unref(block);
}
