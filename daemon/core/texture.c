#include "daemon/core/texture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/access.h"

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

bool texture_format_init(ImageFormat *format, const Engine *engine, Dtype dtype, const Shape *shape,
                         uint64_t channels, Error *error)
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
    format->stored_channels = device_stored_channels(engine->device, format);
    if (!format->stored_channels)
        return error_set(error, ERROR_UNSUPPORTED, "%s has no %" PRIu32 "-D images of %s",
                         engine->info->name, shape->rank, dtype_name(dtype));
    return set_extents(format, engine->info, shape, error);
}

/* A buffer for a region's texels as the image stores them. */
static Step draft_stored(Session *session, const ImageFormat *format, const ImageRegion *region,
                         Buffer **buffer)
{
    Shape shape = {.rank = format->dimensions + 1};
    for (uint32_t axis = 0; axis < format->dimensions; axis++)
        shape.extents[format->dimensions - 1 - axis] = region->extents[axis];
    shape.extents[format->dimensions] = format->stored_channels;
    return session_draft_buffer(session, format->dtype, &shape, buffer);
}

Step texture_draft(Session *session, const ImageFormat *format, Texture **texture)
{
    Buffer *image;
    ImageRegion whole = image_whole(format);
    TRY(draft_stored(session, format, &whole, &image));
    if ((*texture = session_recall(session)))
        return STEP_DONE;
    image->storage->image = *format;
    if ((*texture = calloc(1, sizeof **texture))) {
        object_init(&(*texture)->object, &texture_type);
        (*texture)->image = object_ref(image);
    }
    return session_keep(session, *texture);
}

typedef struct {
    Session *session;
    Texture *texture;
    const ImageRegion *region;
    TexelPlace place;
    bool to_image;
    Buffer *padded; /* what the texels pass through, if the image has more channels than they */
} Move;

static Step enqueue(const Move *move)
{
    const ImageFormat *format = texture_format(move->texture);
    Queue *queue = move->session->queue;
    Error *error = &move->session->task.error;
    uint64_t count = region_texels(move->region);
    Texels packed = {.host = move->place.host.bytes};
    if (move->place.buffer)
        packed.device = buffer_address(move->place.buffer, 0);
    Texels stored = move->padded ? (Texels){.device = buffer_address(move->padded, 0)} : packed;

    if (move->padded && move->to_image) {
        bool is_enqueued = stream_pad_texels(move->session->engine->device, queue->stream, format,
                                             stored.device.memory, packed, count, error);
        queue_count(queue, NULL);
        REQUIRE(is_enqueued);
    }
    REQUIRE(stream_move_image(queue->stream, move->texture->image->storage->block->memory,
                              move->region, stored, move->to_image, error));
    queue_count(queue, NULL);
    if (move->padded && !move->to_image) {
        REQUIRE(
            stream_unpad_texels(queue->stream, format, packed, stored.device.memory, count, error));
        queue_count(queue, NULL);
    }
    return STEP_DONE;
}

static Step transfer(Move *move)
{
    Session *session = move->session;
    const ImageFormat *format = texture_format(move->texture);
    HostMemory *host = move->place.host.memory;
    uint64_t channel_bytes = region_texels(move->region) * dtype_size(format->dtype);
    if (channel_bytes == 0)
        return STEP_DONE;

    Access access;
    access_init(&access, session);
    access_add(&access, move->texture->image->storage,
               move->to_image ? ACCESS_REPLACE : ACCESS_READ,
               channel_bytes * format->stored_channels);
    if (move->place.buffer)
        access_add(&access, move->place.buffer->storage,
                   move->to_image ? ACCESS_READ : ACCESS_REPLACE, channel_bytes * format->channels);
    else
        TRY(host_memory_pin(host, &session->task));
    if (image_is_padded(format)) {
        TRY(draft_stored(session, format, move->region, &move->padded));
        access_add(&access, move->padded->storage, ACCESS_REPLACE, move->padded->layout.bytes);
    }
    TRY(access_begin(&access));

    if (host)
        TRY(queue_hold(session->queue, &session->task, host));
    TRY(enqueue(move));
    if (host && move->to_image)
        queue_count_upload(session->queue, &host->object, channel_bytes * format->channels);
    access_commit(&access);
    return STEP_DONE;
}

Step texture_write(Session *session, Texture *texture, const ImageRegion *region, TexelPlace from)
{
    return transfer(&(Move){session, texture, region, from, true, NULL});
}

Step texture_read(Session *session, Texture *texture, const ImageRegion *region, TexelPlace to)
{
    return transfer(&(Move){session, texture, region, to, false, NULL});
}
