/* Images of every type: their descriptions, transfers, maps, copies and fills. */
#include "tests/icd/image_support.h"

static const cl_mem_object_type types[] = {
    CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,  CL_MEM_OBJECT_IMAGE3D};
static const size_t corner[3] = {0}, one[3] = {1, 1, 1};

static size_t limit(cl_device_info name)
{
    size_t value;
    OK(clGetDeviceInfo(device, name, sizeof value, &value, NULL));
    return value;
}

static cl_mem try_image(cl_mem_flags flags, cl_image_desc description, void *host)
{
    return clCreateImage(context, flags, &rgba8, &description, host, &error);
}

static cl_mem try_format(cl_channel_order order, cl_channel_type type)
{
    return clCreateImage2D(context, 0, &(cl_image_format){order, type}, 2, 2, 0, NULL, &error);
}

TEST(usual, image_formats_are_listed_and_can_be_created)
{
    cl_image_format formats[512];
    cl_uint count, again;
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D,
                                  COUNT_OF(formats), formats, &count));
    assert_in_range(count, 11, COUNT_OF(formats));
    for (cl_uint i = 0; i < count; i++) {
        cl_image_format found;
        cl_mem image =
            MADE(clCreateImage2D(context, CL_MEM_READ_ONLY, &formats[i], 2, 2, 0, NULL, &error));
        OK(clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof found, &found, NULL));
        assert_memory_equal(&found, &formats[i], sizeof found);
        OK(clReleaseMemObject(image));
    }
    formats[1].image_channel_order = 0;
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                                  CL_MEM_OBJECT_IMAGE2D, 1, formats, &again));
    assert_true(again == count && formats[1].image_channel_order == 0);
    OK(clGetSupportedImageFormats(context, CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE2D, 0,
                                  NULL, &again));
    assert_int_equal(again, 0);

    FAILS(clGetSupportedImageFormats((cl_context)queue, 0, types[0], 0, NULL, &count),
          CL_INVALID_CONTEXT);
    FAILS(clGetSupportedImageFormats(context, 1 << 30, types[0], 0, NULL, &count),
          CL_INVALID_VALUE);
    FAILS(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_BUFFER, 0, NULL, &count),
          CL_INVALID_VALUE);
    FAILS(clGetSupportedImageFormats(context, 0, types[0], 0, formats, NULL), CL_INVALID_VALUE);
}

