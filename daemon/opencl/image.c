#include "daemon/opencl/image.h"

#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define FORMATS_MAX 512

static bool is_usable(const Device *device, ImageType type, TexelFormat texel)
{
    size_t bytes = texel_bytes(texel);
    /* Such an image is filled as a buffer is, with a pattern whose size is a power of two. */
    if (type == IMAGE_1D_BUFFER && bytes % 3 == 0)
        return false;
    bool is_narrow_half =
        texel.type == CHANNEL_HALF_FLOAT && image_word(channel_orders, texel.order)->size < 4;
    return bytes && !(is_narrow_half && device_has_quirk(&device->info, QUIRK_NARROW_HALF_IMAGES));
}

/* Adds the formats that are not offered yet. */
static void learn_formats(Device *device, ImageType type, cl_mem_flags access)
{
    cl_image_format formats[FORMATS_MAX];
    cl_uint count = 0;
    clGetSupportedImageFormats(device->context, access, type, FORMATS_MAX, formats, &count);
    count = (cl_uint)min_u64(count, FORMATS_MAX);
    ImageOffer *offers =
        realloc(device->image_offers, (device->image_offer_count + count + 1) * sizeof *offers);
    if (!offers)
        return;
    device->image_offers = offers;
    for (cl_uint i = 0; i < count; i++) {
        TexelFormat texel = {formats[i].image_channel_order, formats[i].image_channel_data_type};
        if (is_usable(device, type, texel) && !device_find_image_offer(device, type, texel))
            offers[device->image_offer_count++] =
                (ImageOffer){type, texel, access != CL_MEM_WRITE_ONLY, access != CL_MEM_READ_ONLY};
    }
}

