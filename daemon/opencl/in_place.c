#include "daemon/opencl/in_place.h"

#include <string.h>

#include "daemon/opencl/driver.h"

/* Rows of an odd length show up a driver that pads them. */
static const ImageFormat sample = {
    IMAGE_2D, {3, 2, 1}, {ORDER_RGBA, CHANNEL_UNSIGNED_INT8}, {ORDER_RGBA, CHANNEL_UNSIGNED_INT8}};
#define SAMPLE_BYTES 24
#define MARK 0x5a

const void *device_memory_in_place(const Device *device, DeviceMemory *memory)
{
    cl_mem_object_type type = 0;
    void *host = NULL;
    clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL);
    if (type == CL_MEM_OBJECT_BUFFER ? device->has_buffers_in_place : device->has_images_in_place)
        clGetMemObjectInfo(memory, CL_MEM_HOST_PTR, sizeof host, (void *)&host, NULL);
    return host;
}

/* Releases the memory. */
static bool shows_mark(Device *device, DeviceMemory *memory, cl_int fill_status)
{
    char marks[SAMPLE_BYTES];
    memset(marks, MARK, sizeof marks);
    const void *host = fill_status == CL_SUCCESS && clFinish(device->allocation_queue) == CL_SUCCESS
                           ? device_memory_in_place(device, memory)
                           : NULL;
    bool is_shown = host && memcmp(host, marks, sizeof marks) == 0;
    device_memory_free(memory);
    return is_shown;
}

static bool try_buffer(Device *device)
{
    Error ignored;
    DeviceMemory *buffer = device_memory_new(device, SAMPLE_BYTES, &ignored);
    return buffer && shows_mark(device, buffer,
                                clEnqueueFillBuffer(device->allocation_queue, buffer, &(char){MARK},
                                                    1, 0, SAMPLE_BYTES, 0, NULL, NULL));
}

static bool try_image(Device *device)
{
    static const cl_uint color[] = {MARK, MARK, MARK, MARK};
    ImageRegion whole = image_whole(&sample);
    Error ignored;
    DeviceMemory *image = device_find_image_offer(device, sample.type, sample.texel)
                              ? device_image_new(device, &sample, &ignored)
                              : NULL;
    return image && shows_mark(device, image,
                               clEnqueueFillImage(device->allocation_queue, image, color,
                                                  whole.origin, whole.extents, 0, NULL, NULL));
}

void device_try_working_in_place(Device *device)
{
    /* Each trial runs as if its outcome were yes. */
    device->has_buffers_in_place = device->has_images_in_place = device_memory_is_plain(device);
    device->has_buffers_in_place = device->has_buffers_in_place && try_buffer(device);
    device->has_images_in_place = device->has_buffers_in_place && try_image(device);
}
