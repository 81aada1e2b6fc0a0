/* Maps. A map is a read into host memory, and the unmap of a writable one is a write from there.
 *
 * That memory is the program's own with CL_MEM_USE_HOST_PTR. Otherwise it is the object's *shadow*,
 * which is as large as the object and stays until the object ends. A large shadow is shared with
 * the daemon, so that programs which map a buffer to get pinned memory do get it. */
#pragma once

#include "client/icd/core/command.h"

/* Where the object's first byte appears when it is mapped. `bytes` is the size of the map that is
 * about to be made. NULL if memory ran out. Unlocks. */
char *mapping_base(Memory *memory, Link *link, size_t bytes);

/* Submits `command` as the map of `box`, whose `host` is the pointer that the program gets. */
cl_int mapping_begin(Command *command, const HostTransfer *box, cl_map_flags flags);
/* Submits `command` as an unmap. CL_INVALID_VALUE if no map of the object gave this pointer. */
cl_int mapping_end(Command *command, Memory *memory, const void *pointer);

cl_uint mappings_count(const Memory *memory);
void mappings_deinit(Memory *memory);