TEST(usual, images_that_are_bad_are_refused)
{
    char host[256];
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_READ_ONLY, 15, NULL, &error));
    const cl_image_desc plane = {CL_MEM_OBJECT_IMAGE2D, 2, .image_height = 2};
    const cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 3, .buffer = buffer};
    const cl_image_desc malformed[] = {
        {CL_MEM_OBJECT_BUFFER, 2, .image_height = 2},
        {CL_MEM_OBJECT_IMAGE2D, 2, .image_height = 0},
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .image_height = 2},
        {CL_MEM_OBJECT_IMAGE1D, 2, .num_mip_levels = 2},
        {CL_MEM_OBJECT_IMAGE1D, 2, .image_row_pitch = 8},
        {CL_MEM_OBJECT_IMAGE1D, 2, .buffer = buffer},
        {CL_MEM_OBJECT_IMAGE1D_BUFFER, 2, .buffer = NULL},
        {CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = buffer},
    };
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        REFUSED(try_image(0, malformed[i], NULL), CL_INVALID_IMAGE_DESCRIPTOR);
    const size_t pitches[][2] = {{4, 0}, {9, 0}, {8, 8}, {8, 20}, {SIZE_MAX - 3, 0}};
    for (size_t i = 0; i < COUNT_OF(pitches); i++) {
        cl_image_desc box = {CL_MEM_OBJECT_IMAGE3D,
                             2,
                             2,
                             2,
                             .image_row_pitch = pitches[i][0],
                             .image_slice_pitch = pitches[i][1]};
        REFUSED(try_image(CL_MEM_COPY_HOST_PTR, box, host), CL_INVALID_IMAGE_DESCRIPTOR);
    }
    const cl_image_desc oversized[] = {
        {CL_MEM_OBJECT_IMAGE1D, .image_width = limit(CL_DEVICE_IMAGE2D_MAX_WIDTH) + 1},
        {CL_MEM_OBJECT_IMAGE2D, 1, .image_height = limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT) + 1},
        {CL_MEM_OBJECT_IMAGE3D, SIZE_MAX, SIZE_MAX, .image_depth = SIZE_MAX},
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, 1,
         .image_array_size = limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE) + 1},
    };
    for (size_t i = 0; i < COUNT_OF(oversized); i++)
        REFUSED(try_image(0, oversized[i], NULL), CL_INVALID_IMAGE_SIZE);

    REFUSED(clCreateImage((cl_context)queue, 0, &rgba8, &plane, NULL, &error), CL_INVALID_CONTEXT);
    REFUSED(clCreateImage(context, 0, NULL, &plane, NULL, &error),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REFUSED(clCreateImage(context, 0, &rgba8, NULL, NULL, &error), CL_INVALID_IMAGE_DESCRIPTOR);
    REFUSED(clCreateImageWithProperties(context, (cl_mem_properties[]){1, 1, 0}, 0, &rgba8, &plane,
                                        NULL, &error),
            CL_INVALID_PROPERTY);
    REFUSED(try_format(1, CL_FLOAT), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REFUSED(try_format(CL_RGBA, CL_UNORM_SHORT_565), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REFUSED(try_format(CL_sRGBA, CL_FLOAT), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REFUSED(try_format(CL_DEPTH, CL_FLOAT), CL_IMAGE_FORMAT_NOT_SUPPORTED);
    REFUSED(try_image(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, plane, NULL), CL_INVALID_VALUE);
    REFUSED(try_image(CL_MEM_USE_HOST_PTR, plane, NULL), CL_INVALID_HOST_PTR);
    REFUSED(try_image(0, plane, host), CL_INVALID_HOST_PTR);
    REFUSED(try_image(CL_MEM_READ_WRITE, line, NULL), CL_INVALID_VALUE);
    REFUSED(try_image(CL_MEM_COPY_HOST_PTR, line, host), CL_INVALID_VALUE);
    REFUSED(try_image(0, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 1, 1, .buffer = buffer}, NULL),
            CL_INVALID_OPERATION);
    REFUSED(clCreateImage2D(context, 0, &rgba8, 0, 2, 0, NULL, &error), CL_INVALID_IMAGE_SIZE);
    REFUSED(clCreateImage3D(context, 0, &rgba8, 2, 2, 1, 0, 0, NULL, &error),
            CL_INVALID_IMAGE_SIZE);
    OK(clReleaseMemObject(buffer));
}

TEST(usual, images_describe_themselves)
{
    /* For each type: the height, the depth, the layers, and the slice pitch in rows. */
    const size_t expected[][4] = {{0}, {0}, {0, 0, 5, 2}, {5, 0, 0, 0}, {5, 0, 3, 6}, {5, 3, 0, 6}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Model model = model_new(types[i], CL_MEM_USE_HOST_PTR, 11);
        cl_mem image = model.image;
        ANSWERS(cl_uint, types[i], clGetMemObjectInfo, image, CL_MEM_TYPE);
        ANSWERS(cl_mem_flags, CL_MEM_USE_HOST_PTR, clGetMemObjectInfo, image, CL_MEM_FLAGS);
        ANSWERS(void *, model.host, clGetMemObjectInfo, image, CL_MEM_HOST_PTR);
        ANSWERS(cl_mem, model.buffer, clGetMemObjectInfo, image, CL_MEM_ASSOCIATED_MEMOBJECT);
        ANSWERS(cl_mem, model.buffer, clGetImageInfo, image, CL_IMAGE_BUFFER);
        ANSWERS(size_t, TEXEL, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
        ANSWERS(size_t, 11, clGetImageInfo, image, CL_IMAGE_WIDTH);
        ANSWERS(size_t, expected[i][0], clGetImageInfo, image, CL_IMAGE_HEIGHT);
        ANSWERS(size_t, expected[i][1], clGetImageInfo, image, CL_IMAGE_DEPTH);
        ANSWERS(size_t, expected[i][2], clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE);
        ANSWERS(size_t, model.row_pitch, clGetImageInfo, image, CL_IMAGE_ROW_PITCH);
        ANSWERS(size_t, expected[i][3] * model.row_pitch, clGetImageInfo, image,
                CL_IMAGE_SLICE_PITCH);
        ANSWERS(cl_uint, 0, clGetImageInfo, image, CL_IMAGE_NUM_MIP_LEVELS);
        ANSWERS(cl_uint, 0, clGetImageInfo, image, CL_IMAGE_NUM_SAMPLES);
        FAILS(clGetImageInfo(image, CL_MEM_SIZE, 0, NULL, NULL), CL_INVALID_VALUE);
        model_free(&model);
    }
    cl_mem box = MADE(clCreateImage3D(context, 0, &rgba8, 2, 3, 4, 0, 0, NULL, &error));
    ANSWERS(size_t, 24 * TEXEL, clGetMemObjectInfo, box, CL_MEM_SIZE);
    ANSWERS(size_t, 6 * TEXEL, clGetImageInfo, box, CL_IMAGE_SLICE_PITCH);
    OK(clReleaseMemObject(box));
}

/* All of an image but its first texel along each axis that it has. */
static void inner_box(const Model *model, size_t origin[3], size_t region[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        origin[axis] = model->extent[axis] > 1;
        region[axis] = model->extent[axis] - origin[axis];
    }
}

static void check_transfers(cl_mem_object_type type, size_t width)
{
    size_t origin[3], region[3];
    Model model = model_new(type, CL_MEM_COPY_HOST_PTR, width);
    inner_box(&model, origin, region);
    size_t first = model_offset(&model, origin);
    unsigned char *written = random_bytes(model.bytes, 2), *read = random_bytes(model.bytes, 3);
    unsigned char *expected = random_bytes(model.bytes, 3);
    OK(clEnqueueWriteImage(queue, model.image, CL_FALSE, origin, region, model.row_pitch,
                           model.slice_pitch, written, NO_EVENTS));
    model_copy(&model, model.expected + first, &model, written, region);
    OK(clEnqueueReadImage(queue, model.image, CL_TRUE, origin, region, model.row_pitch,
                          model.slice_pitch, read, NO_EVENTS));
    model_copy(&model, expected, &model, written, region);
    assert_true(memcmp(read, expected, model.bytes) == 0);
    model_check(&model);
    model_free(&model);
    free(written);
    free(read);
    free(expected);
}

TEST(usual, images_are_read_and_written_at_pitches)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        check_transfers(types[i], 11);
        check_transfers(types[i], 2000);
    }
}

TEST(usual, images_too_large_for_one_message_arrive_whole)
{
    const size_t region[3] = {1100, 1000, 1}, bytes = TEXEL * region[0] * region[1];
    unsigned char *texels = random_bytes(bytes, 4), *read = malloc(bytes);
    cl_mem image = MADE(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &rgba8, region[0], region[1],
                                        0, texels, &error));
    OK(clEnqueueReadImage(queue, image, CL_FALSE, corner, region, 0, 0, read, NO_EVENTS));
    OK(clReleaseMemObject(image));
    OK(clFinish(queue));
    assert_true(memcmp(read, texels, bytes) == 0);
    free(texels);
    free(read);
}

