#include "daemon/core/commands/texture.h"

#include <inttypes.h>

const ObjectType texture_type = {.name = "texture", .destroy = image_destroy};

static bool set_extents(ImageFormat *format, const Device *device, const Shape *shape, Error *error)
{
    Shape largest = {.rank = shape->rank};
    bool fits = true;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        uint32_t index = shape->rank - 1 - axis;
        if (shape->extents[index] == 0)
            return error_set(error, ERROR_INVALID_ARGUMENT,
                             "shape %s is empty, but a texture needs at least one texel",
                             shape_describe(shape).chars);
        largest.extents[index] = device_image_limit(device, format->type, axis);
        fits &= shape->extents[index] <= largest.extents[index];
        format->extents[axis] = (uint32_t)shape->extents[index];
    }
    return fits ||
           error_set(error, ERROR_TOO_LARGE,
                     "shape %s is past the device's largest %" PRIu32
                     "-D texture, %s; split it, or use a buffer",
                     shape_describe(shape).chars, shape->rank, shape_describe(&largest).chars);
}

static bool is_offered(const Device *device, const ImageFormat *format)
{
    const ImageOffer *offer = device_find_image_offer(device, format->type, format->texel);
    return offer && offer->is_readable && offer->is_writable;
}

bool texture_format_init(ImageFormat *format, const Runtime *runtime, Dtype dtype,
                         const Shape *shape, uint64_t channels, Error *error)
{
    static const ImageType types[] = {[1] = IMAGE_1D, IMAGE_2D, IMAGE_3D};
    static const ChannelOrder orders[] = {[1] = ORDER_R, [2] = ORDER_RG, [4] = ORDER_RGBA};
    static const ChannelType channel_type_of[DTYPE_COUNT] = {[DTYPE_U8] = CHANNEL_UNORM_INT8,
                                                             [DTYPE_F16] = CHANNEL_HALF_FLOAT,
                                                             [DTYPE_F32] = CHANNEL_FLOAT};
    if (!channel_type_of[dtype])
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "a texture's dtype must be u8, f16 or f32, not %s", dtype_name(dtype));
    if (channels != 1 && channels != 2 && channels != 4)
        return error_set(error, ERROR_INVALID_ARGUMENT, "channels must be 1, 2 or 4, not %" PRIu64,
                         channels);
    if (shape->rank < 1 || shape->rank > IMAGE_AXES_MAX)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "a texture's shape has 1 to 3 extents, without the channels, not %s",
                         shape_describe(shape).chars);

    TexelFormat texel = {orders[channels], channel_type_of[dtype]};
    *format = (ImageFormat){types[shape->rank], {1, 1, 1}, texel, texel};
    if (!is_offered(runtime->device, format))
        format->texel.order = ORDER_RGBA;
    if (!is_offered(runtime->device, format))
        return error_set(error, ERROR_UNSUPPORTED, "%s has no %" PRIu32 "-D images of %s",
                         runtime->info->name, shape->rank, dtype_name(dtype));
    return set_extents(format, runtime->device, shape, error);
}

Dtype texture_dtype(const ImageFormat *format)
{
    ChannelType type = format->packed.type;
    return type == CHANNEL_FLOAT ? DTYPE_F32 : type == CHANNEL_HALF_FLOAT ? DTYPE_F16 : DTYPE_U8;
}
