#include "daemon/opencl/image.h"

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define FORMATS_MAX 512
#define TEXEL_BYTES_MAX 16

static const cl_mem_object_type image_types[IMAGE_DIMENSIONS_MAX] = {
    CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
static const cl_channel_order channel_orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
static const cl_channel_type channel_types[DTYPE_COUNT] = {
    [DTYPE_U8] = CL_UNORM_INT8, [DTYPE_F16] = CL_HALF_FLOAT, [DTYPE_F32] = CL_FLOAT};

static void learn_formats(Device *device, uint32_t dimensions)
{
    cl_image_format formats[FORMATS_MAX];
    cl_uint count = 0;
    clGetSupportedImageFormats(device->context, CL_MEM_READ_WRITE, image_types[dimensions - 1],
                               FORMATS_MAX, formats, &count);
    for (uint64_t i = 0; i < min_u64(count, FORMATS_MAX); i++)
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            for (uint8_t channels = 1; channels <= 4; channels *= 2)
                if (formats[i].image_channel_data_type == channel_types[dtype] &&
                    formats[i].image_channel_order == channel_orders[channels])
                    device->image_channels[dimensions - 1][dtype] |= channels;

    if (device_has_quirk(&device->info, QUIRK_NARROW_HALF_IMAGES))
        device->image_channels[dimensions - 1][DTYPE_F16] &= 4;
}

static void make_samplers(Device *device, AddressMode address)
{
    static const cl_addressing_mode modes[] = {[ADDRESS_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                               [ADDRESS_WRAP] = CL_ADDRESS_REPEAT,
                                               [ADDRESS_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT,
                                               [ADDRESS_BORDER] = CL_ADDRESS_CLAMP};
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
    for (uint32_t dimensions = 1; dimensions <= IMAGE_DIMENSIONS_MAX; dimensions++)
        learn_formats(device, dimensions);
    for (int address = 0; address < ADDRESS_MODE_COUNT; address++)
        make_samplers(device, (AddressMode)address);
}

uint8_t device_stored_channels(const Device *device, const ImageFormat *format)
{
    uint8_t offered = device->image_channels[format->dimensions - 1][format->dtype];
    return offered & format->channels ? format->channels : offered & 4;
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

DeviceMemory *device_image_new(Device *device, const ImageFormat *format, Error *error)
{
    cl_image_format texel = {channel_orders[format->stored_channels], channel_types[format->dtype]};
    cl_image_desc description = {.image_type = image_types[format->dimensions - 1],
                                 .image_width = format->extents[0],
                                 .image_height = format->dimensions > 1 ? format->extents[1] : 0,
                                 .image_depth = format->dimensions > 2 ? format->extents[2] : 0};
    cl_int status;
    cl_mem image =
        clCreateImage(device->context, CL_MEM_READ_WRITE, &texel, &description, NULL, &status);
    if (!driver_check_allocation(status, "clCreateImage", error))
        return NULL;

    static const char zeros[TEXEL_BYTES_MAX];
    static const ImageRegion corner = {.extents = {1, 1, 1}};
    cl_event write = NULL;
    status = clEnqueueWriteImage(device->allocation_queue, image, CL_TRUE, corner.origin,
                                 corner.extents, 0, 0, zeros, 0, NULL, &write);
    if (device_finish_allocation(status, write, "allocating an image", error))
        return image;
    clReleaseMemObject(image);
    return NULL;
}

/* Padding holds what OpenCL reads for channels that a format lacks: 0, and for alpha 1. */
bool stream_clear_image(Stream *stream, DeviceMemory *image, const ImageFormat *format,
                        Error *error)
{
    _Alignas(TEXEL_BYTES_MAX) float color[4] = {0, 0, 0, image_is_padded(format) ? 1 : 0};
    ImageRegion whole = image_whole(format);
    return driver_check(
        clEnqueueFillImage(stream->queue, image, color, whole.origin, whole.extents, 0, NULL, NULL),
        "clEnqueueFillImage", error);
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
    size_t narrow = format->channels * dtype_size(format->dtype);
    size_t wide = format->stored_channels * dtype_size(format->dtype);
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
    static const void *const blanks[] = {
        [DTYPE_U8] = blank_u8, [DTYPE_F16] = blank_f16, [DTYPE_F32] = blank_f32};
    size_t size = format->stored_channels * dtype_size(format->dtype);
    return stream_fill(device, stream, (DeviceAddress){padded, 0}, count * size,
                       blanks[format->dtype], size, error) &&
           copy_channels(stream, format, padded, from, count, true, error);
}

bool stream_unpad_texels(Stream *stream, const ImageFormat *format, Texels to, DeviceMemory *padded,
                         uint64_t count, Error *error)
{
    if (!image_is_padded(format))
        return stream_copy(stream, to.device, (DeviceAddress){padded, 0},
                           count * format->channels * dtype_size(format->dtype), error);
    return copy_channels(stream, format, padded, to, count, false, error);
}
