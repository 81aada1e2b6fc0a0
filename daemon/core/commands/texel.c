#include "daemon/core/commands/texel.h"

#include <math.h>
#include <string.h>

#include "proto/element.h"

typedef union {
    float real;
    int32_t integer;
    uint32_t natural;
} Component;

static int64_t saturate(double number, double low, double high)
{
    return isnan(number) ? 0 : (int64_t)nearbyint(fmin(fmax(number, low), high));
}

static uint32_t unorm(float number, int bits)
{
    float largest = (float)((1 << bits) - 1);
    return (uint32_t)saturate(number * largest, 0, largest);
}

static float to_srgb(float linear)
{
    return linear < 0.0031308F ? 12.92F * linear : 1.055F * powf(linear, 1 / 2.4F) - 0.055F;
}

/* Red, green and blue side by side, with red in the highest bits. */
static uint32_t pack(const Component *color, int bits, int green_bits)
{
    return unorm(color[0].real, bits) << (bits + green_bits) |
           unorm(color[1].real, green_bits) << bits | unorm(color[2].real, bits);
}

static bool encode_packed(ChannelType type, const Component *color, uint32_t *texel)
{
    if (type == CHANNEL_UNORM_SHORT_565 || type == CHANNEL_UNORM_SHORT_555)
        *texel = pack(color, 5, type == CHANNEL_UNORM_SHORT_565 ? 6 : 5);
    else if (type == CHANNEL_UNORM_INT_101010)
        *texel = pack(color, 10, 10);
    else if (type == CHANNEL_UNORM_INT_101010_2)
        *texel = pack(color, 10, 10) << 2 | unorm(color[3].real, 2);
    else
        return false;
    return true;
}

/* The channel is the low `bits` bits of the result. */
static uint32_t encode_channel(ChannelType type, int bits, Component component)
{
    double half_range = ldexp(1, bits - 1);
    if (color_dtype(type) == DTYPE_I32)
        return (uint32_t)saturate(component.integer, -half_range, half_range - 1);
    if (color_dtype(type) == DTYPE_U32)
        return (uint32_t)saturate(component.natural, 0, 2 * half_range - 1);
    if (type == CHANNEL_SNORM_INT8 || type == CHANNEL_SNORM_INT16)
        return (uint32_t)saturate(component.real * (float)(half_range - 1), -half_range,
                                  half_range - 1);
    if (type == CHANNEL_UNORM_INT8 || type == CHANNEL_UNORM_INT16)
        return unorm(component.real, bits);
    return type == CHANNEL_HALF_FLOAT ? half_from_double(component.real) : component.natural;
}

void texel_encode(TexelFormat format, const void *color, char *texel)
{
    /* An order's name spells its channels, with an "s" before them for sRGB and "x" for padding. */
    static const char letters[] = "rgbax";
    Component components[sizeof letters - 1] = {0};
    memcpy(components, color, 4 * sizeof components[0]);
    size_t bytes = image_word(channel_types, format.type)->size;
    uint32_t bits;
    if (encode_packed(format.type, components, &bits)) {
        memcpy(texel, &bits, bytes);
        return;
    }

    bool is_grey = format.order == ORDER_INTENSITY || format.order == ORDER_LUMINANCE;
    const char *channel = is_grey ? "r" : image_word(channel_orders, format.order)->name;
    if (*channel == 's') {
        channel++;
        for (size_t i = 0; i < 3; i++)
            components[i].real = to_srgb(components[i].real);
    }
    for (; *channel; channel++, texel += bytes) {
        Component component = components[strchr(letters, *channel) - letters];
        bits = encode_channel(format.type, 8 * (int)bytes, component);
        memcpy(texel, &bits, bytes);
    }
}