static void check_map(cl_mem_object_type type, cl_mem_flags flags)
{
    static const cl_uint color[4] = {1, 2, 3, 4};
    size_t origin[3], region[3], row_pitch, slice_pitch = 1;
    Model model = model_new(type, flags, 11);
    inner_box(&model, origin, region);
    unsigned char *expected = model.expected + model_offset(&model, origin);
    OK(clEnqueueFillImage(queue, model.image, color, origin, one, NO_EVENTS));
    memcpy(expected, (unsigned char[]){1, 2, 3, 4}, TEXEL);

    unsigned char *mapped =
        MADE(clEnqueueMapImage(queue, model.image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                               region, &row_pitch, &slice_pitch, NO_EVENTS, &error));
    assert_true(row_pitch == model.row_pitch && slice_pitch == model.slice_pitch);
    assert_int_equal(mapped == model.host + model_offset(&model, origin),
                     flags == CL_MEM_USE_HOST_PTR);
    ANSWERS(cl_uint, 1, clGetMemObjectInfo, model.image, CL_MEM_MAP_COUNT);
    assert_memory_equal(mapped, expected, region[0] * TEXEL);
    size_t last = model_offset(&model, (size_t[]){region[0] - 1, region[1] - 1, region[2] - 1});
    assert_memory_equal(mapped + last, expected + last, TEXEL);
    mapped[last] = ++expected[last];
    OK(clEnqueueUnmapMemObject(queue, model.image, mapped, NO_EVENTS));
    model_check(&model);
    model_free(&model);
}

