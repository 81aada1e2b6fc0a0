/* Images. As on the wire, the layers of an array lie along its last axis: y for a 1-D array. */
#pragma once

#include "client/icd/core/command.h"
#include "proto/image.h"

typedef struct {
    Memory memory;
    cl_image_format format;
    /* In bytes, from one y and from one z to the next, in the host memory that it was made from and
     * in a map. */
    size_t pitch[2];
    size_t row_pitch; /* as OpenCL means it, which for a 1-D array is not the step along y */
} Image;

/* What a new image is to be. Every number has been checked. */
typedef struct {
    cl_mem_object_type type;
    cl_image_format format;
    cl_mem_flags flags;
    size_t extent[3], pitch[2], row_pitch;
    size_t bytes;   /* at those pitches */
    void *host;     /* with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR */
    Memory *buffer; /* of a CL_MEM_OBJECT_IMAGE1D_BUFFER */
} ImagePlan;

/* Unlocks. */
cl_int image_new(Context *context, const ImagePlan *plan, Memory **made);

/* NULL unless this is a valid image. */
static inline Image *image_of(Memory *memory)
{
    bool is_image = object_is(memory, OBJECT_MEMORY) && memory->object_type != CL_MEM_OBJECT_BUFFER;
    return is_image ? (Image *)memory : NULL;
}

/* As OpenCL means it: 0 for an image without slices or layers. */
static inline size_t image_slice_pitch(const Image *image)
{
    cl_mem_object_type type = image->memory.object_type;
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return image->pitch[0];
    return image_type_axes(type) == 3 ? image->pitch[1] : 0;
}

/* 0 for a format that the protocol does not know. */
static inline size_t format_bytes(cl_image_format format)
{
    return texel_bytes((TexelFormat){format.image_channel_order, format.image_channel_data_type});
}

static inline bool formats_equal(cl_image_format a, cl_image_format b)
{
    return a.image_channel_order == b.image_channel_order &&
           a.image_channel_data_type == b.image_channel_data_type;
}

/* The access flags with which a device can use such images, or 0 if it has none. */
cl_mem_flags device_image_access(const Device *device, cl_mem_object_type type,
                                 cl_image_format format);
bool device_fits_image(const Device *device, cl_mem_object_type type, const size_t extent[3]);

/* The texels of an image from `origin` on, as far as a command's region goes. */
typedef struct {
    Memory *image;
    const size_t *origin;
} ImageBox;

/* These submit `command` as a copy or a fill. They unlock. */
cl_int image_copy(Command *command, ImageBox from, ImageBox to, const size_t region[3]);
cl_int image_copy_with_buffer(Command *command, ImageBox box, const size_t region[3],
                              Memory *buffer, size_t offset, bool to_image);
cl_int image_fill(Command *command, ImageBox box, const size_t region[3], const void *color);
