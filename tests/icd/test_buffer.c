/* Buffers and sub-buffers: flags, copies, fills, rectangles and maps. */
#include "tests/icd/support.h"

static size_t alignment(void)
{
    cl_uint bits;
    OK(clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    return bits / 8;
}

static cl_mem try_part(cl_mem whole, cl_mem_flags flags, size_t origin, size_t size)
{
    return clCreateSubBuffer(whole, flags, CL_BUFFER_CREATE_TYPE_REGION,
                             &(cl_buffer_region){origin, size}, &error);
}

static unsigned char *try_map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size)
{
    return clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS, &error);
}

TEST(usual, bad_buffers_are_refused)
{
    char host[8];
    cl_ulong most;
    const cl_mem_flags contradictions[] = {CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                                           CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
                                           CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                                           CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1 << 30};
    for (size_t i = 0; i < COUNT_OF(contradictions); i++)
        REFUSED(clCreateBuffer(context, contradictions[i], 8, host, &error), CL_INVALID_VALUE);
    REFUSED(clCreateBuffer(context, 0, 8, host, &error), CL_INVALID_HOST_PTR);
    REFUSED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, NULL, &error), CL_INVALID_HOST_PTR);
    REFUSED(clCreateBuffer(context, 0, 0, NULL, &error), CL_INVALID_BUFFER_SIZE);
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, NULL));
    REFUSED(clCreateBuffer(context, 0, most + 1, NULL, &error), CL_INVALID_BUFFER_SIZE);
    REFUSED(
        clCreateBufferWithProperties(context, (cl_mem_properties[]){1, 1, 0}, 0, 8, NULL, &error),
        CL_INVALID_PROPERTY);
}

TEST(usual, a_sub_buffer_inherits_flags_and_shares_contents)
{
    size_t origin = alignment(), bytes = 3 * origin;
    unsigned char *host = random_bytes(bytes, 1), *expected = random_bytes(bytes, 1);
    cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR;
    cl_mem whole = MADE(clCreateBufferWithProperties(context, (cl_mem_properties[]){0}, flags,
                                                     bytes, host, &error));
    cl_mem part = MADE(try_part(whole, CL_MEM_HOST_WRITE_ONLY, origin, 8));
    ANSWERS(cl_mem_properties, 0, clGetMemObjectInfo, whole, CL_MEM_PROPERTIES);
    ANSWERS(cl_uint, CL_MEM_OBJECT_BUFFER, clGetMemObjectInfo, part, CL_MEM_TYPE);
    ANSWERS(cl_mem_flags, flags | CL_MEM_HOST_WRITE_ONLY, clGetMemObjectInfo, part, CL_MEM_FLAGS);
    ANSWERS(void *, host + origin, clGetMemObjectInfo, part, CL_MEM_HOST_PTR);
    ANSWERS(cl_mem, whole, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT);
    ANSWERS(size_t, origin, clGetMemObjectInfo, part, CL_MEM_OFFSET);
    ANSWERS(cl_context, context, clGetMemObjectInfo, part, CL_MEM_CONTEXT);
    OK(clRetainMemObject(part));
    ANSWERS(cl_uint, 2, clGetMemObjectInfo, part, CL_MEM_REFERENCE_COUNT);
    OK(clReleaseMemObject(part));

    OK(clEnqueueWriteBuffer(queue, part, CL_FALSE, 2, 4, "four", NO_EVENTS));
    memcpy(expected + origin + 2, (char[]){'f', 'o', 'u', 'r'}, 4);
    expect_contents(queue, whole, expected, bytes);
    FAILS(clEnqueueReadBuffer(queue, part, CL_TRUE, 0, 8, expected, NO_EVENTS),
          CL_INVALID_OPERATION);
    REFUSED(try_map(part, CL_MAP_READ, 0, 8), CL_INVALID_OPERATION);

    REFUSED(try_part(whole, CL_MEM_READ_WRITE, 0, 8), CL_INVALID_VALUE);
    REFUSED(try_part(whole, CL_MEM_USE_HOST_PTR, 0, 8), CL_INVALID_VALUE);
    REFUSED(try_part(whole, 0, origin, bytes), CL_INVALID_VALUE);
    REFUSED(try_part(whole, 0, origin, SIZE_MAX), CL_INVALID_VALUE);
    REFUSED(try_part(whole, 0, 0, 0), CL_INVALID_BUFFER_SIZE);
    REFUSED(try_part(whole, 0, 4, 8), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    REFUSED(try_part(part, 0, 0, 4), CL_INVALID_MEM_OBJECT);
    FAILS(clEnqueueCopyBuffer(queue, whole, part, origin + 2, 0, 4, NO_EVENTS),
          CL_MEM_COPY_OVERLAP);
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(whole));
    free(host);
    free(expected);
}

