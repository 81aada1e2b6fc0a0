/* Halted queues, bad arguments, and running out of memory. */
#include <endian.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/client/support.h"

#define REFUSED(call, words) FAILS(call, CLMUX_INVALID_ARGUMENT, words)

TEST(refused_dispatch_fails_the_read_once)
{
    clmux_program *program = test_program();
    clmux_buffer *counter = new_buffer(CLMUX_I32, 1, NULL);
    OK(dispatch_add(program, counter, 1));
    OK(dispatch_add(program, counter, INT64_MAX));
    OK(dispatch_add(program, counter, 100));
    int32_t element = -1;
    FAILS(clmux_buffer_read(gpu, counter, 0, 1, &element), CLMUX_OUT_OF_RANGE, "amount");
    assert_int_equal(element, -1);
    assert_string_equal(clmux_value_string(clmux_value_get(clmux_error_details(gpu), "method")),
                        "dispatch");
    assert_non_null(strstr(clmux_error_message(gpu), "earlier dispatch failed, and the commands"));
    assert_int_equal(first_i32(counter), 1);
}

/* The library asks for its rings after some number of answers, which the rounds run through. */
TEST(an_answered_free_hides_no_halt)
{
    static const char create[] = "\x82\xa5"
                                 "dtype\xa2u8\xa5shape\x01";
    for (int syncs = 0; syncs < 20; syncs++) {
        reconnect(&usual_daemon, 0);
        clmux_value *created;
        OK(clmux_call(gpu, "buffer.create", create, sizeof create - 1, &created));
        uint32_t id = htobe32((uint32_t)clmux_value_uint(clmux_value_get(created, "id")));
        clmux_value_free(created);
        unsigned char message[9] = {0x81, 0xa2, 'i', 'd', 0xce};
        memcpy(message + 5, &id, sizeof id);
        for (int i = 0; i < syncs; i++)
            OK(clmux_sync(gpu));

        halt_queue();
        clmux_buffer *skipped = new_buffer(CLMUX_I32, 1, NULL);
        OK(clmux_call(gpu, "free", message, sizeof message, NULL));
        FAILS(clmux_sync(gpu), CLMUX_UNKNOWN_METHOD, "no.such.method");
        clmux_buffer_free(skipped);
        OK(clmux_sync(gpu));
    }
}

static clmux_status wait_in_some_way(int way, clmux_buffer *large, void *array)
{
    clmux_program *program;
    clmux_shm *shm;
    clmux_buffer *buffer;
    uint64_t count = clmux_buffer_count(large);
    switch (way) {
    case 0:
        return clmux_sync(gpu);
    case 1:
        return clmux_call(gpu, "sync", NULL, 0, NULL);
    case 2:
        return clmux_program_build(gpu, "kernel void k(void) {}", NULL, &program);
    case 3:
        return clmux_shm_create(gpu, 4096, &shm);
    case 4:
        return clmux_buffer_create(gpu, CLMUX_U8, 1, &count, array, &buffer);
    default:
        return clmux_buffer_read(gpu, large, 0, count, array);
    }
}

TEST(every_wait_reports_a_halt_and_resumes)
{
    unsigned char *array = random_bytes(MIB(5), 3);
    /* The staging memory is ruled out, not yet made, or in place. */
    for (int staging = 0; staging < 3; staging++) {
        reconnect(&usual_daemon, staging ? 0 : CLMUX_NO_STAGING);
        clmux_buffer *large = new_buffer(CLMUX_U8, MIB(5), staging == 2 ? array : NULL);
        uint64_t objects = client_figure(gpu, "objects");
        for (int way = 0; way <= 5; way++) {
            OK(clmux_buffer_copy(gpu, large, 0, new_buffer(CLMUX_I8, 1, NULL), 0, 1));
            FAILS(wait_in_some_way(way, large, array), CLMUX_TYPE_MISMATCH, "i8");
            assert_int_equal(client_figure(gpu, "objects"), ++objects);
        }
    }
    free(array);
}

TEST(skipped_buffers_are_told_from_created_ones)
{
    enum {
        COUNT = 9
    };
    for (int32_t created = 0; created <= COUNT; created++) {
        clmux_buffer *buffers[COUNT];
        for (int32_t i = 0; i <= COUNT; i++) {
            if (i == created)
                halt_queue();
            if (i % 3 == 0)
                clmux_buffer_free(new_buffer(CLMUX_I32, 1, NULL));
            if (i < COUNT)
                buffers[i] = new_buffer(CLMUX_I32, 1, &i);
        }
        FAILS(clmux_sync(gpu), CLMUX_UNKNOWN_METHOD, "no.such.method");

        clmux_buffer *later = new_buffer(CLMUX_I32, 1, &(int32_t){77});
        for (int32_t i = 0; i < COUNT; i++) {
            if (i < created)
                assert_int_equal(first_i32(buffers[i]), i);
            else
                FAILS(clmux_buffer_write(gpu, buffers[i], 0, 1, &i), CLMUX_NOT_FOUND, "never");
            clmux_buffer_free(buffers[i]);
        }
        assert_int_equal(first_i32(later), 77);
        clmux_buffer_free(later);
        assert_int_equal(client_figure(gpu, "objects"), 0);
    }
}

