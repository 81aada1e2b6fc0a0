/* Several threads, several processes and several devices. */
#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/icd/support.h"

enum {
    THREADS = 4,
    ROUNDS = 60
};

typedef struct {
    cl_command_queue queue;
    cl_mem shared;
    unsigned seed;
    atomic_int callbacks;
} Work;

static void CL_CALLBACK count_callback(cl_event event, cl_int status, void *count)
{
    (void)event;
    *(atomic_int *)count += status == CL_COMPLETE;
}

static void *work(void *data)
{
    Work *mine = data;
    cl_mem counter = new_counter(context);
    cl_uint expected = 0;
    for (cl_uint round = 0; round < ROUNDS; round++) {
        size_t bytes = round % 30 == 7 ? 5 * MIB : round * round * 40 + 1;
        unsigned char *contents = random_bytes(bytes, mine->seed + round);
        cl_mem buffer = new_buffer(bytes);
        cl_event gate = MADE(clCreateUserEvent(context, &error)), events[2];
        OK(clEnqueueWriteBuffer(mine->queue, buffer, CL_FALSE, 0, bytes, contents, NO_EVENTS));
        OK(advance(mine->queue, program, counter, round, 1, round % 2, round % 2 ? &gate : NULL,
                   &events[0]));
        OK(advance(queue, program, mine->shared, 1, 1, 1, events, &events[1]));
        OK(clSetEventCallback(events[1], CL_COMPLETE, count_callback, &mine->callbacks));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        expected = advanced(expected, round, 1);
        expect_contents(mine->queue, buffer, contents, bytes);
        OK(clReleaseEvent(gate));
        OK(clReleaseEvent(events[0]));
        OK(clReleaseEvent(events[1]));
        OK(clReleaseMemObject(buffer));
        free(contents);
    }
    assert_int_equal(read_counter(mine->queue, counter), expected);
    OK(clReleaseMemObject(counter));
    return NULL;
}

TEST(usual, threads_share_a_context_and_its_queues)
{
    static Work works[THREADS];
    pthread_t threads[THREADS];
    cl_command_queue queues[] = {new_queue(0), new_queue(0), queue};
    cl_mem shared = new_counter(context);
    for (unsigned i = 0; i < THREADS; i++) {
        works[i] = (Work){queues[i % COUNT_OF(queues)], shared, .seed = 1000 * i};
        OK(pthread_create(&threads[i], NULL, work, &works[i]));
    }
    for (size_t i = 0; i < THREADS; i++) {
        OK(pthread_join(threads[i], NULL));
        await_count(&works[i].callbacks, ROUNDS);
    }
    assert_int_equal(read_counter(queue, shared), advanced(0, 1, THREADS * ROUNDS));
    OK(clReleaseCommandQueue(queues[0]));
    OK(clReleaseCommandQueue(queues[1]));
    OK(clReleaseMemObject(shared));
}

static size_t thread_count(void)
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    assert_true(tasks && closedir(tasks) == 0);
    return count;
}

/* The caller counts this test's messages: there must be none for the events. */
TEST(frugal, launches_with_events_need_no_thread)
{
    size_t before = thread_count();
    cl_mem counter = new_counter(context);
    cl_event events[100];
    for (cl_uint i = 0; i < COUNT_OF(events); i++)
        OK(advance(queue, program, counter, 1, 1, i > 0, i ? &events[i - 1] : NULL, &events[i]));
    OK(clFinish(queue));
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        assert_int_equal(status_of(events[i]), CL_COMPLETE);
        OK(clReleaseEvent(events[i]));
    }
    assert_int_equal(read_counter(queue, counter), advanced(0, 1, COUNT_OF(events)));
    assert_int_equal(thread_count(), before);
    OK(clReleaseMemObject(counter));
}

static bool child_works(cl_mem inherited)
{
    if (clFinish(queue) != CL_OUT_OF_RESOURCES || clReleaseMemObject(inherited) != CL_SUCCESS)
        return false;
    fixtures_create();
    cl_mem counter = new_counter(context);
    return advance(queue, program, counter, 5, 1, NO_EVENTS) == CL_SUCCESS &&
           read_counter(queue, counter) == 5;
}

TEST(forking, a_child_starts_afresh_and_leaves_its_parent_alone)
{
    int status;
    cl_mem counter = new_counter(context);
    OK(advance(queue, program, counter, 1, SLOW, NO_EVENTS));
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true);
        _exit(child_works(counter) ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(read_counter(queue, counter), advanced(0, 1, SLOW));
    OK(clReleaseMemObject(counter));
}

TEST(two_devices, contents_follow_the_commands_between_devices)
{
    const size_t bytes = 5 * MIB, counter_bytes = COUNTER_ITEMS * sizeof(cl_uint);
    cl_device_id devices[2];
    cl_uint count, expected[2] = {0};
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &count));
    assert_true(count >= 2);
    cl_context both = MADE(clCreateContext(NULL, 2, devices, NULL, NULL, &error));
    cl_program built = build(both, usual_source);
    unsigned char *contents = calloc(1, bytes);
    cl_mem whole = MADE(clCreateBuffer(both, CL_MEM_COPY_HOST_PTR, bytes, contents, &error));
    cl_command_queue queues[2];
    cl_mem parts[2];
    for (size_t i = 0; i < 2; i++) {
        queues[i] = MADE(clCreateCommandQueue(both, devices[i], 0, &error));
        parts[i] = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                          &(cl_buffer_region){i * MIB, counter_bytes}, &error));
    }

    /* Each device has a part to itself, with no events, and then they swap. */
    cl_event events[2];
    for (cl_uint i = 0; i < 2; i++) {
        OK(advance(queues[i], built, parts[i], i + 1, SLOW, 0, NULL, &events[i]));
        expected[i] = advanced(advanced(0, i + 1, SLOW), 7, 1);
    }
    for (size_t i = 0; i < 2; i++)
        OK(advance(queues[1 - i], built, parts[i], 7, 1, 1, &events[i], NULL));
    for (size_t i = 0; i < 2; i++) {
        OK(clFinish(queues[i]));
        for (size_t item = 0; item < COUNTER_ITEMS; item++)
            memcpy(contents + i * MIB + item * sizeof(cl_uint), &expected[i], sizeof(cl_uint));
    }
    for (size_t i = 0; i < 2; i++) {
        OK(clEnqueueMigrateMemObjects(queues[i], 1, &whole, 0, NO_EVENTS));
        expect_contents(queues[i], whole, contents, bytes);
        OK(clReleaseEvent(events[i]));
        OK(clReleaseMemObject(parts[i]));
        OK(clReleaseCommandQueue(queues[i]));
    }
    OK(clReleaseMemObject(whole));
    OK(clReleaseProgram(built));
    OK(clReleaseContext(both));
    free(contents);
}
