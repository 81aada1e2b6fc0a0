/* A program in the middle of its work while the daemon is upgraded. */
#include <stdio.h>

#include "tests/icd/image_support.h"

/* The caller upgrades the daemon at "upgrade". */
TEST(upgrade, waiting_commands_a_mapping_and_an_image_go_on)
{
    cl_mem counter = new_counter(context), lent = new_buffer(2 * MIB);
    OK(advance(queue, program, counter, 1, 1, NO_EVENTS));
    unsigned char *expected = random_bytes(2 * MIB, 1);
    unsigned char *mapping =
        MADE(clEnqueueMapBuffer(queue, lent, CL_TRUE, CL_MAP_WRITE, 0, 2 * MIB, NO_EVENTS, &error));
    memcpy(mapping, expected, MIB);

    cl_bool has_images;
    OK(clGetDeviceInfo(device, CL_DEVICE_IMAGE_SUPPORT, sizeof has_images, &has_images, NULL));
    Model model = {0};
    if (has_images) {
        model = model_new(CL_MEM_OBJECT_IMAGE2D, CL_MEM_COPY_HOST_PTR, 7);
        model_check(&model);
    }

    cl_command_queue gated = new_queue(0);
    cl_event gate = MADE(clCreateUserEvent(context, &error)), read;
    cl_uint value = 0;
    OK(advance(gated, program, counter, 2, 1, 1, &gate, NULL));
    OK(clEnqueueReadBuffer(gated, counter, CL_FALSE, 0, sizeof value, &value, 0, NULL, &read));
    OK(clFlush(gated));
    puts("upgrade");
    assert_int_equal(getchar(), '\n');

    assert_true(status_of(read) > CL_RUNNING);
    OK(advance(queue, program, counter, 3, 1, NO_EVENTS));
    OK(clFinish(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &read));
    assert_int_equal(value, advanced(advanced(advanced(0, 1, 1), 3, 1), 2, 1));

    memcpy(mapping + MIB, expected + MIB, MIB);
    OK(clEnqueueUnmapMemObject(queue, lent, mapping, NO_EVENTS));
    expect_contents(queue, lent, expected, 2 * MIB);
    if (has_images) {
        model_check(&model);
        model_free(&model);
    }
    free(expected);
    OK(clReleaseEvent(read));
    OK(clReleaseEvent(gate));
    OK(clReleaseCommandQueue(gated));
    OK(clReleaseMemObject(lent));
    OK(clReleaseMemObject(counter));
}
