/* Kernels, their arguments, their launches and what they print. */
#include <stdio.h>

#include "tests/icd/support.h"

typedef struct {
    cl_char small;
    cl_long large;
} Pair;

/* Sets all arguments of `gather`, to values that add up to 7,654,000. */
static void set_arguments(cl_kernel kernel, cl_mem out, cl_mem table)
{
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &table));
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(kernel, 3, 2 * sizeof(cl_long), NULL));
    OK(clSetKernelArg(kernel, 4, 1, &(cl_char){-3}));
    OK(clSetKernelArg(kernel, 5, sizeof(cl_float3), &(cl_float3){{1, 2, 650000}}));
    OK(clSetKernelArg(kernel, 6, sizeof(Pair), &(Pair){3, 7000000}));
}

static cl_mem new_table(void)
{
    return MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, (cl_int[]){0, 4000}, &error));
}

TEST(usual, every_kind_of_argument_arrives_as_it_was_at_the_enqueue)
{
    const cl_long expected[] = {7654325, 7654324, 7654335, 7654334};
    const size_t offset[] = {4, 2, 3}, global[] = {2, 2, 1};
    cl_mem out = new_buffer(sizeof expected), table = new_table();
    cl_kernel original = MADE(clCreateKernel(program, "gather", &error));
    cl_event gate = MADE(clCreateUserEvent(context, &error));
    set_arguments(original, out, table);
    cl_kernel kernel = MADE(clCloneKernel(original, &error));
    OK(clReleaseKernel(original));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, NULL, 1, &gate, NULL));
    OK(clSetKernelArg(kernel, 4, 1, &(cl_char){100}));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(table));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    expect_contents(queue, out, expected, sizeof expected);
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(out));
}

TEST(usual, a_kernel_describes_itself)
{
    cl_kernel kernels[2];
    cl_uint count;
    size_t sizes[3];
    cl_ulong before;
    FAILS(clCreateKernelsInProgram(program, 1, kernels, NULL), CL_INVALID_VALUE);
    OK(clCreateKernelsInProgram(program, 2, kernels, &count));
    assert_int_equal(count, 2);
    OK(clReleaseKernel(kernels[0]));
    OK(clReleaseKernel(kernels[1]));
    REFUSED(clCreateKernel(program, "absent", &error), CL_INVALID_KERNEL_NAME);
    REFUSED(clCreateKernel(program, NULL, &error), CL_INVALID_VALUE);

    cl_kernel kernel = MADE(clCreateKernel(program, "gather", &error));
    ANSWERS_TEXT("gather", clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    ANSWERS(cl_uint, 7, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    ANSWERS(cl_context, context, clGetKernelInfo, kernel, CL_KERNEL_CONTEXT);
    ANSWERS(cl_program, program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    OK(clRetainKernel(kernel));
    ANSWERS(cl_uint, 2, clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT);
    OK(clReleaseKernel(kernel));

    ANSWERS_TEXT("table", clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_NAME);
    ANSWERS_TEXT("int*", clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_TYPE_NAME);
    ANSWERS(cl_uint, CL_KERNEL_ARG_ADDRESS_CONSTANT, clGetKernelArgInfo, kernel, 1,
            CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    ANSWERS(cl_uint, CL_KERNEL_ARG_ACCESS_NONE, clGetKernelArgInfo, kernel, 1,
            CL_KERNEL_ARG_ACCESS_QUALIFIER);
    ANSWERS(cl_bitfield, CL_KERNEL_ARG_TYPE_RESTRICT, clGetKernelArgInfo, kernel, 0,
            CL_KERNEL_ARG_TYPE_QUALIFIER);
    ANSWERS(cl_bitfield, CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE, clGetKernelArgInfo,
            kernel, 2, CL_KERNEL_ARG_TYPE_QUALIFIER);
    FAILS(clGetKernelArgInfo(kernel, 7, CL_KERNEL_ARG_NAME, 0, NULL, NULL), CL_INVALID_ARG_INDEX);

    OK(clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof sizes,
                                sizes, NULL));
    assert_memory_equal(sizes, ((size_t[]){2, 1, 1}), sizeof sizes);
    OK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof sizes, sizes,
                                NULL));
    assert_true(sizes[0] >= 2);
    OK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof before, &before,
                                NULL));
    OK(clSetKernelArg(kernel, 3, 96, NULL));
    ANSWERS(cl_ulong, before + 96, clGetKernelWorkGroupInfo, kernel, device,
            CL_KERNEL_LOCAL_MEM_SIZE);
    FAILS(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_GLOBAL_WORK_SIZE, 0, NULL, NULL),
          CL_INVALID_VALUE);
    FAILS(clGetKernelWorkGroupInfo(kernel, (cl_device_id)queue, CL_KERNEL_WORK_GROUP_SIZE, 0, NULL,
                                   NULL),
          CL_INVALID_DEVICE);
    OK(clReleaseKernel(kernel));
}

