#include "tests/icd/image_support.h"

const cl_image_format rgba8 = {CL_RGBA, CL_UNSIGNED_INT8};

Model model_new(cl_mem_object_type type, cl_mem_flags flags, size_t width)
{
    bool is_over_buffer = type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    bool is_line = is_over_buffer || type == CL_MEM_OBJECT_IMAGE1D;
    bool is_line_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    bool is_box = type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    Model model = {.extent = {width, is_line ? 1 : 5, is_box ? 3 : 1},
                   .row_pitch = (is_over_buffer ? width : width + 2) * TEXEL};
    model.slice_pitch = model.row_pitch * (is_line_array ? 2 : is_box ? 6 : 0);
    model.step[0] = is_line_array ? model.slice_pitch : model.row_pitch;
    model.step[1] = is_box ? model.slice_pitch : model.step[0] * model.extent[1];
    model.bytes = model.step[1] * model.extent[2];
    unsigned seed = type + (unsigned)width;
    model.host = random_bytes(model.bytes, seed);
    model.expected = random_bytes(model.bytes, seed);

    cl_image_desc description = {type, width, 5, 3, .image_array_size = is_line_array ? 5 : 3};
    if (is_over_buffer) {
        description.buffer = model.buffer =
            MADE(clCreateBuffer(context, flags, model.bytes, model.host, &error));
        model.image = MADE(clCreateImage(context, 0, &rgba8, &description, NULL, &error));
    } else {
        description.image_row_pitch = model.row_pitch;
        description.image_slice_pitch = model.slice_pitch;
        model.image = MADE(clCreateImage(context, flags, &rgba8, &description, model.host, &error));
    }
    return model;
}

void model_free(const Model *model)
{
    if (model->buffer)
        OK(clReleaseMemObject(model->buffer));
    OK(clReleaseMemObject(model->image));
    free(model->host);
    free(model->expected);
}

size_t model_offset(const Model *model, const size_t point[3])
{
    return point[0] * TEXEL + point[1] * model->step[0] + point[2] * model->step[1];
}

void model_copy(const Model *target, unsigned char *to, const Model *source,
                const unsigned char *from, const size_t region[3])
{
    for (size_t row[3] = {0}; row[2] < region[2]; row[2]++)
        for (row[1] = 0; row[1] < region[1]; row[1]++)
            memcpy(to + model_offset(target, row), from + model_offset(source, row),
                   region[0] * TEXEL);
}

void model_check(const Model *model)
{
    const size_t *extent = model->extent;
    Model packed = {.step = {extent[0] * TEXEL, extent[0] * extent[1] * TEXEL}};
    size_t bytes = packed.step[1] * extent[2];
    unsigned char *read = malloc(bytes), *expected = malloc(bytes);
    model_copy(&packed, expected, model, model->expected, extent);
    OK(clEnqueueReadImage(queue, model->image, CL_TRUE, (size_t[3]){0}, extent, 0, 0, read,
                          NO_EVENTS));
    assert_memory_equal(read, expected, bytes);
    free(read);
    free(expected);
}
