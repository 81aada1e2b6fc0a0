/* A typed, shaped window on a storage. That is what a buffer id stands for, and its elements then
 * lie side by side in C order. One that only lasts for a message may have strides instead. */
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
    uint64_t offset; /* of the first element in the storage, in bytes */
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
    /* If this is set, `layout.bytes` is what the elements would take side by side, and only
     * command_use_storage() can bind the buffer. */
    bool is_strided;
    int64_t strides[SHAPE_RANK_MAX]; /* in elements; read them with buffer_stride() */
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
    return !buffer->is_strided && buffer->layout.bytes == buffer->storage->size;
}

/* The index of its first element among the storage's. */
static inline int64_t buffer_first(const Buffer *buffer)
{
    return (int64_t)(buffer->layout.offset / dtype_size(buffer->layout.dtype));
}

/* In elements. It is 0 along an axis with a single element. */
int64_t buffer_stride(const Buffer *buffer, uint32_t axis);
/* The same along an axis of a shape that the buffer is broadcast to. */
int64_t buffer_broadcast_stride(const Buffer *buffer, const Shape *shape, uint32_t axis);

/* Other elements of the same storage and dtype, which the caller knows to lie inside it. `first` is
 * as in buffer_first(). The result holds no reference, so it must not outlive `base`. */
Buffer buffer_window(const Buffer *base, int64_t first, const Shape *shape, const int64_t *strides);

/* These two may say yes for strides whose elements interleave without ever meeting. They never say
 * no for elements that do meet. */
bool buffers_overlap(const Buffer *a, const Buffer *b);
bool buffer_overlaps_itself(const Buffer *buffer);
/* Whether the n-th element of one takes the very bytes of the n-th element of the other. */
bool buffers_coincide(const Buffer *a, const Buffer *b);

/* Valid between access_begin() and the return to the loop. `offset` is in bytes. */
static inline DeviceAddress buffer_address(const Buffer *buffer, uint64_t offset)
{
    return (DeviceAddress){buffer->storage->block->memory, buffer->layout.offset + offset};
}