TEST(usual, bad_arguments_are_refused_when_they_are_set)
{
    cl_long value[2] = {0};
    cl_kernel kernel = MADE(clCreateKernel(program, "gather", &error));
    FAILS(clSetKernelArg(kernel, 7, 1, value), CL_INVALID_ARG_INDEX);
    FAILS(clSetKernelArg(kernel, 0, 4, value), CL_INVALID_ARG_SIZE);
    FAILS(clSetKernelArg(kernel, 0, sizeof(cl_mem), &queue), CL_INVALID_MEM_OBJECT);
    FAILS(clSetKernelArg(kernel, 3, 8, value), CL_INVALID_ARG_VALUE);
    FAILS(clSetKernelArg(kernel, 3, 0, NULL), CL_INVALID_ARG_SIZE);
    FAILS(clSetKernelArg(kernel, 4, 4, value), CL_INVALID_ARG_SIZE);
    FAILS(clSetKernelArg(kernel, 4, 1, NULL), CL_INVALID_ARG_VALUE);
    FAILS(clSetKernelArg(kernel, 5, 12, value), CL_INVALID_ARG_SIZE);
    FAILS(clSetKernelArg(kernel, 6, 9, value), CL_INVALID_ARG_SIZE);
    FAILS(clSetKernelArg((cl_kernel)program, 0, 0, NULL), CL_INVALID_KERNEL);
    OK(clReleaseKernel(kernel));
}

static cl_int launch(cl_kernel kernel, size_t offset, size_t global, size_t local)
{
    return clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &global, &local, NO_EVENTS);
}

TEST(usual, bad_launches_are_refused_by_the_enqueue_and_cost_nothing)
{
    const size_t two[] = {2, 2, 2, 2};
    size_t most[3];
    cl_mem counter = new_counter(context), table = new_table();
    cl_kernel kernel = MADE(clCreateKernel(program, "gather", &error));
    FAILS(launch(kernel, 0, 2, 2), CL_INVALID_KERNEL_ARGS);
    set_arguments(kernel, counter, table);
    FAILS(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, two, NULL, NO_EVENTS),
          CL_INVALID_WORK_DIMENSION);
    FAILS(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, two, NULL, NO_EVENTS),
          CL_INVALID_WORK_DIMENSION);
    FAILS(launch(kernel, 0, 4, 4), CL_INVALID_WORK_GROUP_SIZE);
    FAILS(launch(kernel, 0, 3, 2), CL_INVALID_WORK_GROUP_SIZE);
    FAILS(launch(kernel, SIZE_MAX, 2, 2), CL_INVALID_GLOBAL_OFFSET);
    FAILS(clEnqueueTask(queue, kernel, NO_EVENTS), CL_INVALID_WORK_GROUP_SIZE);
    FAILS(launch(kernel, 0, (size_t)1 << 40, 2), CL_OUT_OF_RESOURCES);
    OK(launch(kernel, 0, 0, 2));
    OK(clSetKernelArg(kernel, 3, SIZE_MAX, NULL));
    FAILS(launch(kernel, 0, 2, 2), CL_OUT_OF_RESOURCES);
    OK(clReleaseMemObject(table));
    FAILS(launch(kernel, 0, 2, 2), CL_INVALID_KERNEL_ARGS);
    OK(clReleaseKernel(kernel));

    kernel = MADE(clCreateKernel(program, "advance", &error));
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &counter));
    OK(clSetKernelArg(kernel, 1, 4, &(cl_uint){1}));
    OK(clSetKernelArg(kernel, 2, 4, &(cl_uint){1}));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof most, most, NULL));
    FAILS(launch(kernel, 0, most[0] + 1, most[0] + 1), CL_INVALID_WORK_ITEM_SIZE);
    FAILS(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, most, most, NO_EVENTS),
          CL_INVALID_WORK_GROUP_SIZE);
    FAILS(launch(kernel, 0, 16, 0), CL_INVALID_WORK_GROUP_SIZE);
    OK(launch(kernel, 0, COUNTER_ITEMS, COUNTER_ITEMS));
    assert_int_equal(read_counter(queue, counter), 1);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(counter));
}

/* The caller checks that each of the kernel's lines comes just before the host's. */
TEST(printing, a_kernels_text_is_out_when_its_command_is_complete)
{
    cl_program own = build(context, "kernel void say(int n) { printf(\"kernel %d\\n\", n); }");
    cl_kernel kernel = MADE(clCreateKernel(own, "say", &error));
    cl_command_queue other = new_queue(0);
    cl_mem counter = new_counter(context);
    for (cl_int n = 0; n < 5; n++) {
        cl_event event;
        OK(clSetKernelArg(kernel, 0, sizeof n, &n));
        OK(clEnqueueTask(n < 4 ? queue : other, kernel, 0, NULL, &event));
        if (n == 0)
            OK(clFinish(queue));
        else if (n == 1)
            OK(clWaitForEvents(1, &event));
        else if (n == 2)
            read_counter(queue, counter);
        else if (n == 3)
            OK(clEnqueueBarrierWithWaitList(other, 1, &event, NULL) || clFinish(other));
        else
            OK(clReleaseCommandQueue(other));
        printf("host %d\n", n);
        OK(clReleaseEvent(event));
    }
    OK(clReleaseMemObject(counter));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(own));
}
