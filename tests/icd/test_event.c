/* Events: wait lists, user events, callbacks and profiling. */
#include <unistd.h>

#include "tests/icd/support.h"

static void release_all(const cl_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        OK(clReleaseEvent(events[i]));
}

TEST(usual, an_event_describes_its_command)
{
    cl_event events[4];
    cl_mem counter = new_counter(context);
    OK(advance(queue, program, counter, 1, SLOW, 0, NULL, &events[0]));
    OK(clEnqueueMarker(queue, &events[1]));
    OK(clEnqueueBarrier(queue));
    OK(clEnqueueWaitForEvents(queue, 2, events));
    OK(clEnqueueBarrierWithWaitList(queue, 1, events, &events[2]));
    events[3] = MADE(clCreateUserEvent(context, &error));
    const cl_command_type types[] = {CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_MARKER,
                                     CL_COMMAND_BARRIER, CL_COMMAND_USER};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        ANSWERS(cl_command_type, types[i], clGetEventInfo, events[i], CL_EVENT_COMMAND_TYPE);
        ANSWERS(cl_context, context, clGetEventInfo, events[i], CL_EVENT_CONTEXT);
        ANSWERS(cl_command_queue, i < 3 ? queue : NULL, clGetEventInfo, events[i],
                CL_EVENT_COMMAND_QUEUE);
    }
    OK(clRetainEvent(events[0]));
    ANSWERS(cl_uint, 2, clGetEventInfo, events[0], CL_EVENT_REFERENCE_COUNT);
    OK(clReleaseEvent(events[0]));

    /* Asking is enough for it to complete. */
    while (status_of(events[2]) > CL_COMPLETE)
        usleep(100);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_int_equal(status_of(events[i]), i < 3 ? CL_COMPLETE : CL_SUBMITTED);
    release_all(events, COUNT_OF(events));
    OK(clReleaseMemObject(counter));
}

