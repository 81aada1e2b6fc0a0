#include "client/icd/core/mapping.h"

#include <stdlib.h>

#include "proto/checked.h"

/* Below this, a transfer inside its message is as fast as one from shared memory. */
#define SHARED_SHADOW_BYTES_MIN KIB(64)
/* Enough for any OpenCL type, and for the base alignment of any known device. */
#define SHADOW_ALIGNMENT 4096

struct Mapping {
    HostTransfer box;
    bool is_writable;
    LIST_ENTRY(Mapping) entry;
};

static void make_shadow(Memory *memory, Link *link, size_t bytes)
{
    /* Shared memory is resident as a whole, while the heap's pages are only when touched. */
    bool is_worth_sharing = memory->size >= SHARED_SHADOW_BYTES_MIN &&
                            (memory->flags & CL_MEM_ALLOC_HOST_PTR || bytes >= memory->size / 2);
    SharedBlock *block = is_worth_sharing ? shared_memory_lend(link, memory->size) : NULL;
    if (memory->shadow) {
        shared_memory_give_back(block);
    } else if (block) {
        memory->shadow_block = block;
        memory->shadow = block->area.data;
    } else {
        memory->shadow = aligned_alloc(SHADOW_ALIGNMENT, round_up(memory->size, SHADOW_ALIGNMENT));
    }
}

char *mapping_base(Memory *memory, Link *link, size_t bytes)
{
    if (memory->host_pointer)
        return memory->host_pointer;
    size_t offset = 0;
    for (; memory->parent; memory = memory->parent)
        offset += memory->offset;
    if (!memory->shadow)
        make_shadow(memory, link, bytes);
    return memory->shadow ? memory->shadow + offset : NULL;
}

cl_int mapping_begin(Command *command, const HostTransfer *box, cl_map_flags flags)
{
    Mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return CL_OUT_OF_HOST_MEMORY;
    *mapping = (Mapping){*box, .is_writable = flags != CL_MAP_READ};
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION)) {
        command->transfer = *box;
        command->transfer.is_write = false;
    }
    cl_int status = command_submit(command);
    if (status)
        free(mapping);
    else
        LIST_INSERT_HEAD(&box->memory->mappings, mapping, entry);
    return status;
}

cl_int mapping_end(Command *command, Memory *memory, const void *pointer)
{
    Mapping *mapping = LIST_FIRST(&memory->mappings);
    while (mapping && mapping->box.host != pointer)
        mapping = LIST_NEXT(mapping, entry);
    if (!mapping)
        return CL_INVALID_VALUE;
    LIST_REMOVE(mapping, entry);
    HostTransfer *box = mapping->is_writable ? &command->transfer : &command->unmapped;
    *box = mapping->box;
    box->is_write = true;
    cl_int status = command_submit(command);
    if (status)
        LIST_INSERT_HEAD(&memory->mappings, mapping, entry);
    else
        free(mapping);
    return status;
}

cl_uint mappings_count(const Memory *memory)
{
    cl_uint count = 0;
    for (Mapping *each = LIST_FIRST(&memory->mappings); each; each = LIST_NEXT(each, entry))
        count++;
    return count;
}

void mappings_deinit(Memory *memory)
{
    for (Mapping *mapping = LIST_FIRST(&memory->mappings), *next; mapping; mapping = next) {
        next = LIST_NEXT(mapping, entry);
        free(mapping);
    }
    if (memory->shadow_block)
        shared_memory_give_back(memory->shadow_block);
    else
        free(memory->shadow);
}