TEST(refused_buffer_can_be_freed_before_or_after_the_error)
{
    clmux_buffer *kept = new_buffer(CLMUX_U8, UINT64_C(1) << 60, NULL);
    FAILS(clmux_sync(gpu), CLMUX_TOO_LARGE, "");
    clmux_buffer_free(new_buffer(CLMUX_U8, UINT64_C(1) << 60, NULL));
    FAILS(clmux_sync(gpu), CLMUX_TOO_LARGE, "");
    clmux_buffer_free(kept);
    OK(clmux_sync(gpu));
}

TEST(handles_of_another_connection_are_refused)
{
    clmux_connection *first = gpu;
    clmux_buffer *foreign = new_buffer(CLMUX_I32, 1, NULL);
    clmux_program *foreign_program = test_program();
    clmux_shm *foreign_shm;
    OK(clmux_shm_create(gpu, 4, &foreign_shm));
    OK(connect_to(usual_daemon.socket, 0, &gpu));
    clmux_buffer *own = new_buffer(CLMUX_I32, 1, NULL);
    const char *words = "another connection";
    REFUSED(clmux_buffer_write(gpu, foreign, 0, 1, "1234"), words);
    REFUSED(clmux_buffer_copy(gpu, own, 0, foreign, 0, 1), words);
    REFUSED(clmux_buffer_read_shm(gpu, own, 0, 1, foreign_shm, 0), words);
    REFUSED(dispatch_add(test_program(), foreign, 1), words);
    REFUSED(dispatch_add(foreign_program, own, 1), words);
    assert_int_equal(first_i32(own), 0);
    clmux_disconnect(first);
}

TEST(null_is_refused_by_name)
{
    clmux_buffer *buffer = new_buffer(CLMUX_U8, 1, NULL), *made;
    clmux_program *program = test_program();
    clmux_range range = {.rank = 1};
    REFUSED(clmux_buffer_create(gpu, CLMUX_U8, 0, NULL, NULL, NULL), "buffer must not be NULL");
    REFUSED(clmux_buffer_create(gpu, CLMUX_U8, 1, NULL, NULL, &made), "shape");
    REFUSED(clmux_buffer_create_filled(gpu, CLMUX_U8, 0, NULL, NULL, &made), "element");
    REFUSED(clmux_buffer_write(gpu, buffer, 0, 1, NULL), "data");
    REFUSED(clmux_buffer_read(gpu, NULL, 0, 0, NULL), "buffer");
    REFUSED(clmux_buffer_fill(gpu, buffer, 0, 1, NULL), "element");
    REFUSED(clmux_buffer_info(gpu, buffer, NULL), "info");
    REFUSED(clmux_buffer_write_shm(gpu, buffer, 0, 1, NULL, 0), "shm");
    REFUSED(clmux_shm_create(gpu, 1, NULL), "shm");
    REFUSED(clmux_program_build(gpu, "", NULL, NULL), "program");
    REFUSED(clmux_dispatch(gpu, NULL, "add", &range, NULL, 0), "program");
    REFUSED(clmux_dispatch(gpu, program, NULL, &range, NULL, 0), "kernel");
    REFUSED(clmux_dispatch(gpu, program, "add", NULL, NULL, 0), "range");
    REFUSED(clmux_dispatch(gpu, program, "add", &range, NULL, 1), "args");
    REFUSED(clmux_dispatch_timed(gpu, program, "add", &range, NULL, 0, NULL), "device_ns");
    REFUSED(clmux_program_build(gpu, NULL, NULL, &program), "source");
    REFUSED(clmux_call(gpu, NULL, NULL, 0, NULL), "method");
    REFUSED(clmux_call(gpu, "ring.start", NULL, 0, NULL), "rings");
    REFUSED(clmux_notify(gpu, "free", NULL, 1), "arguments");
    assert_int_equal(clmux_buffer_read(NULL, buffer, 0, 0, NULL), CLMUX_INVALID_ARGUMENT);
    assert_non_null(strstr(clmux_error_message(NULL), "NULL"));
    clmux_buffer_free(NULL);
    clmux_program_free(NULL);
    clmux_shm_free(NULL);
    OK(clmux_sync(gpu));
}

