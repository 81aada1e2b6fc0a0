#include "daemon/core/commands/texture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/commands/access.h"

static void texture_destroy(Object *object)
{
    object_unref(((Texture *)object)->image);
    free(object);
}

const ObjectType texture_type = {.name = "texture", .destroy = texture_destroy};

static bool set_extents(ImageFormat *format, const DeviceInfo *info, const Shape *shape,
                        Error *error)
{
    const uint64_t *limits = shape->rank == 3 ? info->max_image3d : info->max_image2d;
    Shape largest = {.rank = shape->rank};
    bool fits = true;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        uint32_t index = shape->rank - 1 - axis;
        if (shape->extents[index] == 0)
            return error_set(error, ERROR_INVALID_ARGUMENT,
                             "shape %s is empty, but a texture needs at least one texel",
                             shape_describe(shape).chars);
        largest.extents[index] = min_u64(limits[axis], INT32_MAX);
        fits &= shape->extents[index] <= largest.extents[index];
        format->extents[axis] = (uint32_t)shape->extents[index];
    }
    return fits ||
           error_set(error, ERROR_TOO_LARGE,
                     "shape %s is past the device's largest %" PRIu32
                     "-D texture, %s; split it, or use a buffer",
                     shape_describe(shape).chars, shape->rank, shape_describe(&largest).chars);
}

bool texture_format_init(ImageFormat *format, const Runtime *runtime, Dtype dtype,
                         const Shape *shape, uint64_t channels, Error *error)
{
    if (dtype != DTYPE_U8 && dtype != DTYPE_F16 && dtype != DTYPE_F32)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "a texture's dtype must be u8, f16 or f32, not %s", dtype_name(dtype));
    if (channels != 1 && channels != 2 && channels != 4)
        return error_set(error, ERROR_INVALID_ARGUMENT, "channels must be 1, 2 or 4, not %" PRIu64,
                         channels);
    if (shape->rank < 1 || shape->rank > IMAGE_DIMENSIONS_MAX)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "a texture's shape has 1 to 3 extents, without the channels, not %s",
                         shape_describe(shape).chars);

    *format = (ImageFormat){shape->rank, {1, 1, 1}, dtype, (uint8_t)channels, 0};
    format->stored_channels = device_stored_channels(runtime->device, format);
    if (!format->stored_channels)
        return error_set(error, ERROR_UNSUPPORTED, "%s has no %" PRIu32 "-D images of %s",
                         runtime->info->name, shape->rank, dtype_name(dtype));
    return set_extents(format, runtime->info, shape, error);
}

/* A buffer for a region's texels as the image stores them. */
static Step make_stored(Work *work, const ImageFormat *format, const ImageRegion *region,
                        Buffer **buffer)
{
    Shape shape = {.rank = format->dimensions + 1};
    for (uint32_t axis = 0; axis < format->dimensions; axis++)
        shape.extents[format->dimensions - 1 - axis] = region->extents[axis];
    shape.extents[format->dimensions] = format->stored_channels;
    return work_make_buffer(work, format->dtype, &shape, buffer);
}

Step texture_make(Work *work, const ImageFormat *format, Texture **texture)
{
    if (*texture)
        return STEP_DONE;
    Buffer *image = NULL;
    ImageRegion whole = image_whole(format);
    TRY(make_stored(work, format, &whole, &image));
    image->storage->image = *format;
    if ((*texture = calloc(1, sizeof **texture))) {
        object_init(&(*texture)->object, &texture_type);
        (*texture)->image = object_ref(image);
    }
    return work_keep(work, *texture);
}

typedef struct {
    Work *work;
    Texture *texture;
    const ImageRegion *region;
    TexelPlace place;
    bool to_image;
    TexelProgress *progress;
} Move;

static Step enqueue(const Move *move)
{
    const ImageFormat *format = texture_format(move->texture);
    Queue *queue = move->work->queue;
    Error *error = &move->work->task.error;
    uint64_t count = region_texels(move->region);
    Texels packed = {.host = move->place.host.bytes};
    if (move->place.buffer)
        packed.device = buffer_address(move->place.buffer, 0);
    Texels stored = move->progress->padded
                        ? (Texels){.device = buffer_address(move->progress->padded, 0)}
                        : packed;

    if (move->progress->padded && move->to_image) {
        bool is_enqueued = stream_pad_texels(move->work->task.runtime->device, queue->stream,
                                             format, stored.device.memory, packed, count, error);
        queue_count(queue, NULL);
        REQUIRE(is_enqueued);
    }
    REQUIRE(stream_move_image(queue->stream, move->texture->image->storage->block->memory,
                              move->region, stored, move->to_image, error));
    queue_count(queue, NULL);
    if (move->progress->padded && !move->to_image) {
        REQUIRE(
            stream_unpad_texels(queue->stream, format, packed, stored.device.memory, count, error));
        queue_count(queue, NULL);
    }
    return STEP_DONE;
}

static Step transfer(Move *move)
{
    Work *work = move->work;
    const ImageFormat *format = texture_format(move->texture);
    HostMemory *host = move->place.host.memory;
    uint64_t channel_bytes = region_texels(move->region) * dtype_size(format->dtype);
    if (channel_bytes == 0)
        return STEP_DONE;

    Access access;
    access_init(&access, work);
    access_add(&access, move->texture->image->storage,
               move->to_image ? ACCESS_REPLACE : ACCESS_READ,
               channel_bytes * format->stored_channels);
    if (move->place.buffer)
        access_add(&access, move->place.buffer->storage,
                   move->to_image ? ACCESS_READ : ACCESS_REPLACE, channel_bytes * format->channels);
    else
        TRY(host_memory_pin(host, &work->task));
    uint64_t offset = move->place.buffer ? move->place.buffer->layout.offset : 0;
    if (image_needs_temporary(work->task.runtime->device, format, move->to_image, offset)) {
        TRY(make_stored(work, format, move->region, &move->progress->padded));
        access_add(&access, move->progress->padded->storage, ACCESS_REPLACE,
                   move->progress->padded->layout.bytes);
    }
    TRY(access_begin(&access));

    if (host)
        TRY(queue_hold(work->queue, &work->task, host));
    TRY(enqueue(move));
    if (host && move->to_image)
        work_count_upload(work, host, channel_bytes * format->channels);
    access_commit(&access);
    return STEP_DONE;
}

Step texture_write(Work *work, Texture *texture, const ImageRegion *region, TexelPlace from,
                   TexelProgress *progress)
{
    return transfer(&(Move){work, texture, region, from, true, progress});
}

Step texture_read(Work *work, Texture *texture, const ImageRegion *region, TexelPlace to,
                  TexelProgress *progress)
{
    return transfer(&(Move){work, texture, region, to, false, progress});
}