static void make_samplers(Device *device, AddressMode address)
{
    static const cl_addressing_mode modes[] = {[ADDRESS_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                               [ADDRESS_WRAP] = CL_ADDRESS_REPEAT,
                                               [ADDRESS_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT,
                                               [ADDRESS_BORDER] = CL_ADDRESS_CLAMP,
                                               [ADDRESS_NONE] = CL_ADDRESS_NONE};
    for (cl_bool linear = 0; linear < 2; linear++)
        for (cl_bool normalized = address_repeats(address); normalized < 2; normalized++)
            device->samplers[address][linear][normalized] =
                clCreateSampler(device->context, normalized, modes[address],
                                linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, NULL);
}

void device_prepare_images(Device *device)
{
    if (!device->info.images)
        return;
    for (const ImageWord *type = image_types; type->name; type++) {
        learn_formats(device, type->number, CL_MEM_READ_WRITE);
        learn_formats(device, type->number, CL_MEM_READ_ONLY);
        learn_formats(device, type->number, CL_MEM_WRITE_ONLY);
    }
    clGetDeviceInfo(device->id, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, sizeof device->max_image_layers,
                    &device->max_image_layers, NULL);
    clGetDeviceInfo(device->id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
                    sizeof device->max_buffer_image_width, &device->max_buffer_image_width, NULL);
    for (int address = 0; address < ADDRESS_MODE_COUNT; address++)
        make_samplers(device, (AddressMode)address);
}

const ImageOffer *device_image_offers(const Device *device, size_t *count)
{
    *count = device->image_offer_count;
    return device->image_offers;
}

const ImageOffer *device_find_image_offer(const Device *device, ImageType type, TexelFormat texel)
{
    for (size_t i = 0; i < device->image_offer_count; i++) {
        const ImageOffer *offer = &device->image_offers[i];
        if (offer->type == type && texel_formats_equal(offer->texel, texel))
            return offer;
    }
    return NULL;
}

static bool is_array(ImageType type)
{
    return type == IMAGE_1D_ARRAY || type == IMAGE_2D_ARRAY;
}

uint64_t device_image_limit(const Device *device, ImageType type, uint32_t axis)
{
    uint64_t limit;
    if (type == IMAGE_1D_BUFFER)
        limit = device->max_buffer_image_width;
    else if (is_array(type) && axis == image_type_axes(type) - 1)
        limit = device->max_image_layers;
    else
        limit = type == IMAGE_3D ? device->info.max_image3d[axis] : device->info.max_image2d[axis];
    /* Kernels address texels with an int. */
    return min_u64(limit, INT32_MAX);
}

bool image_needs_temporary(const Device *device, const ImageFormat *format, bool to_image,
                           uint64_t buffer_offset)
{
    return image_is_padded(format) || (!to_image && buffer_offset &&
                                       device_has_quirk(&device->info, QUIRK_SCALED_IMAGE_OFFSET));
}

DeviceSampler *const *device_sampler(const Device *device, Sampling sampling)
{
    DeviceSampler *const *sampler =
        &device->samplers[sampling.address][sampling.is_linear][sampling.is_normalized];
    return *sampler ? sampler : NULL;
}

/* Every range is checked against our size of a texel, so the driver's must be the same. */
static bool check_texel_bytes(cl_mem image, TexelFormat texel, Error *error)
{
    size_t bytes = 0;
    clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof bytes, &bytes, NULL);
    return bytes == texel_bytes(texel) ||
           error_set(error, ERROR_UNSUPPORTED,
                     "the driver gives a texel of this format %zu bytes, where OpenCL says %zu",
                     bytes, texel_bytes(texel));
}

/* `buffer` and `host` are what it is laid over, if anything. */
static cl_mem create_image(const Device *device, const ImageFormat *format, cl_mem buffer,
                           void *host, Error *error)
{
    const ImageOffer *offer = device_find_image_offer(device, format->type, format->texel);
    cl_mem_flags access = !offer->is_writable   ? CL_MEM_READ_ONLY
                          : !offer->is_readable ? CL_MEM_WRITE_ONLY
                                                : CL_MEM_READ_WRITE;
    uint32_t axes = image_type_axes(format->type) - is_array(format->type);
    cl_image_format texel = {format->texel.order, format->texel.type};
    cl_image_desc description = {
        .image_type = format->type,
        .image_width = format->extents[0],
        .image_height = axes > 1 ? format->extents[1] : 0,
        .image_depth = axes > 2 ? format->extents[2] : 0,
        .image_array_size = is_array(format->type) ? format->extents[axes] : 0,
        .buffer = buffer,
    };
    cl_int status;
    cl_mem image = clCreateImage(device->context, access | (host ? CL_MEM_USE_HOST_PTR : 0), &texel,
                                 &description, host, &status);
    if (!driver_check_allocation(status, "clCreateImage", error))
        return NULL;
    if (check_texel_bytes(image, format->texel, error))
        return image;
    clReleaseMemObject(image);
    return NULL;
}

DeviceMemory *device_image_over(const Device *device, const ImageFormat *format,
                                DeviceMemory *buffer, Error *error)
{
    return create_image(device, format, buffer, NULL, error);
}

static cl_mem create_image_in_place(const Device *device, const ImageFormat *format, Error *error)
{
    void *host;
    Backing *backing = backing_new(device, image_bytes(format), &host, error);
    return backing ? backing_attach(backing, create_image(device, format, NULL, host, error), error)
                   : NULL;
}

DeviceMemory *device_image_new(Device *device, const ImageFormat *format, Error *error)
{
    cl_mem image = device->has_images_in_place ? create_image_in_place(device, format, error)
                                               : create_image(device, format, NULL, NULL, error);
    if (!image)
        return NULL;

    static const char zeros[TEXEL_BYTES_MAX];
    static const ImageRegion corner = {.extents = {1, 1, 1}};
    cl_event write = NULL;
    cl_int status = clEnqueueWriteImage(device->allocation_queue, image, CL_TRUE, corner.origin,
                                        corner.extents, 0, 0, zeros, 0, NULL, &write);
    if (device_finish_allocation(status, write, "allocating an image", error))
        return image;
    clReleaseMemObject(image);
    return NULL;
}

bool stream_fill_image(Stream *stream, DeviceMemory *image, const ImageRegion *region,
                       const void *color, Error *error)
{
    /* Drivers may load the colour as a vector, with aligned instructions. */
    _Alignas(TEXEL_BYTES_MAX) char aligned[TEXEL_BYTES_MAX];
    memcpy(aligned, color, sizeof aligned);
    return driver_check(clEnqueueFillImage(stream->queue, image, aligned, region->origin,
                                           region->extents, 0, NULL, NULL),
                        "clEnqueueFillImage", error);
}

bool stream_copy_image(Stream *stream, DeviceMemory *to, const uint64_t *to_origin,
                       DeviceMemory *from, const ImageRegion *region, Error *error)
{
    return driver_check(clEnqueueCopyImage(stream->queue, from, to, region->origin, to_origin,
                                           region->extents, 0, NULL, NULL),
                        "clEnqueueCopyImage", error);
}

/* Padding holds what OpenCL reads for channels that a format lacks: 0, and for alpha 1. */
bool stream_clear_image(Stream *stream, DeviceMemory *image, const ImageFormat *format,
                        Error *error)
{
    float color[4] = {0, 0, 0, image_is_padded(format) ? 1 : 0};
    ImageRegion whole = image_whole(format);
    return stream_fill_image(stream, image, &whole, color, error);
}

bool stream_move_image(Stream *stream, DeviceMemory *image, const ImageRegion *region,
                       Texels texels, bool to_image, Error *error)
{
    const size_t *origin = region->origin, *extents = region->extents;
    DeviceAddress buffer = texels.device;
    cl_int status;
    if (buffer.memory && to_image)
        status = clEnqueueCopyBufferToImage(stream->queue, buffer.memory, image, buffer.offset,
                                            origin, extents, 0, NULL, NULL);
    else if (buffer.memory)
        status = clEnqueueCopyImageToBuffer(stream->queue, image, buffer.memory, origin, extents,
                                            buffer.offset, 0, NULL, NULL);
    else if (to_image)
        status = clEnqueueWriteImage(stream->queue, image, CL_FALSE, origin, extents, 0, 0,
                                     texels.host, 0, NULL, NULL);
    else
        status = clEnqueueReadImage(stream->queue, image, CL_FALSE, origin, extents, 0, 0,
                                    texels.host, 0, NULL, NULL);
    return driver_check(status, to_image ? "writing an image" : "reading an image", error);
}

/* A rectangular copy in which each texel is a row. */
static bool copy_channels(Stream *stream, const ImageFormat *format, DeviceMemory *padded,
                          Texels packed, uint64_t count, bool pads, Error *error)
{
    size_t narrow = texel_bytes(format->packed), wide = texel_bytes(format->texel);
    const size_t start[3] = {0}, offset[3] = {packed.device.offset}, rows[3] = {narrow, count, 1};
    cl_mem buffer = packed.device.memory;
    cl_int status;
    if (buffer && pads)
        status = clEnqueueCopyBufferRect(stream->queue, buffer, padded, offset, start, rows, narrow,
                                         0, wide, 0, 0, NULL, NULL);
    else if (buffer)
        status = clEnqueueCopyBufferRect(stream->queue, padded, buffer, start, offset, rows, wide,
                                         0, narrow, 0, 0, NULL, NULL);
    else if (pads)
        status = clEnqueueWriteBufferRect(stream->queue, padded, CL_FALSE, start, start, rows, wide,
                                          0, narrow, 0, packed.host, 0, NULL, NULL);
    else
        status = clEnqueueReadBufferRect(stream->queue, padded, CL_FALSE, start, start, rows, wide,
                                         0, narrow, 0, packed.host, 0, NULL, NULL);
    return driver_check(status, "copying an image's channels", error);
}

bool stream_pad_texels(const Device *device, Stream *stream, const ImageFormat *format,
                       DeviceMemory *padded, Texels from, uint64_t count, Error *error)
{
    static const uint8_t blank_u8[4] = {[3] = UINT8_MAX};
    static const uint16_t blank_f16[4] = {[3] = 0x3c00};
    static const float blank_f32[4] = {[3] = 1};
    const void *blank = format->texel.type == CHANNEL_FLOAT        ? (const void *)blank_f32
                        : format->texel.type == CHANNEL_HALF_FLOAT ? (const void *)blank_f16
                                                                   : blank_u8;
    size_t size = texel_bytes(format->texel);
    return stream_fill(device, stream, (DeviceAddress){padded, 0}, count * size, blank, size,
                       error) &&
           copy_channels(stream, format, padded, from, count, true, error);
}

bool stream_unpad_texels(Stream *stream, const ImageFormat *format, Texels to, DeviceMemory *padded,
                         uint64_t count, Error *error)
{
    if (!image_is_padded(format))
        return stream_copy(stream, to.device, (DeviceAddress){padded, 0},
                           count * texel_bytes(format->packed), error);
    return copy_channels(stream, format, padded, to, count, false, error);
}
