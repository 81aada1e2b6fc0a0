#include "client/icd/core/memory.h"

#include <stdlib.h>

#include "client/icd/core/mapping.h"
#include "client/icd/core/transfer.h"

static uint64_t bit(unsigned slot)
{
    return UINT64_C(1) << slot;
}

static void deinit(void *object)
{
    Memory *memory = object;
    mappings_deinit(memory);
    for (unsigned slot = 0; slot < memory->context->device_count; slot++)
        if (memory->replicas & bit(slot))
            link_free(memory->context->links[slot], 0, memory->id);
    id_give_back(memory->id);
    object_drop(memory->parent);
    object_drop(memory->context);
}

Memory *memory_new(Context *context, const MemoryType *type, size_t struct_size, Memory *parent)
{
    Memory *memory = object_new(OBJECT_MEMORY, struct_size, deinit);
    if (!memory)
        return NULL;
    memory->type = type;
    memory->context = object_hold(context);
    memory->parent = object_hold(parent);
    memory->id = id_take();
    return memory;
}

HostTransfer memory_whole(Memory *memory, void *host, bool is_write)
{
    const size_t *extent = memory->extent;
    size_t row = extent[0] * memory->element_size;
    return (HostTransfer){memory, is_write, .region = {extent[0], extent[1], extent[2]},
                          .host = host, .host_pitch = {row, row * extent[1]}};
}

Memory *memory_root(Memory *memory)
{
    while (memory->parent)
        memory = memory->parent;
    return memory;
}

static cl_int replicate(Memory *memory, unsigned slot) /* NOLINT(misc-no-recursion): two deep. */
{
    if (memory->replicas & bit(slot))
        return CL_SUCCESS;
    if (memory->parent)
        TRY(replicate(memory->parent, slot));
    TRY(memory->type->create(memory, memory->context->links[slot]));
    memory->replicas |= bit(slot);
    return CL_SUCCESS;
}

cl_int memory_create(Memory *memory, const HostTransfer *contents)
{
    /* The devices may differ in their limits and formats, and any one of them will do. A child goes
     * where its parent is, so that no two threads make the parent's replica. */
    const Context *context = memory->context;
    cl_int status = CL_OUT_OF_RESOURCES;
    unsigned slot = 0;
    for (; slot < context->device_count; slot++)
        if ((!memory->parent || memory->parent->replicas & bit(slot)) &&
            (status = replicate(memory, slot)) == CL_SUCCESS)
            break;
    if (status || !contents)
        return status;
    memory->current = bit(slot);
    return transfer_now(context->links[slot], contents);
}

/* The daemon orders the read behind every write that was sent earlier, on whichever queue. */
static cl_int move_contents(Memory *memory, unsigned to)
{
    Link *const *links = memory->context->links;
    void *contents =
        malloc(memory->element_size * memory->extent[0] * memory->extent[1] * memory->extent[2]);
    if (!contents)
        return CL_OUT_OF_HOST_MEMORY;
    HostTransfer whole = memory_whole(memory, contents, false);
    cl_int status = transfer_now(links[__builtin_ctzll(memory->current)], &whole);
    whole.is_write = true;
    if (!status)
        status = transfer_now(links[to], &whole);
    free(contents);
    return status;
}

cl_int memory_gather(Use use, unsigned slot)
{
    TRY(replicate(use.memory, slot));
    Memory *root = memory_root(use.memory);
    bool needs_contents = use.access != ACCESS_DISCARD || root != use.memory;
    if (needs_contents && root->current && !(root->current & bit(slot)))
        TRY(move_contents(root, slot));
    root->current = use.access == ACCESS_READ ? root->current | bit(slot) : bit(slot);
    return CL_SUCCESS;
}
