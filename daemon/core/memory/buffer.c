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

int64_t buffer_stride(const Buffer *buffer, uint32_t axis)
{
    const Shape *shape = &buffer->layout.shape;
    if (buffer->is_strided)
        return buffer->strides[axis];
    uint64_t stride = shape->extents[axis] > 1 && buffer->layout.count;
    while (++axis < shape->rank)
        stride *= shape->extents[axis];
    return (int64_t)stride;
}

int64_t buffer_broadcast_stride(const Buffer *buffer, const Shape *shape, uint32_t axis)
{
    uint32_t end = axis + buffer->layout.shape.rank;
    return end < shape->rank ? 0 : buffer_stride(buffer, end - shape->rank);
}

Buffer buffer_window(const Buffer *base, int64_t first, const Shape *shape, const int64_t *strides)
{
    Dtype dtype = base->layout.dtype;
    Buffer window = {.storage = base->storage,
                     .layout = {dtype, *shape, .offset = (uint64_t)first * dtype_size(dtype)}};
    object_init(&window.object, &buffer_type);
    shape_count(shape, &window.layout.count);
    window.layout.bytes = window.layout.count * dtype_size(dtype);
    uint64_t packed = 1;
    for (uint32_t axis = shape->rank; window.layout.count && axis--;) {
        if (shape->extents[axis] == 1)
            continue;
        window.strides[axis] = strides[axis];
        window.is_strided |= strides[axis] != (int64_t)packed;
        packed *= shape->extents[axis];
    }
    return window;
}

static int64_t step_bytes(const Buffer *buffer, uint32_t axis)
{
    return buffer_stride(buffer, axis) * (int64_t)dtype_size(buffer->layout.dtype);
}

typedef struct {
    int64_t start, length;
} ByteSpan;

/* The bytes from its lowest element to its highest. Axes whose step is a multiple of `period` are
 * left out, unless that is 0. */
static ByteSpan span_of(const Buffer *buffer, int64_t period)
{
    const Layout *layout = &buffer->layout;
    ByteSpan span = {(int64_t)layout->offset, (int64_t)dtype_size(layout->dtype)};
    for (uint32_t axis = 0; axis < layout->shape.rank; axis++) {
        int64_t step = step_bytes(buffer, axis);
        if (period && step % period == 0)
            continue;
        int64_t reach = step * (int64_t)(layout->shape.extents[axis] - 1);
        span.start += reach < 0 ? reach : 0;
        span.length += llabs(reach);
    }
    return span;
}

/* Two columns of a matrix span nearly the same bytes. Modulo the length of a row, which is a step
 * of theirs, they are apart. */
static bool interleaves(const Buffer *a, const Buffer *b)
{
    for (uint32_t axis = 0; axis < a->layout.shape.rank; axis++) {
        int64_t period = llabs(step_bytes(a, axis));
        if (!period)
            continue;
        ByteSpan first = span_of(a, period), second = span_of(b, period);
        int64_t gap = ((second.start - first.start) % period + period) % period;
        if (gap >= first.length && gap + second.length <= period)
            return true;
    }
    return false;
}

bool buffers_overlap(const Buffer *a, const Buffer *b)
{
    if (a->storage != b->storage || !a->layout.count || !b->layout.count)
        return false;
    if (!a->is_strided && !b->is_strided)
        return ranges_overlap(a->layout.offset, a->layout.bytes, b->layout.offset, b->layout.bytes);
    ByteSpan first = span_of(a, 0), second = span_of(b, 0);
    return first.start < second.start + second.length &&
           second.start < first.start + first.length && !interleaves(a, b) && !interleaves(b, a);
}

/* Elements cannot meet if each axis steps past all that the axes with smaller steps span. */
bool buffer_overlaps_itself(const Buffer *buffer)
{
    const Shape *shape = &buffer->layout.shape;
    for (uint32_t axis = 0; buffer->is_strided && axis < shape->rank; axis++) {
        int64_t step = llabs(buffer->strides[axis]), spanned = 0;
        for (uint32_t other = 0; other < shape->rank; other++)
            if (other != axis && llabs(buffer->strides[other]) <= step)
                spanned += llabs(buffer->strides[other]) * (int64_t)(shape->extents[other] - 1);
        if (shape->extents[axis] > 1 && step <= spanned)
            return true;
    }
    return false;
}

bool buffers_coincide(const Buffer *a, const Buffer *b)
{
    if (a->storage != b->storage || a->layout.offset != b->layout.offset ||
        a->layout.bytes != b->layout.bytes || a->layout.count != b->layout.count ||
        a->is_strided != b->is_strided)
        return false;
    return !a->is_strided ||
           (shape_equal(&a->layout.shape, &b->layout.shape) &&
            memcmp(a->strides, b->strides, a->layout.shape.rank * sizeof *a->strides) == 0);
}
