/* Budgets, failures that the daemon reports late, and a lost worker. */
#include <stdio.h>

#include "tests/icd/support.h"

/* The daemon has --client-memory 16M. */
TEST(budget, the_budget_is_the_devices_size_and_all_of_it_can_be_used)
{
    const size_t half = 8 * MIB - 128 * KIB;
    ANSWERS(cl_ulong, 16 * MIB, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE);
    ANSWERS(cl_ulong, 16 * MIB, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    unsigned char *contents = random_bytes(half, 9);
    cl_mem buffers[2];
    /* The second takes the room of the staging memory that filled the first. */
    for (size_t i = 0; i < 2; i++)
        buffers[i] = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, half, contents, &error));
    REFUSED(clCreateBuffer(context, 0, MIB, NULL, &error), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    for (size_t i = 0; i < 2; i++) {
        expect_contents(queue, buffers[i], contents, half);
        OK(clReleaseMemObject(buffers[i]));
    }
    OK(clReleaseMemObject(new_buffer(2 * half)));
    free(contents);
}

static atomic_int reports;

static void CL_CALLBACK count_report(const char *text, const void *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    printf("report: %s\n", text);
    reports++;
}

/* The daemon has --device-memory 8M, so these two buffers fit only one at a time. */
TEST(small_device, a_late_failure_is_final_for_its_queue_and_for_what_depends_on_it)
{
    const size_t bytes = 6 * MIB;
    cl_context own = MADE(clCreateContext(NULL, 1, &device, count_report, NULL, &error));
    cl_command_queue queues[6];
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        queues[i] = MADE(clCreateCommandQueue(own, device, 0, &error));
    cl_mem from = MADE(clCreateBuffer(own, 0, bytes, NULL, &error));
    cl_mem to = MADE(clCreateBuffer(own, 0, bytes, NULL, &error)), counter = new_counter(own);
    cl_event event;
    char byte;
    OK(clEnqueueFillBuffer(queues[0], from, "x", 1, 0, bytes, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queues[0], from, to, 0, 0, bytes, 0, NULL, &event));
    OK(clEnqueueBarrierWithWaitList(queues[1], 1, &event, NULL));

    FAILS(clFinish(queues[1]), CL_OUT_OF_RESOURCES);
    FAILS(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_int_equal(status_of(event), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    FAILS(clFinish(queues[0]), CL_OUT_OF_RESOURCES);
    FAILS(clEnqueueReadBuffer(queues[0], to, CL_TRUE, 0, 1, &byte, NO_EVENTS),
          CL_MEM_OBJECT_ALLOCATION_FAILURE);
    FAILS(clEnqueueReadBuffer(queues[2], to, CL_TRUE, 0, 1, &byte, NO_EVENTS),
          CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert_int_equal(read_counter(queues[3], counter), 0);
    OK(clReleaseEvent(event));

    /* A write of this size goes through staging memory, and so by another kind of message. */
    static char staged[128 * KIB];
    OK(clEnqueueWriteBuffer(queues[4], to, CL_FALSE, 0, sizeof staged, staged, 0, NULL, &event));
    OK(clEnqueueBarrierWithWaitList(queues[5], 1, &event, NULL));
    FAILS(clFinish(queues[5]), CL_OUT_OF_RESOURCES);
    FAILS(clFinish(queues[4]), CL_OUT_OF_RESOURCES);
    await_count(&reports, 5);
    OK(clReleaseEvent(event));
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        OK(clReleaseCommandQueue(queues[i]));
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    OK(clReleaseMemObject(counter));
    OK(clReleaseMemObject(new_counter(own)));
    OK(clReleaseContext(own));
}

static void CL_CALLBACK count_failure(cl_event event, cl_int status, void *count)
{
    (void)event;
    *(atomic_int *)count += status < 0;
}

/* The caller stops the worker at "stop", and kills it at "kill". */
TEST(lost_worker, calls_fail_waits_end_and_a_new_context_works)
{
    static atomic_int failures;
    cl_mem counter = new_counter(context);
    cl_event gate = MADE(clCreateUserEvent(context, &error)), events[2];
    cl_uint value;
    assert_int_equal(read_counter(queue, counter), 0);
    puts("stop");
    assert_int_equal(getchar(), '\n');
    OK(clEnqueueReadBuffer(queue, counter, CL_FALSE, 0, sizeof value, &value, 0, NULL, &events[0]));
    OK(advance(queue, program, counter, 1, 1, 1, &gate, &events[1]));
    for (size_t i = 0; i < 2; i++)
        OK(clSetEventCallback(events[i], CL_COMPLETE, count_failure, &failures));
    puts("kill");

    FAILS(clFinish(queue), CL_OUT_OF_RESOURCES);
    FAILS(clWaitForEvents(2, events), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    await_count(&failures, 2);
    FAILS(advance(queue, program, counter, 1, 1, NO_EVENTS), CL_OUT_OF_RESOURCES);
    REFUSED(clCreateBuffer(context, 0, 8, NULL, &error), CL_OUT_OF_RESOURCES);
    REFUSED(clCreateCommandQueue(context, device, 0, &error), CL_OUT_OF_RESOURCES);
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(events[0]));
    OK(clReleaseEvent(events[1]));
    OK(clReleaseMemObject(counter));

    fixtures_release();
    fixtures_create();
    counter = new_counter(context);
    OK(advance(queue, program, counter, 5, 1, NO_EVENTS));
    assert_int_equal(read_counter(queue, counter), 5);
    OK(clReleaseMemObject(counter));
}

/* The driver understates its work-groups. The caller stops the worker from "stop" until "go". */
TEST(small_groups, a_group_size_is_tried_once_for_all_objects_of_a_kernel)
{
    cl_mem counter = new_counter(context);
    OK(advance(queue, program, counter, 1, 1, NO_EVENTS));
    puts("stop");
    assert_int_equal(getchar(), '\n');
    OK(advance(queue, program, counter, 1, 1, NO_EVENTS));
    puts("go");
    assert_int_equal(read_counter(queue, counter), advanced(0, 1, 2));
    OK(clReleaseMemObject(counter));
}

/* The daemon has --objects 6000. */
TEST(few_objects, events_that_are_never_released_use_up_nothing)
{
    enum {
        EVENTS = 13000,
        QUEUES = 300
    };
    static cl_event events[EVENTS];
    const cl_queue_properties kinds[] = {CL_QUEUE_PROFILING_ENABLE, 0};
    cl_ulong times[2];
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        cl_command_queue own = new_queue(kinds[kind]);
        for (size_t i = 0; i < EVENTS; i++) {
            OK(clEnqueueMarker(own, &events[i]));
            if (i % 100 == 99)
                OK(clWaitForEvents(1, &events[i - 50]));
        }
        OK(clFinish(own));
        for (size_t i = 0; kinds[kind] && i < 2; i++)
            OK(clGetEventProfilingInfo(events[i * (EVENTS - 1)], CL_PROFILING_COMMAND_END,
                                       sizeof(cl_ulong), &times[i], NULL));
        for (size_t i = 0; i < EVENTS; i++)
            OK(clReleaseEvent(events[i]));
        OK(clReleaseCommandQueue(own));
    }
    assert_true(0 < times[0] && times[0] < times[1]);

    cl_command_queue released = NULL;
    for (size_t i = 0; i < QUEUES; i++) {
        released = new_queue(0);
        OK(clEnqueueMarker(released, &events[i]));
        OK(clReleaseCommandQueue(released));
    }
    ANSWERS(cl_command_queue, released, clGetEventInfo, events[QUEUES - 1], CL_EVENT_COMMAND_QUEUE);
    OK(clWaitForEvents(QUEUES, events));
    OK(clRetainCommandQueue(released));
    cl_mem counter = new_counter(context);
    OK(advance(released, program, counter, 4, 1, NO_EVENTS));
    assert_int_equal(read_counter(released, counter), 4);
    OK(clReleaseMemObject(counter));
    OK(clReleaseCommandQueue(released));
    for (size_t i = 0; i < QUEUES; i++)
        OK(clReleaseEvent(events[i]));
}
