/* Images and samplers. Extents and origins are in OpenCL's order: x, y, z. */
#pragma once

#include "daemon/opencl/stream.h"
#include "proto/image.h"

typedef struct {
    ImageType type;                   /* IMAGE_NONE for memory that is no image */
    uint32_t extents[IMAGE_AXES_MAX]; /* unused ones are 1 */
    TexelFormat texel;                /* as the device stores it */
    /* Texels as they are read and written. This has fewer channels than `texel` for a texture
     * whose format the device lacks, and such an image is *padded*. */
    TexelFormat packed;
} ImageFormat;

/* A kind of image that the device has. */
typedef struct {
    ImageType type;
    TexelFormat texel;
    bool is_readable, is_writable; /* by kernels */
} ImageOffer;

/* In texels. */
typedef struct {
    uint64_t origin[IMAGE_AXES_MAX], extents[IMAGE_AXES_MAX];
} ImageRegion;

/* Texels one after the other: in a buffer if `device.memory` is set, otherwise on the host. */
typedef struct {
    DeviceAddress device;
    void *host;
} Texels;

/* kernels/texture.cl knows these by number. */
typedef enum {
    ADDRESS_CLAMP,
    ADDRESS_WRAP,
    ADDRESS_MIRROR,
    ADDRESS_BORDER,
    ADDRESS_NONE, /* only for a kernel's sampler: its coordinates stay inside the image */
    ADDRESS_MODE_COUNT
} AddressMode;

typedef struct {
    AddressMode address;
    bool is_linear, is_normalized;
} Sampling;

static inline bool address_repeats(AddressMode address)
{
    return address == ADDRESS_WRAP || address == ADDRESS_MIRROR;
}

static inline bool image_is_padded(const ImageFormat *format)
{
    return format->texel.order != format->packed.order;
}

static inline ImageRegion image_whole(const ImageFormat *format)
{
    return (ImageRegion){.extents = {format->extents[0], format->extents[1], format->extents[2]}};
}

static inline uint64_t region_texels(const ImageRegion *region)
{
    return region->extents[0] * region->extents[1] * region->extents[2];
}

/* As the device stores it. */
static inline uint64_t image_bytes(const ImageFormat *format)
{
    ImageRegion whole = image_whole(format);
    return region_texels(&whole) * texel_bytes(format->texel);
}

/* Learns the formats and makes every sampler, so that the loop never has to. Blocks. */
void device_prepare_images(Device *device);
/* The list lasts as long as the device. It leaves out what the driver is known to get wrong. */
const ImageOffer *device_image_offers(const Device *device, size_t *count);
/* NULL if the device has no such images. */
const ImageOffer *device_find_image_offer(const Device *device, ImageType type, TexelFormat texel);
/* The largest extent along an axis. */
uint64_t device_image_limit(const Device *device, ImageType type, uint32_t axis);
/* Whether texels must pass through a buffer of their own, by way of stream_pad_texels() or
 * stream_unpad_texels(). `buffer_offset` is where they lie in a buffer, or 0 if on the host. */
bool image_needs_temporary(const Device *device, const ImageFormat *format, bool to_image,
                           uint64_t buffer_offset);
/* A handle to pass to a kernel, which lasts as long as the device. NULL if it has no such one. */
DeviceSampler *const *device_sampler(const Device *device, Sampling sampling);

/* As device_memory_new(), with contents that are unspecified. Blocks. */
DeviceMemory *device_image_new(Device *device, const ImageFormat *format, Error *error);
/* An IMAGE_1D_BUFFER whose texels are the first bytes of a buffer. It allocates no memory. */
DeviceMemory *device_image_over(const Device *device, const ImageFormat *format,
                                DeviceMemory *buffer, Error *error);

/* `color` is four numbers of the channels' color_dtype(). */
bool stream_fill_image(Stream *stream, DeviceMemory *image, const ImageRegion *region,
                       const void *color, Error *error);
/* Between two different images of one format. */
bool stream_copy_image(Stream *stream, DeviceMemory *to, const uint64_t *to_origin,
                       DeviceMemory *from, const ImageRegion *region, Error *error);
/* Sets every channel to zero. */
bool stream_clear_image(Stream *stream, DeviceMemory *image, const ImageFormat *format,
                        Error *error);
/* Copies between a region and texels in the image's stored format. */
bool stream_move_image(Stream *stream, DeviceMemory *image, const ImageRegion *region,
                       Texels texels, bool to_image, Error *error);
/* These convert `count` texels between the packed format and, in the buffer `padded`, the stored
 * one. */
bool stream_pad_texels(const Device *device, Stream *stream, const ImageFormat *format,
                       DeviceMemory *padded, Texels from, uint64_t count, Error *error);
bool stream_unpad_texels(Stream *stream, const ImageFormat *format, Texels to, DeviceMemory *padded,
                         uint64_t count, Error *error);