static clmux_status whole_job(const unsigned char *data, unsigned char *back, uint64_t count)
{
    clmux_buffer *buffer = NULL;
    clmux_shm *shm = NULL;
    clmux_value *info = NULL;
    clmux_status status = connect_to(usual_daemon.socket, 0, &gpu);
    if (!status && !(status = clmux_buffer_create(gpu, CLMUX_U8, 1, &count, data, &buffer)) &&
        !(status = clmux_shm_create(gpu, 64, &shm)) &&
        !(status = clmux_buffer_info(gpu, buffer, &info)))
        status = clmux_buffer_read(gpu, buffer, 0, count, back);
    clmux_value_free(info);
    clmux_buffer_free(buffer);
    return status;
}

TEST(any_allocation_may_fail)
{
    unsigned char *data = random_bytes(MIB(1), 4), *back = calloc(1, MIB(1));
    for (uint64_t count = KIB(10); count <= MIB(1); count *= 10) {
        clmux_status status = CLMUX_OUT_OF_MEMORY;
        for (spy.failing_allocation = 1; status; spy.failing_allocation++) {
            clmux_disconnect(gpu);
            spy.allocations = 0;
            status = whole_job(data, back, count);
            if (spy.allocations >= spy.failing_allocation)
                FAILS(status, CLMUX_OUT_OF_MEMORY, "memory");
            else
                OK(status);
        }
        assert_true(spy.failing_allocation > 8);
        assert_memory_equal(back, data, count);
    }
    free(data);
    free(back);
}

TEST(stopped_daemon_is_a_lasting_error)
{
    Daemon doomed;
    daemon_start(&doomed, "doomed", NULL);
    reconnect(&doomed, CLMUX_UNBUFFERED);
    clmux_buffer *buffer = new_buffer(CLMUX_U8, 1, NULL);
    OK(clmux_sync(gpu));
    daemon_stop(&doomed);
    FAILS(clmux_buffer_write(gpu, buffer, 0, 1, ""), CLMUX_DISCONNECTED, "connect again");
    FAILS(clmux_buffer_write(gpu, NULL, 0, 1, ""), CLMUX_DISCONNECTED, "connect again");
    clmux_buffer_free(buffer);
    assert_int_equal(clmux_connection_status(gpu), CLMUX_DISCONNECTED);
}

TEST(lost_worker_is_an_error_with_its_cause)
{
    reconnect(&usual_daemon, CLMUX_ISOLATED);
    uint64_t worker = clmux_value_uint(clmux_value_get(clmux_connection_info(gpu), "worker_pid"));
    assert_true(worker > 1);
    assert_int_equal(kill((pid_t)worker, SIGKILL), 0);
    FAILS(clmux_sync(gpu), CLMUX_DEVICE_ERROR, "signal 9");
    assert_int_equal(clmux_connection_status(gpu), CLMUX_DEVICE_ERROR);
}

/* The request must be a connection's first message, so libclmux cannot send it. */
static void upgrade(const Daemon *daemon)
{
    static const char request[] = "\x94\x00\x01\xa7upgrade\x90"; /* [0, 1, "upgrade", []] */
    static const char success[] = "\x94\x01\x01\xc0";            /* [1, 1, nil, ... */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, daemon->socket, sizeof daemon->socket);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(fd, request, sizeof request - 1), sizeof request - 1);
    char answer[sizeof success - 1];
    assert_int_equal(recv(fd, answer, sizeof answer, MSG_WAITALL), sizeof answer);
    assert_memory_equal(answer, success, sizeof answer);
    close(fd);
}

TEST(the_cause_is_found_after_a_hand_over_too)
{
    Daemon daemon;
    daemon_start(&daemon, "upgraded", NULL);
    reconnect(&daemon, 0);
    upgrade(&daemon);
    clmux_value *status;
    OK(clmux_query_status(gpu, &status));
    uint64_t pid = clmux_value_uint(clmux_value_get(clmux_value_get(status, "worker"), "pid"));
    clmux_value_free(status);
    assert_true(pid > 1);
    assert_int_equal(kill((pid_t)pid, SIGKILL), 0);
    FAILS(clmux_sync(gpu), CLMUX_DEVICE_ERROR, "signal 9");
    daemon_stop(&daemon);
}

int run_failure_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(refused_dispatch_fails_the_read_once),
        CONNECTED(an_answered_free_hides_no_halt),
        CONNECTED(every_wait_reports_a_halt_and_resumes),
        CONNECTED(skipped_buffers_are_told_from_created_ones),
        CONNECTED(refused_buffer_can_be_freed_before_or_after_the_error),
        CONNECTED(handles_of_another_connection_are_refused),
        CONNECTED(null_is_refused_by_name),
        CONNECTED(any_allocation_may_fail),
        CONNECTED(lost_worker_is_an_error_with_its_cause),
        CONNECTED(the_cause_is_found_after_a_hand_over_too),
        CONNECTED(stopped_daemon_is_a_lasting_error),
    };
    return cmocka_run_group_tests_name("failure", tests, NULL, NULL);
}
