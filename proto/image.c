#include "proto/image.h"

#include <string.h>

const ImageWord image_types[] = {
    {"1d", IMAGE_1D, 1},
    {"1d_buffer", IMAGE_1D_BUFFER, 1},
    {"1d_array", IMAGE_1D_ARRAY, 2},
    {"2d", IMAGE_2D, 2},
    {"2d_array", IMAGE_2D_ARRAY, 3},
    {"3d", IMAGE_3D, 3},
    {0},
};

const ImageWord channel_orders[] = {
    {"r", ORDER_R, 1},
    {"a", ORDER_A, 1},
    {"intensity", ORDER_INTENSITY, 1},
    {"luminance", ORDER_LUMINANCE, 1},
    {"rg", ORDER_RG, 2},
    {"ra", ORDER_RA, 2},
    {"rx", ORDER_RX, 2},
    {"rgb", ORDER_RGB, 3},
    {"rgx", ORDER_RGX, 3},
    {"srgb", ORDER_SRGB, 3},
    {"rgba", ORDER_RGBA, 4},
    {"bgra", ORDER_BGRA, 4},
    {"argb", ORDER_ARGB, 4},
    {"abgr", ORDER_ABGR, 4},
    {"rgbx", ORDER_RGBX, 4},
    {"srgba", ORDER_SRGBA, 4},
    {"sbgra", ORDER_SBGRA, 4},
    {"srgbx", ORDER_SRGBX, 4},
    {0},
};

const ImageWord channel_types[] = {
    {"snorm_int8", CHANNEL_SNORM_INT8, 1},
    {"snorm_int16", CHANNEL_SNORM_INT16, 2},
    {"unorm_int8", CHANNEL_UNORM_INT8, 1},
    {"unorm_int16", CHANNEL_UNORM_INT16, 2},
    {"signed_int8", CHANNEL_SIGNED_INT8, 1},
    {"signed_int16", CHANNEL_SIGNED_INT16, 2},
    {"signed_int32", CHANNEL_SIGNED_INT32, 4},
    {"unsigned_int8", CHANNEL_UNSIGNED_INT8, 1},
    {"unsigned_int16", CHANNEL_UNSIGNED_INT16, 2},
    {"unsigned_int32", CHANNEL_UNSIGNED_INT32, 4},
    {"half_float", CHANNEL_HALF_FLOAT, 2},
    {"float", CHANNEL_FLOAT, 4},
    /* These pack all of a texel's channels into their bytes. */
    {"unorm_short_565", CHANNEL_UNORM_SHORT_565, 2},
    {"unorm_short_555", CHANNEL_UNORM_SHORT_555, 2},
    {"unorm_int_101010", CHANNEL_UNORM_INT_101010, 4},
    {"unorm_int_101010_2", CHANNEL_UNORM_INT_101010_2, 4},
    {0},
};

const ImageWord *image_word(const ImageWord *list, uint64_t number)
{
    while (list->name && list->number != number)
        list++;
    return list;
}

ImageType image_type_declared(const char *declaration)
{
    const char *last_space = strrchr(declaration, ' ');
    const char *word = last_space ? last_space + 1 : declaration;
    if (strncmp(word, "image", strlen("image")) != 0)
        return IMAGE_NONE;
    word += strlen("image");
    for (const ImageWord *type = image_types; type->name; type++) {
        size_t length = strlen(type->name);
        if (strncmp(word, type->name, length) == 0 && strcmp(word + length, "_t") == 0)
            return (ImageType)type->number;
    }
    return IMAGE_NONE;
}

size_t texel_bytes(TexelFormat format)
{
    size_t bytes = image_word(channel_types, format.type)->size;
    switch (format.type) {
    case CHANNEL_UNORM_SHORT_565:
    case CHANNEL_UNORM_SHORT_555:
    case CHANNEL_UNORM_INT_101010:
        return format.order == ORDER_RGB || format.order == ORDER_RGBX ? bytes : 0;
    case CHANNEL_UNORM_INT_101010_2:
        return format.order == ORDER_RGBA ? bytes : 0;
    default:
        return bytes * image_word(channel_orders, format.order)->size;
    }
}

Dtype color_dtype(ChannelType type)
{
    if (type >= CHANNEL_SIGNED_INT8 && type <= CHANNEL_SIGNED_INT32)
        return DTYPE_I32;
    return type >= CHANNEL_UNSIGNED_INT8 && type <= CHANNEL_UNSIGNED_INT32 ? DTYPE_U32 : DTYPE_F32;
}
