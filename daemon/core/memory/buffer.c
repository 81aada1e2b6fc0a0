#include "daemon/core/memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

bool layout_init(Layout *layout, const DeviceInfo *info, Dtype dtype, const Shape *shape,
                 Error *error)
{
    uint64_t limit = info->max_buffer_bytes;
    *layout = (Layout){.dtype = dtype, .shape = *shape};
    if (shape_count(shape, &layout->count) &&
        checked_mul(layout->count, dtype_size(dtype), &layout->bytes) && layout->bytes <= limit)
        return true;
    return error_set(error, ERROR_TOO_LARGE,
                     "shape %s of %s is past the device's largest buffer of %" PRIu64
                     " bytes (%s); split it across buffers",
                     shape_describe(shape).chars, dtype_name(dtype), limit,
                     text_bytes(limit).chars);
}

void buffer_end_mapping(Buffer *buffer)
{
    buffer->storage->read_maps -= buffer->map_state == MAPPED_FOR_READING;
    buffer->storage->write_maps -= buffer->map_state == MAPPED_FOR_WRITING;
    buffer->map_state = MAPPED_NOT;
}

static void buffer_destroy(Object *object)
{
    Buffer *buffer = (Buffer *)object;
    buffer_end_mapping(buffer);
    object_unref(buffer->storage);
    free(buffer);
}

const ObjectType buffer_type = {.name = "buffer", .destroy = buffer_destroy};

Buffer *buffer_new(Storage *storage, const Layout *layout)
{
    Buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = (Buffer){.storage = object_ref(storage), .layout = *layout};
    object_init(&buffer->object, &buffer_type);
    return buffer;
}
