/* Programs, launches and when they leave the process. */
#include <stdio.h>
#include <unistd.h>

#include "tests/client/support.h"

static const clmux_range one_item = {.rank = 1, .global = {1}};

TEST(every_kind_of_argument_arrives)
{
    struct {
        int32_t a;
        float b;
    } pair = {-7, 0.25F};
    float vector[] = {1, 2, 3, 40}, out[6];
    clmux_buffer *buffer = new_buffer(CLMUX_F32, 6, NULL);
    clmux_arg args[] = {
        clmux_arg_buffer(buffer),
        clmux_arg_int(-(INT64_C(1) << 40)),
        clmux_arg_uint(UINT64_MAX),
        clmux_arg_float(2.5),
        clmux_arg_vector(CLMUX_F32, vector, 4),
        clmux_arg_bytes(&pair, sizeof pair),
        clmux_arg_local(16),
    };
    OK(clmux_dispatch(gpu, test_program(), "echo", &one_item, args, COUNT_OF(args)));
    OK(clmux_buffer_read(gpu, buffer, 0, 6, out));
    const float expected[] = {-0x1p40F, 1, 2.5F, 41, -7, 0.25F};
    assert_memory_equal(out, expected, sizeof out);
}

TEST(range_arrives_and_the_launch_is_timed)
{
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 9, NULL);
    clmux_arg arg = clmux_arg_buffer(buffer);
    clmux_range range = {3, {4, 6, 5}, {2, 3, 1}, {0, 0, 30}};
    uint64_t device_ns = 0;
    int32_t out[9], expected[] = {4, 6, 5, 2, 3, 1, 0, 0, 30};
    OK(clmux_dispatch_timed(gpu, test_program(), "geometry", &range, &arg, 1, &device_ns));
    assert_in_range(device_ns, 1, UINT64_C(60000000000));
    OK(clmux_buffer_read(gpu, buffer, 0, 9, out));
    assert_memory_equal(out, expected, sizeof out);
}

TEST(build_gives_signatures_or_the_log)
{
    const clmux_value *info = clmux_program_info(test_program());
    const clmux_value *amount = clmux_value_at(clmux_value_get(info, "signatures.add"), 1);
    assert_string_equal(clmux_value_string(clmux_value_get(amount, "name")), "amount");

    clmux_program *program;
    FAILS(clmux_program_build(gpu, "kernel void k(void) { WORD; }", "-DWORD=undeclared_thing",
                              &program),
          CLMUX_BUILD_FAILED, "");
    assert_null(program);
    assert_non_null(strstr(clmux_error_log(gpu), "undeclared_thing"));
    assert_int_equal(client_figure(gpu, "objects"), 1);
    FAILS(clmux_query_status(gpu, NULL), CLMUX_INVALID_ARGUMENT, "status");
    assert_string_equal(clmux_error_log(gpu), "");
}

TEST(a_build_reads_headers_and_keeps_the_latest_failure)
{
    char path[] = "/tmp/clmux header XXXXXX", text[64];
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    fputs("#include <given.h>\n", file);
    fclose(file);
    snprintf(text, sizeof text, "#include \"%s\"", strrchr(path, '/') + 1);
    clmux_header given = {"given.h", "#warning found it"};
    clmux_source source = {.text = text, .path = "/tmp/k.cl", .headers = &given, .header_count = 1};

    clmux_program *program;
    FAILS(clmux_program_build_source(gpu, NULL, &program), CLMUX_INVALID_ARGUMENT, "source");
    clmux_status status = clmux_program_build_source(gpu, &source, &program);
    remove(path);
    OK(status);
    assert_non_null(strstr(clmux_error_message(gpu), "NULL"));
    const char *log = clmux_value_string(clmux_value_get(clmux_program_info(program), "log"));
    assert_non_null(strstr(log, "found it"));
}

TEST(dispatches_are_batched_and_allocate_nothing)
{
    clmux_program *program = test_program();
    clmux_buffer *counter = new_buffer(CLMUX_I32, 1, NULL);
    /* Lets the outbox reach its full size. */
    OK(clmux_buffer_write(gpu, new_buffer(CLMUX_U8, 16383, NULL), 0, 16383, (char[16383]){0}));
    OK(dispatch_add(program, counter, 0));
    OK(clmux_sync(gpu));
    spy.allocations = spy.writes = 0;
    for (int i = 0; i < 5000; i++)
        OK(dispatch_add(program, counter, 1));
    assert_int_equal(first_i32(counter), 5000);
    assert_int_equal(spy.allocations, 0);
    const char *rings_after = getenv("CLMUX_RING_AFTER");
    bool may_use_rings = !rings_after || strcmp(rings_after, "0") != 0;
    assert_in_range(spy.writes, may_use_rings ? 0 : 2, 2500);
}

