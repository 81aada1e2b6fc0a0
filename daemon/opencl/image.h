/* Images and samplers. Extents and origins are in OpenCL's order: x, y, z. */
#pragma once

#include "daemon/opencl/stream.h"
#include "proto/dtype.h"

#define IMAGE_DIMENSIONS_MAX 3

typedef struct {
    uint32_t dimensions;                    /* 0 for memory that is no image */
    uint32_t extents[IMAGE_DIMENSIONS_MAX]; /* unused ones are 1 */
    Dtype dtype;
    uint8_t channels;
    uint8_t stored_channels; /* more, where the device lacks the format */
} ImageFormat;

/* In texels. */
typedef struct {
    uint64_t origin[IMAGE_DIMENSIONS_MAX], extents[IMAGE_DIMENSIONS_MAX];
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
    return format->stored_channels != format->channels;
}

static inline ImageRegion image_whole(const ImageFormat *format)
{
    return (ImageRegion){.extents = {format->extents[0], format->extents[1], format->extents[2]}};
}

static inline uint64_t region_texels(const ImageRegion *region)
{
    return region->extents[0] * region->extents[1] * region->extents[2];
}

/* Learns the formats and makes every sampler, so that the loop never has to. Blocks. */
void device_prepare_images(Device *device);
/* The fewest channels in which the device can keep such an image, or 0 if it cannot. */
uint8_t device_stored_channels(const Device *device, const ImageFormat *format);
/* Whether texels must pass through a buffer of their own, by way of stream_pad_texels() or
 * stream_unpad_texels(). `buffer_offset` is where they lie in a buffer, or 0 if on the host. */
bool image_needs_temporary(const Device *device, const ImageFormat *format, bool to_image,
                           uint64_t buffer_offset);
/* A handle to pass to a kernel, which lasts as long as the device. NULL if it has no such one. */
DeviceSampler *const *device_sampler(const Device *device, Sampling sampling);

/* As device_memory_new(), with contents that are unspecified. Blocks. */
DeviceMemory *device_image_new(Device *device, const ImageFormat *format, Error *error);

/* Sets every channel to zero. */
bool stream_clear_image(Stream *stream, DeviceMemory *image, const ImageFormat *format,
                        Error *error);
/* Copies between a region and texels that have the image's stored channels. */
bool stream_move_image(Stream *stream, DeviceMemory *image, const ImageRegion *region,
                       Texels texels, bool to_image, Error *error);
/* These convert `count` texels between the format's channels and, in the buffer `padded`, its
 * stored channels. */
bool stream_pad_texels(const Device *device, Stream *stream, const ImageFormat *format,
                       DeviceMemory *padded, Texels from, uint64_t count, Error *error);
bool stream_unpad_texels(Stream *stream, const ImageFormat *format, Texels to, DeviceMemory *padded,
                         uint64_t count, Error *error);