TEST(usual, images_are_mapped)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        check_map(types[i], CL_MEM_USE_HOST_PTR);
        check_map(types[i], CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
    }
}

static void expect_command(cl_event event, cl_command_type type)
{
    ANSWERS(cl_command_type, type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
    OK(clReleaseEvent(event));
}

static void check_copies(cl_mem_object_type source_type, cl_mem_object_type target_type)
{
    size_t origin[3], region[3];
    cl_event events[3];
    cl_mem buffer = new_buffer(KIB);
    Model source = model_new(source_type, CL_MEM_COPY_HOST_PTR, 11);
    Model target = model_new(target_type, CL_MEM_COPY_HOST_PTR, 7);
    inner_box(&source, origin, region);
    for (size_t axis = 0; axis < 3; axis++)
        region[axis] = region[axis] < target.extent[axis] ? region[axis] : target.extent[axis];

    OK(clEnqueueCopyImage(queue, source.image, target.image, origin, corner, region, 0, NULL,
                          &events[0]));
    model_copy(&target, target.expected, &source, source.expected + model_offset(&source, origin),
               region);
    model_check(&target);
    OK(clEnqueueCopyImageToBuffer(queue, target.image, buffer, corner, region, 3 * TEXEL, 0, NULL,
                                  &events[1]));
    OK(clEnqueueCopyBufferToImage(queue, buffer, source.image, 3 * TEXEL, corner, region, 0, NULL,
                                  &events[2]));
    model_copy(&source, source.expected, &target, target.expected, region);
    model_check(&source);
    expect_command(events[0], CL_COMMAND_COPY_IMAGE);
    expect_command(events[1], CL_COMMAND_COPY_IMAGE_TO_BUFFER);
    expect_command(events[2], CL_COMMAND_COPY_BUFFER_TO_IMAGE);
    model_free(&source);
    model_free(&target);
    OK(clReleaseMemObject(buffer));
}

TEST(usual, images_are_copied_between_all_types_and_through_buffers)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (size_t j = 0; j < COUNT_OF(types); j++)
            check_copies(types[i], types[j]);
}