TEST(usual, fills_and_copies_touch_only_their_range)
{
    enum {
        BYTES = 4096
    };
    unsigned char *expected = random_bytes(BYTES, 2), *pattern = random_bytes(128, 3);
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, expected, &error));
    for (size_t size = 1; size <= 128; size *= 2) {
        OK(clEnqueueFillBuffer(queue, buffer, pattern, size, 5 * size, 3 * size, NO_EVENTS));
        for (size_t i = 5; i < 8; i++)
            memcpy(expected + i * size, pattern, size);
    }
    OK(clEnqueueFillBuffer(queue, buffer, pattern, 4, 8, 0, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, buffer, buffer, 3, 1003, 1000, NO_EVENTS));
    memcpy(expected + 1003, expected + 3, 1000);
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, NO_EVENTS));

    FAILS(clEnqueueFillBuffer(queue, buffer, pattern, 3, 0, 6, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueFillBuffer(queue, buffer, pattern, 256, 0, 256, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueFillBuffer(queue, buffer, pattern, 4, 2, 4, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueFillBuffer(queue, buffer, pattern, 4, BYTES, 4, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueCopyBuffer(queue, buffer, buffer, 3, 1002, 1000, NO_EVENTS),
          CL_MEM_COPY_OVERLAP);
    FAILS(clEnqueueCopyBuffer(queue, buffer, buffer, 0, SIZE_MAX, 2, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueCopyBuffer(queue, buffer, NULL, 0, 0, 2, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    FAILS(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, BYTES, pattern, NO_EVENTS),
          CL_INVALID_VALUE);
    FAILS(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 1, NULL, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueMigrateMemObjects(queue, 1, &buffer, 64, NO_EVENTS), CL_INVALID_VALUE);
    FAILS(clEnqueueMigrateMemObjects(queue, 0, &buffer, 0, NO_EVENTS), CL_INVALID_VALUE);
    expect_contents(queue, buffer, expected, BYTES);
    OK(clReleaseMemObject(buffer));
    free(expected);
    free(pattern);
}

TEST(usual, an_object_of_another_context_is_refused)
{
    char byte;
    cl_context other = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    cl_mem buffer = new_counter(other);
    cl_event event = MADE(clCreateUserEvent(other, &error));
    cl_kernel kernel = MADE(clCreateKernel(program, "advance", &error));
    FAILS(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, &byte, NO_EVENTS), CL_INVALID_CONTEXT);
    FAILS(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, NO_EVENTS), CL_INVALID_CONTEXT);
    FAILS(clEnqueueBarrierWithWaitList(queue, 1, &event, NULL), CL_INVALID_CONTEXT);
    FAILS(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), CL_INVALID_MEM_OBJECT);
    OK(clReleaseKernel(kernel));
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseContext(other));
}

typedef struct {
    size_t origin[3], pitch[2];
} Place;

static void copy_box(unsigned char *to, Place in, const unsigned char *from, Place out,
                     const size_t region[3])
{
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy(to + in.origin[0] + (in.origin[1] + y) * in.pitch[0] +
                       (in.origin[2] + z) * in.pitch[1],
                   from + out.origin[0] + (out.origin[1] + y) * out.pitch[0] +
                       (out.origin[2] + z) * out.pitch[1],
                   region[0]);
}

static void check_rectangle(const size_t region[3], cl_bool blocking)
{
    Place a = {{1, 1, 0}, {region[0] + 3, (region[0] + 3) * (region[1] + 1)}};
    Place b = {{2, 0, 0}, {region[0] + 2, (region[0] + 2) * region[1]}};
    size_t bytes = a.pitch[1] * region[2];
    unsigned char *source = random_bytes(bytes, 4), *landed = calloc(1, bytes);
    unsigned char *first = calloc(1, bytes), *second = calloc(1, bytes);
    cl_mem x = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, first, &error));
    cl_mem y = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, first, &error));
    OK(clEnqueueWriteBufferRect(queue, x, blocking, a.origin, b.origin, region, a.pitch[0],
                                a.pitch[1], b.pitch[0], 0, source, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, x, y, a.origin, b.origin, region, a.pitch[0], a.pitch[1],
                               b.pitch[0], b.pitch[1], NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, y, blocking, b.origin, a.origin, region, b.pitch[0], 0,
                               a.pitch[0], a.pitch[1], landed, NO_EVENTS));
    copy_box(first, a, source, b, region);
    copy_box(second, b, source, b, region);
    expect_contents(queue, x, first, bytes);
    expect_contents(queue, y, second, bytes);
    assert_true(memcmp(landed, first, bytes) == 0);
    OK(clReleaseMemObject(x));
    OK(clReleaseMemObject(y));
    free(source);
    free(landed);
    free(first);
    free(second);
}

