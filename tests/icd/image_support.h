/* An image beside the bytes that it should hold. */
#pragma once

#include "tests/icd/support.h"

/* Four unsigned bytes, which every device has for every type. */
extern const cl_image_format rgba8;
#define TEXEL ((size_t)4)

typedef struct {
    cl_mem image, buffer; /* the buffer is that of a CL_MEM_OBJECT_IMAGE1D_BUFFER */
    size_t extent[3];     /* the width, 5 and 3, or 1 along the axes that it lacks */
    size_t row_pitch, slice_pitch, bytes; /* as given to OpenCL, with gaps where it allows them */
    size_t step[2];                       /* in bytes, along y and z */
    unsigned char *host, *expected;       /* both at those pitches */
} Model;

/* Makes the image from random bytes at `host`, so `flags` must take a host pointer. */
Model model_new(cl_mem_object_type type, cl_mem_flags flags, size_t width);
void model_free(const Model *model);
size_t model_offset(const Model *model, const size_t point[3]);
/* Copies a box of texels in host memory, where each side has its model's pitches. */
void model_copy(const Model *target, unsigned char *to, const Model *source,
                const unsigned char *from, const size_t region[3]);
/* Reads the whole image, tightly packed, and compares it. */
void model_check(const Model *model);