TEST(usual, image_commands_that_are_bad_are_refused)
{
    char host[KIB];
    size_t pitch;
    const size_t two[3] = {2, 2, 1};
    Model model = model_new(CL_MEM_OBJECT_IMAGE2D, CL_MEM_COPY_HOST_PTR, 11);
    Model line = model_new(CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_COPY_HOST_PTR, 11);
    cl_mem image = model.image, buffer = line.buffer;
    cl_mem hidden =
        MADE(clCreateImage3D(context, CL_MEM_HOST_NO_ACCESS, &(cl_image_format){CL_RGBA, CL_FLOAT},
                             2, 2, 2, 0, 0, NULL, &error));
    const size_t boxes[][2][3] = {{{0}, {0, 1, 1}},
                                  {{10}, {2, 1, 1}},
                                  {{0, 0, 1}, {1, 1, 1}},
                                  {{0}, {1, 1, 2}},
                                  {{SIZE_MAX}, {2, 1, 1}}};
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        const size_t *origin = boxes[i][0], *region = boxes[i][1];
        FAILS(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS),
              CL_INVALID_VALUE);
        FAILS(clEnqueueFillImage(queue, image, host, origin, region, NO_EVENTS), CL_INVALID_VALUE);
        FAILS(clEnqueueCopyImage(queue, line.image, image, corner, origin, region, NO_EVENTS),
              CL_INVALID_VALUE);
        FAILS(clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, NO_EVENTS),
              CL_INVALID_VALUE);
        REFUSED(clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch, NULL,
                                  NO_EVENTS, &error),
                CL_INVALID_VALUE);
    }
    FAILS(clEnqueueWriteImage(queue, image, CL_TRUE, corner, two, 7, 0, host, NO_EVENTS),
          CL_INVALID_VALUE);
    FAILS(clEnqueueWriteImage(queue, image, CL_TRUE, corner, two, 0, 16, host, NO_EVENTS),
          CL_INVALID_VALUE);
    FAILS(clEnqueueWriteImage(queue, image, CL_TRUE, corner, two, 0, 0, NULL, NO_EVENTS),
          CL_INVALID_VALUE);
    FAILS(clEnqueueWriteImage(queue, buffer, CL_TRUE, corner, one, 0, 0, host, NO_EVENTS),
          CL_INVALID_MEM_OBJECT);
    FAILS(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 1, host, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    FAILS(clGetImageInfo(buffer, CL_IMAGE_WIDTH, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    FAILS(clEnqueueReadImage(queue, hidden, CL_TRUE, corner, one, 0, 0, host, NO_EVENTS),
          CL_INVALID_OPERATION);
    FAILS(clEnqueueFillImage(queue, image, NULL, corner, one, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueCopyImage(queue, hidden, image, corner, corner, one, NO_EVENTS),
          CL_IMAGE_FORMAT_MISMATCH);
    FAILS(clEnqueueCopyImage(queue, image, image, corner, (size_t[]){1, 1, 0}, two, NO_EVENTS),
          CL_MEM_COPY_OVERLAP);
    FAILS(clEnqueueCopyImageToBuffer(queue, image, buffer, corner, two, 8 * TEXEL, NO_EVENTS),
          CL_INVALID_VALUE);
    FAILS(clEnqueueCopyImageToBuffer(queue, line.image, buffer, corner, one, TEXEL, NO_EVENTS),
          CL_INVALID_MEM_OBJECT);
    REFUSED(clEnqueueMapImage(queue, hidden, CL_TRUE, CL_MAP_READ, corner, one, &pitch, NULL,
                              NO_EVENTS, &error),
            CL_INVALID_VALUE);
    REFUSED(clEnqueueMapImage(queue, hidden, CL_TRUE, CL_MAP_READ, corner, one, &pitch, &pitch,
                              NO_EVENTS, &error),
            CL_INVALID_OPERATION);

    /* These boxes share rows, but no texel. */
    OK(clEnqueueCopyImage(queue, image, image, corner, (size_t[]){2, 1, 0}, two, NO_EVENTS));
    model_copy(&model, model.expected + model_offset(&model, (size_t[]){2, 1, 0}), &model,
               model.expected, two);
    model_check(&model);
    model_free(&model);
    model_free(&line);
    OK(clReleaseMemObject(hidden));
}

TEST(two_devices, images_follow_the_commands_between_devices)
{
    static const cl_uint color[4] = {1, 2, 3, 4};
    cl_device_id devices[2];
    cl_context usual = context;
    cl_command_queue usual_queue = queue;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    context = MADE(clCreateContext(NULL, 2, devices, NULL, NULL, &error));
    queue = MADE(clCreateCommandQueue(context, devices[0], 0, &error));
    cl_command_queue other = MADE(clCreateCommandQueue(context, devices[1], 0, &error));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Model model = model_new(types[i], CL_MEM_USE_HOST_PTR, 11);
        OK(clEnqueueFillImage(other, model.image, color, corner, one, NO_EVENTS));
        OK(clFinish(other));
        memcpy(model.expected, (unsigned char[]){1, 2, 3, 4}, TEXEL);
        model_check(&model);
        FAILS(clEnqueueFillImage(usual_queue, model.image, color, corner, one, NO_EVENTS),
              CL_INVALID_CONTEXT);
        model_free(&model);
    }
    OK(clReleaseCommandQueue(other));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    context = usual;
    queue = usual_queue;
}
