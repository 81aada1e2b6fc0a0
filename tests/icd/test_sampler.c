/* Samplers, and the way of images and samplers into kernels. */
#include "tests/icd/image_support.h"

static const char source[] =
    "kernel void look(read_only image2d_t from, sampler_t sampler, float x,\n"
    "                 write_only image2d_t to) {\n"
    "    write_imagef(to, (int2)(0, 1), read_imagef(from, sampler, (float2)(x, 0.25f)).xxxx);\n"
    "}\n"
    "kernel void shift(read_only image1d_buffer_t from, write_only image1d_buffer_t to) {\n"
    "    write_imageui(to, 1, read_imageui(from, 0));\n"
    "}\n";

static cl_kernel new_kernel(const char *name)
{
    cl_program built = build(context, source);
    cl_kernel kernel = MADE(clCreateKernel(built, name, &error));
    OK(clReleaseProgram(built));
    return kernel;
}

static cl_int set_memory(cl_kernel kernel, cl_uint index, cl_mem memory)
{
    return clSetKernelArg(kernel, index, sizeof(cl_mem), &memory);
}

TEST(usual, samplers_describe_themselves)
{
    cl_sampler sampler =
        MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_LINEAR, &error));
    ANSWERS(cl_context, context, clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT);
    ANSWERS(cl_bool, CL_FALSE, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS);
    ANSWERS(cl_uint, CL_ADDRESS_NONE, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE);
    ANSWERS(cl_uint, CL_FILTER_LINEAR, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE);
    OK(clRetainSampler(sampler));
    ANSWERS(cl_uint, 2, clGetSamplerInfo, sampler, CL_SAMPLER_REFERENCE_COUNT);
    OK(clReleaseSampler(sampler));
    size_t size;
    OK(clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES, 0, NULL, &size));
    assert_int_equal(size, 0);
    FAILS(clGetSamplerInfo(sampler, CL_MEM_TYPE, 0, NULL, &size), CL_INVALID_VALUE);
    OK(clReleaseSampler(sampler));

    cl_sampler_properties given[] = {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0}, found[7];
    sampler = MADE(clCreateSamplerWithProperties(context, given, &error));
    ANSWERS(cl_bool, CL_TRUE, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS);
    ANSWERS(cl_uint, CL_ADDRESS_CLAMP, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE);
    ANSWERS(cl_uint, CL_FILTER_LINEAR, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE);
    OK(clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES, sizeof found, found, &size));
    assert_int_equal(size, sizeof given);
    assert_memory_equal(found, given, size);
    OK(clReleaseSampler(sampler));
}

TEST(usual, samplers_that_are_bad_are_refused)
{
    const cl_sampler_properties lists[][5] = {
        {CL_SAMPLER_CONTEXT, 1},
        {CL_SAMPLER_NORMALIZED_COORDS, 2},
        {CL_SAMPLER_FILTER_MODE, CL_ADDRESS_NONE},
        {CL_SAMPLER_ADDRESSING_MODE, CL_FILTER_LINEAR},
        {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR},
        {CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_REPEAT, CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        REFUSED(clCreateSamplerWithProperties(context, lists[i], &error), CL_INVALID_VALUE);
    REFUSED(clCreateSampler((cl_context)queue, CL_TRUE, CL_ADDRESS_NONE, CL_FILTER_LINEAR, &error),
            CL_INVALID_CONTEXT);
    FAILS(clRetainSampler((cl_sampler)queue), CL_INVALID_SAMPLER);
    FAILS(clReleaseSampler((cl_sampler)queue), CL_INVALID_SAMPLER);
    FAILS(clGetSamplerInfo((cl_sampler)queue, CL_SAMPLER_CONTEXT, 0, NULL, NULL),
          CL_INVALID_SAMPLER);
}

/* The kernel samples the first row and writes to the second, of one image, as programs do. */
TEST(usual, samplers_reach_kernels_with_their_modes)
{
    const struct {
        cl_bool is_normalized;
        cl_addressing_mode address;
        cl_filter_mode filter;
        float x, expected;
    } cases[] = {
        {CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, 2.5F, 30},
        {CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 5.5F, 0},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, 5.5F, 40},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, 1.375F, 20},
        {CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, 1.375F, 30},
        {CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 0.5F, 25},
    };
    float texels[2][4][4] = {{{10}, {20}, {30}, {40}}}, found[4];
    cl_kernel kernel = new_kernel("look");
    cl_mem image =
        MADE(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT},
                             4, 2, 0, texels, &error));
    OK(set_memory(kernel, 0, image));
    OK(set_memory(kernel, 3, image));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cl_sampler sampler = MADE(clCreateSampler(context, cases[i].is_normalized, cases[i].address,
                                                  cases[i].filter, &error));
        OK(clSetKernelArg(kernel, 1, sizeof(cl_sampler), &sampler));
        OK(clSetKernelArg(kernel, 2, sizeof(float), &cases[i].x));
        OK(clEnqueueTask(queue, kernel, NO_EVENTS));
        OK(clReleaseSampler(sampler));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 1, 0}, (size_t[]){1, 1, 1}, 0, 0,
                              found, NO_EVENTS));
        assert_float_equal(found[0], cases[i].expected, 0.001);
    }
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(kernel));
}

