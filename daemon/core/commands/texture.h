/* Textures: the images that can be treated as arrays of u8, f16 or f32, and sampled without a
 * kernel. Every device that has images has all of them, if need be by padding. */
#pragma once

#include "daemon/core/commands/image.h"

/* The type of an Image that has a texture's id. */
extern const ObjectType texture_type;

/* `shape` is row-major and leaves out the channels. Fails unless the device can hold it. */
bool texture_format_init(ImageFormat *format, const Runtime *runtime, Dtype dtype,
                         const Shape *shape, uint64_t channels, Error *error);
Dtype texture_dtype(const ImageFormat *format);

static inline uint32_t texture_channels(const ImageFormat *format)
{
    return image_word(channel_orders, format->packed.order)->size;
}
