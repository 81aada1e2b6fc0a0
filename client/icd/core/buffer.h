/* Buffers and sub-buffers. On the wire they are buffers of u8 and views of those. */
#pragma once

#include "client/icd/core/command.h"

extern const MemoryType buffer_type;

/* `host` is needed with CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR. Unlocks. */
cl_int buffer_new(Context *context, cl_mem_flags flags, size_t size, void *host, Memory **made);
/* Unlocks. */
cl_int buffer_new_part(Memory *parent, cl_mem_flags flags, size_t offset, size_t size,
                       Memory **made);

/* Where a box lies in a buffer. */
typedef struct {
    Memory *buffer;
    size_t offset;
    size_t pitch[2]; /* unused if the box is one row */
} BufferBox;

/* These two submit `command` as a copy and as a fill. They unlock. */
cl_int buffer_copy(Command *command, const BufferBox *from, const BufferBox *to,
                   const size_t region[3]);
cl_int buffer_fill(Command *command, Memory *buffer, size_t offset, size_t size, Text pattern);

/* The offset in bytes of a point of a rectangle. */
static inline size_t rectangle_offset(const size_t point[3], const size_t pitch[2])
{
    return point[0] + point[1] * pitch[0] + point[2] * pitch[1];
}

/* Writes a list of numbers under a key. */
void write_sizes(MapWriter *map, const char *key, const size_t *sizes, size_t count);