TEST(usual, image_and_sampler_arguments_are_checked)
{
    cl_kernel kernel = new_kernel("look");
    Model line = model_new(CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_COPY_HOST_PTR, 2);
    cl_mem input = MADE(clCreateImage2D(context, CL_MEM_READ_ONLY, &rgba8, 2, 2, 0, NULL, &error));
    cl_mem output =
        MADE(clCreateImage2D(context, CL_MEM_WRITE_ONLY, &rgba8, 2, 2, 0, NULL, &error));
    FAILS(set_memory(kernel, 0, NULL), CL_INVALID_MEM_OBJECT);
    FAILS(set_memory(kernel, 0, line.buffer), CL_INVALID_MEM_OBJECT);
    FAILS(set_memory(kernel, 0, line.image), CL_INVALID_ARG_VALUE);
    FAILS(set_memory(kernel, 0, output), CL_INVALID_ARG_VALUE);
    FAILS(set_memory(kernel, 3, input), CL_INVALID_ARG_VALUE);
    FAILS(set_memory(kernel, 1, input), CL_INVALID_SAMPLER);
    for (cl_uint index = 0; index < 2; index++) {
        FAILS(clSetKernelArg(kernel, index, 1, &input), CL_INVALID_ARG_SIZE);
        FAILS(clSetKernelArg(kernel, index, sizeof(cl_mem), NULL), CL_INVALID_ARG_VALUE);
    }
    OK(set_memory(kernel, 0, input));
    OK(set_memory(kernel, 3, output));
    OK(clReleaseMemObject(input));
    OK(clReleaseMemObject(output));
    model_free(&line);
    OK(clReleaseKernel(kernel));
}

TEST(usual, images_over_a_buffer_and_a_sub_buffer_share_its_bytes)
{
    const size_t start = 4 * KIB, bytes = 2 * start;
    unsigned char *expected = random_bytes(bytes, 5);
    cl_kernel kernel = new_kernel("shift");
    cl_mem whole = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, expected, &error));
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                         &(cl_buffer_region){start, start}, &error));
    cl_mem images[2];
    for (cl_uint i = 0; i < 2; i++) {
        cl_image_desc description = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 2, .buffer = i ? part : whole};
        images[i] = MADE(clCreateImage(context, 0, &rgba8, &description, NULL, &error));
        OK(set_memory(kernel, i, images[i]));
    }
    OK(clReleaseMemObject(part));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    memcpy(expected + start + TEXEL, expected, TEXEL);
    expect_contents(queue, whole, expected, bytes);

    /* Some drivers cannot have two overlapping images here. That must not cost the queue. */
    cl_image_desc wide = {CL_MEM_OBJECT_IMAGE1D_BUFFER, bytes / TEXEL, .buffer = whole};
    cl_mem covering = MADE(clCreateImage(context, 0, &rgba8, &wide, NULL, &error));
    OK(set_memory(kernel, 0, covering));
    cl_int status = clEnqueueTask(queue, kernel, NO_EVENTS);
    assert_true(status == CL_SUCCESS || status == CL_OUT_OF_RESOURCES);
    expect_contents(queue, whole, expected, bytes);
    OK(clReleaseMemObject(covering));
    OK(clReleaseMemObject(whole));
    OK(clReleaseMemObject(images[0]));
    OK(clReleaseMemObject(images[1]));
    OK(clReleaseKernel(kernel));
    free(expected);
}
