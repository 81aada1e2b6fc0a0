/* What a buffer id stands for: a typed, shaped window on a storage. */
#pragma once

#include "daemon/core/memory/storage.h"
#include "proto/checked.h"
#include "proto/dtype.h"
#include "proto/shape.h"

typedef struct {
    Dtype dtype;
    Shape shape;
    uint64_t count;
    uint64_t bytes;
    uint64_t offset; /* in the storage, in bytes */
} Layout;

typedef enum {
    MAPPED_NOT,
    MAPPED_FOR_READING,
    MAPPED_FOR_WRITING,
} MapState;

typedef struct Buffer {
    Object object;
    Storage *storage;
    Layout layout;
    MapState map_state;
    /* Of a temporary that takes a result in another buffer's place. The command that writes it
     * also copies it there, so that no other client comes between. */
    struct Buffer *destination;
} Buffer;

extern const ObjectType buffer_type;

/* Fails with too_large if the device cannot hold it in one piece. */
bool layout_init(Layout *layout, const DeviceInfo *info, Dtype dtype, const Shape *shape,
                 Error *error);

/* Adds a reference to the storage. NULL if out of memory. */
Buffer *buffer_new(Storage *storage, const Layout *layout);
/* Ends a mapping, if there is one. */
void buffer_end_mapping(Buffer *buffer);

static inline bool buffer_is_whole(const Buffer *buffer)
{
    return buffer->layout.bytes == buffer->storage->size;
}

static inline bool buffers_overlap(const Buffer *a, const Buffer *b)
{
    return a->storage == b->storage &&
           ranges_overlap(a->layout.offset, a->layout.bytes, b->layout.offset, b->layout.bytes);
}

/* Valid between access_begin() and the return to the loop. `offset` is in bytes. */
static inline DeviceAddress buffer_address(const Buffer *buffer, uint64_t offset)
{
    return (DeviceAddress){buffer->storage->block->memory, buffer->layout.offset + offset};
}