TEST(usual, rectangles_of_every_shape_arrive_whole)
{
    /* The last three are cut by slices, by rows and within rows. */
    const size_t regions[][3] = {{5, 1, 1},      {5, 1, 3},       {7, 4, 3},          {300, 200, 2},
                                 {1000, 900, 5}, {3000, 1500, 2}, {4 * MIB + 9, 2, 1}};
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        check_rectangle(regions[i], i % 2);
}

TEST(usual, rectangles_overlap_only_if_their_bytes_do)
{
    const size_t zero[3] = {0}, region[] = {4, 4, 1};
    char host[64];
    cl_mem buffer = new_buffer(64);
#define COPY(x, y, ...)                                                                            \
    clEnqueueCopyBufferRect(queue, buffer, buffer, zero, (size_t[]){x, y, 0}, __VA_ARGS__,         \
                            NO_EVENTS)
    OK(COPY(4, 0, region, 8, 0, 8, 0));
    OK(COPY(0, 4, region, 8, 0, 8, 0));
    FAILS(COPY(3, 3, region, 8, 0, 8, 0), CL_MEM_COPY_OVERLAP);
    FAILS(COPY(5, 0, region, 8, 0, 8, 0), CL_MEM_COPY_OVERLAP);
    FAILS(COPY(0, 5, region, 8, 0, 8, 0), CL_INVALID_VALUE);
    FAILS(COPY(0, 8, region, 8, 0, 4, 0), CL_INVALID_VALUE);
    FAILS(COPY(0, 4, region, 3, 0, 3, 0), CL_INVALID_VALUE);
    FAILS(COPY(0, 4, region, 8, 33, 8, 33), CL_INVALID_VALUE);
    FAILS(COPY(0, SIZE_MAX / 8 + 1, region, 8, 0, 8, 0), CL_INVALID_VALUE);
    FAILS(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, zero, 0, 0, 0, 0, host,
                                  NO_EVENTS),
          CL_INVALID_VALUE);
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
}

static void check_maps(cl_mem_flags flags, size_t bytes)
{
    unsigned char *host = random_bytes(bytes, 5), *expected = random_bytes(bytes, 5);
    size_t origin = alignment(), length = bytes - origin - 5;
    cl_mem buffer = MADE(clCreateBuffer(context, flags, bytes, host, &error));
    cl_mem part = MADE(try_part(buffer, 0, origin, bytes - origin));
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, origin, 9, NO_EVENTS));
    memset(expected + origin, 'x', 9);

    unsigned char *mapped = MADE(try_map(part, CL_MAP_READ | CL_MAP_WRITE, 3, length));
    assert_true((mapped == host + origin + 3) == !!(flags & CL_MEM_USE_HOST_PTR));
    assert_true(memcmp(mapped, expected + origin + 3, length) == 0);
    ANSWERS(cl_uint, 1, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT);
    mapped[length - 1] = expected[origin + 2 + length] = 'y';
    FAILS(clEnqueueUnmapMemObject(queue, part, mapped + 1, NO_EVENTS), CL_INVALID_VALUE);
    OK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
    FAILS(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS), CL_INVALID_VALUE);
    ANSWERS(cl_uint, 0, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT);

    mapped = MADE(try_map(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 1, 2));
    mapped[0] = mapped[1] = expected[1] = expected[2] = 'z';
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    mapped =
        MADE(clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 0, bytes, NO_EVENTS, &error));
    OK(clFinish(queue));
    assert_true(memcmp(mapped, expected, bytes) == 0);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    expect_contents(queue, buffer, expected, bytes);

    REFUSED(try_map(buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 1), CL_INVALID_VALUE);
    REFUSED(try_map(buffer, CL_MAP_READ, 0, 0), CL_INVALID_VALUE);
    REFUSED(try_map(buffer, CL_MAP_READ, 1, bytes), CL_INVALID_VALUE);
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(buffer));
    free(host);
    free(expected);
}

TEST(usual, maps_show_and_change_the_contents)
{
    const cl_mem_flags placements[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                                       CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        check_maps(placements[i], 4 * KIB);
        check_maps(placements[i], 5 * MIB);
    }
}
