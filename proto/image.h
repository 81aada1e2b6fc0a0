/* The words in which the protocol describes an image. Each has OpenCL's number as its value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/dtype.h"

/* An image's axes are x, y, z. The layers of an array lie along its last one. */
#define IMAGE_AXES_MAX 3
#define TEXEL_BYTES_MAX 16

typedef enum {
    IMAGE_NONE = 0,
    IMAGE_2D = 0x10f1,
    IMAGE_3D,
    IMAGE_2D_ARRAY,
    IMAGE_1D,
    IMAGE_1D_ARRAY,
    IMAGE_1D_BUFFER,
} ImageType;

typedef enum {
    ORDER_R = 0x10b0,
    ORDER_A,
    ORDER_RG,
    ORDER_RA,
    ORDER_RGB,
    ORDER_RGBA,
    ORDER_BGRA,
    ORDER_ARGB,
    ORDER_INTENSITY,
    ORDER_LUMINANCE,
    ORDER_RX,
    ORDER_RGX,
    ORDER_RGBX,
    ORDER_SRGB = 0x10bf,
    ORDER_SRGBX,
    ORDER_SRGBA,
    ORDER_SBGRA,
    ORDER_ABGR,
} ChannelOrder;

typedef enum {
    CHANNEL_SNORM_INT8 = 0x10d0,
    CHANNEL_SNORM_INT16,
    CHANNEL_UNORM_INT8,
    CHANNEL_UNORM_INT16,
    CHANNEL_UNORM_SHORT_565,
    CHANNEL_UNORM_SHORT_555,
    CHANNEL_UNORM_INT_101010,
    CHANNEL_SIGNED_INT8,
    CHANNEL_SIGNED_INT16,
    CHANNEL_SIGNED_INT32,
    CHANNEL_UNSIGNED_INT8,
    CHANNEL_UNSIGNED_INT16,
    CHANNEL_UNSIGNED_INT32,
    CHANNEL_HALF_FLOAT,
    CHANNEL_FLOAT,
    CHANNEL_UNORM_INT_101010_2 = 0x10e0,
} ChannelType;

typedef struct {
    ChannelOrder order;
    ChannelType type;
} TexelFormat;

typedef struct {
    const char *name;
    uint32_t number;
    uint8_t size; /* of a type, its axes; of an order, its channels; of a channel type, its bytes */
} ImageWord;

/* Each list ends with a NULL name. */
extern const ImageWord image_types[], channel_orders[], channel_types[];

/* The list's last entry, with no name and a size of 0, if it has no such number. */
const ImageWord *image_word(const ImageWord *list, uint64_t number);

static inline uint32_t image_type_axes(ImageType type)
{
    return image_word(image_types, type)->size;
}

/* The type that a kernel's parameter is declared as, such as "image2d_t", or else IMAGE_NONE. */
ImageType image_type_declared(const char *declaration);

static inline bool texel_formats_equal(TexelFormat a, TexelFormat b)
{
    return a.order == b.order && a.type == b.type;
}

/* 0 if the order or the type is unknown, or if they cannot go together. */
size_t texel_bytes(TexelFormat format);
/* What the four numbers of a colour are for such channels: i32, u32 or f32. */
Dtype color_dtype(ChannelType type);