TEST(usual, bad_wait_lists_and_statuses_are_refused)
{
    cl_event user = MADE(clCreateUserEvent(context, &error)), marker;
    cl_event wrong = (cl_event)queue;
    OK(clEnqueueMarker(queue, &marker));
    FAILS(clEnqueueMarker(queue, NULL), CL_INVALID_VALUE);
    FAILS(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
    FAILS(clEnqueueMarkerWithWaitList(queue, 0, &user, NULL), CL_INVALID_EVENT_WAIT_LIST);
    FAILS(clEnqueueMarkerWithWaitList(queue, 1, &wrong, NULL), CL_INVALID_EVENT_WAIT_LIST);
    FAILS(clEnqueueWaitForEvents(queue, 1, &wrong), CL_INVALID_EVENT);
    FAILS(clEnqueueWaitForEvents(queue, 0, NULL), CL_INVALID_VALUE);
    FAILS(clWaitForEvents(1, &wrong), CL_INVALID_EVENT);
    FAILS(clSetEventCallback(user, CL_COMPLETE, NULL, NULL), CL_INVALID_VALUE);
    FAILS(clSetUserEventStatus(marker, CL_COMPLETE), CL_INVALID_EVENT);
    FAILS(clSetUserEventStatus(user, CL_RUNNING), CL_INVALID_VALUE);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    FAILS(clSetUserEventStatus(user, CL_COMPLETE), CL_INVALID_OPERATION);
    OK(clWaitForEvents(2, (cl_event[]){user, marker}));
    FAILS(clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, 0, NULL, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    FAILS(clGetEventProfilingInfo(user, CL_PROFILING_COMMAND_END, 0, NULL, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    release_all((cl_event[]){user, marker}, 2);
}

TEST(usual, a_chain_of_events_orders_several_queues)
{
    enum {
        LINKS = 200
    };
    cl_command_queue queues[] = {new_queue(0), new_queue(CL_QUEUE_PROFILING_ENABLE),
                                 new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    cl_mem counter = new_counter(context);
    cl_event events[LINKS];
    cl_uint expected = 0;
    for (cl_uint i = 0; i < LINKS; i++) {
        cl_uint rounds = i % 50 ? 1 : SLOW;
        OK(advance(queues[i * i % 5 % 3], program, counter, i, rounds, i > 0,
                   i ? &events[i - 1] : NULL, &events[i]));
        expected = advanced(expected, i, rounds);
    }
    OK(clWaitForEvents(1, &events[LINKS - 1]));
    for (size_t i = 0; i < LINKS; i++)
        assert_int_equal(status_of(events[i]), CL_COMPLETE);
    assert_int_equal(read_counter(queue, counter), expected);
    release_all(events, LINKS);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        OK(clReleaseCommandQueue(queues[i]));
    OK(clReleaseMemObject(counter));
}

TEST(usual, a_user_event_holds_back_its_queue_and_no_other)
{
    cl_command_queue held = new_queue(0), follower = new_queue(0);
    cl_mem counter = new_counter(context);
    cl_event events[3] = {MADE(clCreateUserEvent(context, &error))};
    cl_uint sent[COUNTER_ITEMS] = {0}, landed = 0;
    OK(clEnqueueWriteBuffer(held, counter, CL_FALSE, 0, sizeof sent, sent, 1, events, NULL));
    OK(advance(held, program, counter, 1, 1, 0, NULL, &events[1]));
    OK(clEnqueueReadBuffer(follower, counter, CL_FALSE, 0, sizeof landed, &landed, 1, &events[1],
                           &events[2]));
    OK(clFlush(held));
    OK(advance(queue, program, counter, 9, 1, NO_EVENTS));
    assert_int_equal(read_counter(queue, counter), 9);
    assert_int_equal(status_of(events[1]), CL_QUEUED);

    /* The write takes its data only now, and the commands keep their objects alive. */
    sent[0] = 5;
    OK(clReleaseMemObject(counter));
    OK(clReleaseCommandQueue(held));
    OK(clSetUserEventStatus(events[0], CL_COMPLETE));
    OK(clWaitForEvents(1, &events[2]));
    assert_int_equal(landed, 16);
    release_all(events, COUNT_OF(events));
    OK(clReleaseCommandQueue(follower));
}

TEST(usual, an_out_of_order_queue_passes_user_events_but_not_barriers)
{
    cl_command_queue own = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem counter = new_counter(context);
    cl_event gates[2] = {MADE(clCreateUserEvent(context, &error)),
                         MADE(clCreateUserEvent(context, &error))};
    cl_event events[6];
    OK(advance(own, program, counter, 1, 1, 1, &gates[0], &events[0]));
    OK(advance(own, program, counter, 2, 1, 1, &events[0], &events[1]));
    OK(advance(own, program, counter, 3, 1, 1, &gates[1], &events[2]));
    OK(clEnqueueMarkerWithWaitList(own, 0, NULL, &events[3]));
    OK(advance(own, program, counter, 4, 1, 0, NULL, &events[4]));
    OK(clWaitForEvents(1, &events[4]));
    assert_int_equal(read_counter(own, counter), 4);
    OK(clEnqueueBarrier(own));
    OK(advance(own, program, counter, 5, 1, 0, NULL, &events[5]));

    OK(clSetUserEventStatus(gates[1], CL_COMPLETE));
    OK(clWaitForEvents(1, &events[2]));
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_int_equal(status_of(events[i]), i == 2 || i == 4 ? CL_COMPLETE : CL_QUEUED);
    OK(clSetUserEventStatus(gates[0], CL_COMPLETE));
    OK(clFinish(own));
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_int_equal(status_of(events[i]), CL_COMPLETE);
    assert_int_equal(read_counter(own, counter), (((4 * 3 + 3) * 3 + 1) * 3 + 2) * 3 + 5);
    release_all(gates, COUNT_OF(gates));
    release_all(events, COUNT_OF(events));
    OK(clReleaseMemObject(counter));
    OK(clReleaseCommandQueue(own));
}

TEST(usual, out_of_order_commands_run_exactly_when_their_user_events_are_set)
{
    enum {
        GATES = 8,
        EVENTS = 300
    };
    cl_command_queue queues[] = {new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                                 new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    cl_mem buffer = new_buffer(EVENTS);
    unsigned char *choices = random_bytes((size_t)3 * EVENTS, 11), landed[EVENTS];
    cl_event events[EVENTS];
    unsigned needs[EVENTS]; /* a bit for each gate behind which it stands */
    for (unsigned i = 0; i < GATES; i++) {
        events[i] = MADE(clCreateUserEvent(context, &error));
        needs[i] = 1U << i;
    }
    for (size_t i = GATES; i < EVENTS; i++) {
        const unsigned char *choice = &choices[3 * i];
        size_t a = choice[0] % i, b = choice[1] % i;
        cl_uint count = choice[2] % 3;
        const cl_event waits[] = {events[a], events[b]};
        needs[i] = (count > 0 ? needs[a] : 0) | (count > 1 ? needs[b] : 0);
        OK(clEnqueueReadBuffer(queues[choice[2] % 2], buffer, CL_FALSE, i, 1, &landed[i], count,
                               count ? waits : NULL, &events[i]));
    }
    for (unsigned round = 0, open = 0; round < GATES; round++) {
        open |= 1U << round * 3 % GATES;
        OK(clSetUserEventStatus(events[round * 3 % GATES], CL_COMPLETE));
        for (size_t i = GATES; i < EVENTS; i++) {
            if (needs[i] & ~open)
                assert_int_equal(status_of(events[i]), CL_QUEUED);
            else
                OK(clWaitForEvents(1, &events[i]));
        }
    }
    release_all(events, EVENTS);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        OK(clReleaseCommandQueue(queues[i]));
    OK(clReleaseMemObject(buffer));
    free(choices);
}

TEST(usual, a_failed_user_event_terminates_what_stands_behind_it)
{
    cl_mem counter = new_counter(context);
    cl_event events[4] = {MADE(clCreateUserEvent(context, &error)),
                          MADE(clCreateUserEvent(context, &error))};
    cl_uint value;
    OK(advance(queue, program, counter, 1, 1, 2, events, &events[2]));
    OK(advance(queue, program, counter, 2, 1, 0, NULL, &events[3]));
    OK(clSetUserEventStatus(events[1], -5));
    OK(advance(queue, program, counter, 2, 1, NO_EVENTS));
    FAILS(clWaitForEvents(2, &events[2]), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_int_equal(status_of(events[1]), -5);
    assert_true(status_of(events[2]) < 0 && status_of(events[3]) < 0);
    FAILS(
        clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof value, &value, 1, &events[2], NULL),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(advance(queue, program, counter, 7, 1, NO_EVENTS));
    assert_int_equal(read_counter(queue, counter), 3 * 2 + 7);
    release_all(events, COUNT_OF(events));
    OK(clReleaseMemObject(counter));
}

typedef struct {
    cl_int statuses[8];
    atomic_int count;
} Diary;

static void CL_CALLBACK note_status(cl_event event, cl_int status, void *data)
{
    Diary *diary = data;
    /* A callback may call the driver, and never comes early. */
    diary->statuses[diary->count] = status_of(event) <= status ? status : INT32_MAX;
    diary->count++;
}

TEST(usual, callbacks_come_in_order_with_no_further_call)
{
    static Diary diary, failure;
    const cl_int order[] = {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE};
    cl_mem counter = new_counter(context);
    cl_event gate = MADE(clCreateUserEvent(context, &error)), event;
    OK(advance(queue, program, counter, 1, SLOW, 1, &gate, &event));
    for (size_t i = 3; i-- > 0;)
        OK(clSetEventCallback(event, order[i], note_status, &diary));
    FAILS(clSetEventCallback(event, CL_QUEUED, note_status, &diary), CL_INVALID_VALUE);
    assert_int_equal(diary.count, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_count(&diary.count, 3);
    OK(clSetEventCallback(event, CL_COMPLETE, note_status, &diary));
    await_count(&diary.count, 4);
    assert_memory_equal(diary.statuses, order, sizeof order);
    release_all((cl_event[]){gate, event}, 2);

    gate = MADE(clCreateUserEvent(context, &error));
    OK(clSetEventCallback(gate, CL_COMPLETE, note_status, &failure));
    OK(clSetUserEventStatus(gate, -7));
    OK(clReleaseEvent(gate));
    await_count(&failure.count, 1);
    assert_int_equal(failure.statuses[0], -7);
    OK(clReleaseMemObject(counter));
}

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate)
{
    clSetUserEventStatus(gate, status);
    clReleaseEvent(event);
}

TEST(usual, a_callback_can_release_what_a_blocking_call_waits_for)
{
    cl_mem counter = new_counter(context);
    cl_event gate = MADE(clCreateUserEvent(context, &error)), event;
    OK(advance(queue, program, counter, 1, SLOW, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, open_gate, gate));
    OK(advance(queue, program, counter, 2, 1, 1, &gate, NULL));
    assert_int_equal(read_counter(queue, counter), advanced(advanced(0, 1, SLOW), 2, 1));
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(counter));
}

static cl_ulong time_of(cl_event event, cl_profiling_info name)
{
    cl_ulong time = 0;
    OK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
    return time;
}

TEST(usual, every_kind_of_command_is_profiled)
{
    const size_t bytes = 5 * MIB;
    cl_command_queue own = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_mem counter = new_counter(context), buffer = new_buffer(bytes);
    unsigned char *host = random_bytes(bytes, 8);
    cl_event gate = MADE(clCreateUserEvent(context, &error)), events[9];
    OK(advance(own, program, counter, 1, SLOW, 1, &gate, &events[0]));
    FAILS(clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_END, 0, NULL, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueWriteBuffer(own, buffer, CL_TRUE, 0, bytes, host, 0, NULL, &events[1]));
    OK(clEnqueueWriteBuffer(own, buffer, CL_FALSE, 0, 8, host, 0, NULL, &events[2]));
    OK(clEnqueueFillBuffer(own, buffer, host, 4, 0, 64, 0, NULL, &events[3]));
    OK(clEnqueueCopyBuffer(own, buffer, counter, 0, 0, 8, 0, NULL, &events[4]));
    OK(clEnqueueReadBuffer(own, buffer, CL_FALSE, 0, MIB, host, 0, NULL, &events[5]));
    OK(clEnqueueMarkerWithWaitList(own, 0, NULL, &events[6]));
    void *mapped = MADE(
        clEnqueueMapBuffer(own, counter, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, &events[7], &error));
    OK(clEnqueueUnmapMemObject(own, counter, mapped, 0, NULL, &events[8]));
    OK(clFinish(own));

    for (size_t i = 0; i < COUNT_OF(events); i++) {
        assert_true(time_of(events[i], CL_PROFILING_COMMAND_QUEUED) > 0);
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name < CL_PROFILING_COMMAND_COMPLETE;
             name++)
            assert_true(time_of(events[i], name) <= time_of(events[i], name + 1));
        assert_true(i == 0 || time_of(events[i - 1], CL_PROFILING_COMMAND_END) <=
                                  time_of(events[i], CL_PROFILING_COMMAND_START));
    }
    for (size_t i = 0; i < 2; i++)
        assert_true(time_of(events[i], CL_PROFILING_COMMAND_START) <
                    time_of(events[i], CL_PROFILING_COMMAND_END));
    FAILS(clGetEventProfilingInfo(events[0], CL_EVENT_CONTEXT, 0, NULL, NULL), CL_INVALID_VALUE);
    release_all(events, COUNT_OF(events));
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(counter));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(own));
    free(host);
}
