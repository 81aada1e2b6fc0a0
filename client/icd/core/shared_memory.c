#include "client/icd/core/shared_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "proto/checked.h"

#define STAGING_BLOCK_BYTES_MIN KIB(256)
/* Of all staging blocks of a link together. */
#define STAGING_TOTAL_BYTES_MAX MIB(96)
/* This leaves most of the daemon's limit on shared memory objects to staging blocks. */
#define LENT_BLOCKS_MAX 256

static void block_free(SharedBlock *block)
{
    LIST_REMOVE(block, entry);
    link_free(block->link, 0, block->area.id);
    id_give_back(block->area.id);
    /* A child does not inherit staging memory, and something else may lie at its address. */
    if (block->use == BLOCK_LENT || channel_status(block->link->channel) != CLMUX_FORKED)
        munmap(block->area.data, block->area.bytes);
    free(block);
}

static bool create_area(Link *link, StagingArea *area, MappingUse use)
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), area->id);
    writer_u64(map_key(&map, "bytes"), area->bytes);
    Request request;
    bool is_mapped = false;
    if (link_call(link, message_of("shm.create", &map), &request) == CL_SUCCESS) {
        Failure failure = {0};
        driver_unlock();
        is_mapped = !shared_memory_map(&request, area->bytes, use, &area->data, &failure);
        driver_lock();
        failure_deinit(&failure);
        if (!is_mapped)
            link_free(link, 0, area->id);
    }
    link_release(link, &request);
    return is_mapped;
}

static SharedBlock *block_new(Link *link, uint64_t bytes, BlockUse use)
{
    SharedBlock *block = malloc(sizeof *block);
    if (!block)
        return NULL;
    *block = (SharedBlock){{.id = id_take(), .bytes = bytes}, use, .link = link};
    if (create_area(link, &block->area,
                    use == BLOCK_LENT ? MAPPING_FOR_CALLER : MAPPING_FOR_STAGING)) {
        LIST_INSERT_HEAD(&link->blocks, block, entry);
        return block;
    }
    id_give_back(block->area.id);
    free(block);
    return NULL;
}

static uint64_t staging_bytes(const Link *link)
{
    uint64_t total = 0;
    for (SharedBlock *block = LIST_FIRST(&link->blocks); block; block = LIST_NEXT(block, entry))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses how LIST_REMOVE unlinks. */
        total += block->use == BLOCK_LENT ? 0 : block->area.bytes;
    return total;
}

SharedBlock *shared_memory_stage(Link *link, uint64_t bytes)
{
    SharedBlock *best = NULL;
    for (SharedBlock *block = LIST_FIRST(&link->blocks); block; block = LIST_NEXT(block, entry))
        if (block->use == BLOCK_IDLE && block->area.bytes >= bytes &&
            (!best || block->area.bytes < best->area.bytes))
            best = block;
    if (best) {
        best->use = BLOCK_STAGING;
        return best;
    }

    uint64_t size = STAGING_BLOCK_BYTES_MIN;
    while (size < bytes)
        size *= 2;
    if (staging_bytes(link) + size > STAGING_TOTAL_BYTES_MAX)
        shared_memory_trim(link);
    return staging_bytes(link) + size > STAGING_TOTAL_BYTES_MAX
               ? NULL
               : block_new(link, size, BLOCK_STAGING);
}

SharedBlock *shared_memory_lend(Link *link, uint64_t bytes)
{
    /* A lent block cannot give way, so under a budget it would take room that the program has been
     * told it has. */
    if (min_u64(link_limit(link, "client_memory"), link_limit(link, "user_memory")) != UINT64_MAX)
        return NULL;
    size_t count = 0;
    for (SharedBlock *block = LIST_FIRST(&link->blocks); block; block = LIST_NEXT(block, entry))
        count += block->use == BLOCK_LENT;
    return count < LENT_BLOCKS_MAX ? block_new(link, bytes, BLOCK_LENT) : NULL;
}

void shared_memory_give_back(SharedBlock *block)
{
    if (block && block->use == BLOCK_LENT)
        block_free(block);
    else if (block)
        block->use = BLOCK_IDLE;
}

const SharedBlock *shared_memory_find(const Link *link, const char *start, size_t bytes)
{
    for (SharedBlock *block = LIST_FIRST(&link->blocks); block; block = LIST_NEXT(block, entry))
        if (block->use == BLOCK_LENT &&
            range_fits((uintptr_t)start - (uintptr_t)block->area.data, bytes, block->area.bytes))
            return block;
    return NULL;
}

bool shared_memory_trim(Link *link)
{
    bool found = false;
    for (SharedBlock *block = LIST_FIRST(&link->blocks), *next; block; block = next) {
        next = LIST_NEXT(block, entry);
        if (block->use == BLOCK_IDLE) {
            block_free(block);
            found = true;
        }
    }
    return found;
}