static void assert_comes_to_hold(uint64_t bytes)
{
    clmux_connection *observer;
    OK(connect_to(usual_daemon.socket, 0, &observer));
    for (int tries = 0; tries < 10000 && client_figure(observer, "live_bytes") != bytes; tries++)
        usleep(1000);
    assert_int_equal(client_figure(observer, "live_bytes"), bytes);
    clmux_disconnect(observer);
}

TEST(commands_leave_without_a_wait)
{
    new_buffer(CLMUX_U8, 1, NULL);
    new_buffer(CLMUX_U8, 2, NULL);
    OK(clmux_flush(gpu));
    assert_comes_to_hold(3);

    usleep(2000);
    clmux_buffer *large = new_buffer(CLMUX_U8, MIB(1), NULL);
    assert_comes_to_hold(3 + MIB(1));

    OK(clmux_sync(gpu));
    new_buffer(CLMUX_U8, 4, NULL);
    clmux_buffer_free(large);
    assert_comes_to_hold(7);

    reconnect(&usual_daemon, CLMUX_UNBUFFERED);
    new_buffer(CLMUX_U8, 5, NULL);
    new_buffer(CLMUX_U8, 6, NULL);
    assert_comes_to_hold(11);
}

TEST(bad_launches_are_refused_at_once)
{
    clmux_program *program = test_program();
    const struct {
        clmux_arg arg;
        clmux_status status;
    } cases[] = {
        {{0}, CLMUX_INVALID_ARGUMENT},
        {clmux_arg_buffer(NULL), CLMUX_INVALID_ARGUMENT},
        {clmux_arg_buffer((clmux_buffer *)program), CLMUX_TYPE_MISMATCH},
        {clmux_arg_vector(CLMUX_U8, NULL, 2), CLMUX_INVALID_ARGUMENT},
        {clmux_arg_vector(CLMUX_U8, "", 17), CLMUX_INVALID_ARGUMENT},
        {clmux_arg_vector(99, "", 1), CLMUX_INVALID_ARGUMENT},
        {clmux_arg_bytes(NULL, 4), CLMUX_INVALID_ARGUMENT},
        {clmux_arg_bytes("", SIZE_MAX), CLMUX_TOO_LARGE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        clmux_arg args[] = {clmux_arg_int(0), cases[i].arg};
        FAILS(clmux_dispatch(gpu, program, "add", &one_item, args, 2), cases[i].status,
              "args[1] of kernel \"add\": ");
    }
    for (size_t rank = 0; rank <= 4; rank += 4)
        FAILS(clmux_dispatch(gpu, program, "add", &(clmux_range){.rank = rank}, NULL, 0),
              CLMUX_INVALID_ARGUMENT, "range.rank");
    FAILS(clmux_dispatch(gpu, program, "add", &one_item, &cases[0].arg, SIZE_MAX), CLMUX_TOO_LARGE,
          "arg_count");
    OK(clmux_sync(gpu));
}

TEST(a_preloaded_program_opens_by_name)
{
    char path[sizeof usual_daemon.folder + 16];
    snprintf(path, sizeof path, "%s/answer.cl", usual_daemon.folder);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs("kernel void put(global int *x) { *x = 42; }", file);
    fclose(file);
    /* Only a new worker reads the folder. */
    reconnect(&usual_daemon, CLMUX_ISOLATED);
    clmux_program *program;
    FAILS(clmux_program_open(gpu, "question", &program), CLMUX_NOT_FOUND, "answer");
    OK(clmux_program_open(gpu, "answer", &program));
    unlink(path);

    int32_t out = 0;
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 1, NULL);
    OK(clmux_dispatch(gpu, program, "put", &one_item, (clmux_arg[]){clmux_arg_buffer(buffer)}, 1));
    OK(clmux_buffer_read(gpu, buffer, 0, 1, &out));
    assert_int_equal(out, 42);
}

int run_dispatch_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(every_kind_of_argument_arrives),
        CONNECTED(range_arrives_and_the_launch_is_timed),
        CONNECTED(build_gives_signatures_or_the_log),
        CONNECTED(a_build_reads_headers_and_keeps_the_latest_failure),
        CONNECTED(a_preloaded_program_opens_by_name),
        CONNECTED(dispatches_are_batched_and_allocate_nothing),
        CONNECTED(commands_leave_without_a_wait),
        CONNECTED(bad_launches_are_refused_at_once),
    };
    return cmocka_run_group_tests_name("dispatch", tests, NULL, NULL);
}
