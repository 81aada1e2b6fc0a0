/* Connecting, asking about the daemon, and living beside forks, signals and threads. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/support.h"

static clmux_status connect_with(const clmux_options *options)
{
    clmux_disconnect(gpu);
    return clmux_connect(options, &gpu);
}

TEST(greeting_and_devices_agree)
{
    clmux_value *devices;
    OK(clmux_query_devices(gpu, &devices));
    const clmux_value *chosen = clmux_value_get(clmux_connection_info(gpu), "device");
    const clmux_value *listed =
        clmux_value_at(devices, clmux_value_uint(clmux_value_get(chosen, "index")));
    assert_string_equal(clmux_value_string(clmux_value_get(listed, "name")),
                        clmux_value_string(clmux_value_get(chosen, "name")));
    assert_string_equal(clmux_connection_socket(gpu), usual_daemon.socket);
    clmux_value_free(devices);
}

/* No case here gets as far as the system's socket, where someone's real daemon may listen. */
TEST(socket_search_order)
{
    char missing[128];
    snprintf(missing, sizeof missing, "%s/missing", scratch);
    setenv("XDG_RUNTIME_DIR", usual_daemon.folder, 1);
    setenv("CLMUX_SOCKET", "", 1);
    OK(connect_with(NULL));
    assert_string_equal(clmux_connection_socket(gpu), usual_daemon.socket);

    setenv("CLMUX_SOCKET", missing, 1);
    FAILS(connect_with(NULL), CLMUX_NO_DAEMON, "start one with `clmuxd");
    FAILS(clmux_sync(gpu), CLMUX_NO_DAEMON, missing);
    reconnect(&usual_daemon, 0);

    setenv("CLMUX_SOCKET", usual_daemon.socket, 1);
    OK(connect_with(NULL));
}

TEST(bad_options_are_refused)
{
    char long_text[5000] = {0};
    memset(long_text, 'x', sizeof long_text - 1);
    const clmux_options usual = {.size = sizeof usual, .socket = usual_daemon.socket};
    clmux_options options = usual;
    options.size = 0;
    FAILS(connect_with(&options), CLMUX_INVALID_ARGUMENT, "CLMUX_OPTIONS_INIT");
    options = usual;
    options.flags = 1 << 20;
    FAILS(connect_with(&options), CLMUX_UNSUPPORTED, "flag");
    options = usual;
    options.socket = long_text;
    FAILS(connect_with(&options), CLMUX_INVALID_ARGUMENT, "4999 bytes");
    options = usual;
    options.name = long_text;
    FAILS(connect_with(&options), CLMUX_TOO_LARGE, "4096");
    options = usual;
    options.device = "abacus";
    FAILS(connect_with(&options), CLMUX_NOT_FOUND, "abacus");
    assert_int_equal(clmux_connection_status(gpu), CLMUX_NOT_FOUND);
    assert_int_equal(clmux_connect(&usual, NULL), CLMUX_INVALID_ARGUMENT);
}

TEST(options_of_a_newer_header_work_while_unset)
{
    struct {
        clmux_options known;
        uint64_t newer;
    } options = {{.size = sizeof options, .socket = usual_daemon.socket}, 0};
    OK(connect_with(&options.known));
    options.newer = 1;
    FAILS(connect_with(&options.known), CLMUX_UNSUPPORTED, clmux_version());
}

TEST(isolated_flag_reaches_the_daemon)
{
    reconnect(&usual_daemon, CLMUX_ISOLATED);
    clmux_value *status;
    OK(clmux_query_status(gpu, &status));
    assert_true(clmux_value_bool(clmux_value_get(status, "worker.isolated")));
    clmux_value_free(status);
}

TEST(socket_avoids_standard_streams_and_exec)
{
    clmux_disconnect(gpu);
    int saved = dup(STDIN_FILENO), next = dup(saved);
    close(next);
    close(STDIN_FILENO);
    clmux_status status = connect_to(usual_daemon.socket, 0, &gpu);
    int stdin_flags = fcntl(STDIN_FILENO, F_GETFD);
    if (stdin_flags == -1)
        dup2(saved, STDIN_FILENO);
    close(saved);
    OK(status);
    assert_int_equal(stdin_flags, -1);
    assert_int_equal(fcntl(next, F_GETFD), FD_CLOEXEC);
}

/* For children and threads, where a cmocka assertion cannot be used. */
static bool round_trips_work(int32_t first)
{
    clmux_connection *own;
    clmux_buffer *buffer;
    bool ok = !connect_to(usual_daemon.socket, 0, &own) &&
              !clmux_buffer_create(own, CLMUX_I32, 0, NULL, NULL, &buffer);
    for (int32_t sent = first, back; ok && sent < first + 100; sent++)
        ok = !clmux_buffer_write(own, buffer, 0, 1, &sent) &&
             !clmux_buffer_read(own, buffer, 0, 1, &back) && back == sent;
    clmux_disconnect(own);
    return ok;
}

TEST(child_cannot_use_or_harm_the_parents_connection)
{
    unsigned char *data = random_bytes(MIB(2), 1);
    clmux_buffer *large = new_buffer(CLMUX_U8, MIB(2), data);
    clmux_program *program = test_program();
    clmux_buffer *counter = new_buffer(CLMUX_I32, 1, NULL);
    OK(dispatch_add(program, counter, 1));
    OK(dispatch_add(program, counter, 2));

    pid_t child = fork();
    if (child == 0) {
        bool ok = clmux_flush(gpu) == CLMUX_FORKED && strstr(clmux_error_message(gpu), "fork") &&
                  clmux_buffer_read(gpu, large, 0, MIB(2), data) == CLMUX_FORKED;
        clmux_buffer_free(large);
        clmux_disconnect(gpu);
        _exit(ok && round_trips_work(0) ? 0 : 1);
    }
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
    assert_int_equal(first_i32(counter), 3);
    OK(clmux_buffer_read(gpu, large, 0, MIB(2), data));
    free(data);
}

TEST(disconnect_frees_while_a_child_holds_the_socket)
{
    clmux_connection *observer;
    OK(connect_to(usual_daemon.socket, 0, &observer));
    assert_int_equal(client_figure(observer, "objects"), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        pause();
        _exit(0);
    }
    clmux_disconnect(gpu);
    gpu = NULL;
    for (int tries = 0; tries < 10000 && client_figure(observer, "objects") == 0; tries++)
        usleep(1000);
    kill(child, SIGKILL);
    uint64_t objects = client_figure(observer, "objects");
    waitpid(child, NULL, 0);
    assert_int_equal(objects, UINT64_MAX);
    clmux_disconnect(observer);
}

static const char *work_alone(const ThreadTask *task)
{
    int32_t first = 1000 * (int32_t)task->index;
    return round_trips_work(first) ? NULL : "a round trip failed";
}

TEST(callers_use_threads_with_a_connection_each)
{
    run_threads(4, work_alone, NULL);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

TEST(signals_interrupt_nothing)
{
    unsigned char *data = random_bytes(MIB(8), 2), *back = malloc(MIB(8));
    struct sigaction action = {.sa_handler = count_alarm}, before;
    sigaction(SIGALRM, &action, &before);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int round = 0; round < 2 || alarms < 100; round++) {
        reconnect(&usual_daemon, round % 2 ? CLMUX_NO_STAGING : 0);
        memset(back, 0, MIB(8));
        OK(clmux_buffer_read(gpu, new_buffer(CLMUX_U8, MIB(8), data), 0, MIB(8), back));
        assert_true(memcmp(data, back, MIB(8)) == 0);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, &before, NULL);
    free(data);
    free(back);
}

TEST(answers_arrive_with_and_without_spinning)
{
    const char *settings[] = {"0", "1", "5000", "nonsense"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        setenv("CLMUX_SPIN_US", settings[i], 1);
        assert_true(round_trips_work(0));
    }
    unsetenv("CLMUX_SPIN_US");
}

int run_connection_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(greeting_and_devices_agree),
        CONNECTED(socket_search_order),
        CONNECTED(bad_options_are_refused),
        CONNECTED(options_of_a_newer_header_work_while_unset),
        CONNECTED(isolated_flag_reaches_the_daemon),
        CONNECTED(socket_avoids_standard_streams_and_exec),
        CONNECTED(child_cannot_use_or_harm_the_parents_connection),
        CONNECTED(disconnect_frees_while_a_child_holds_the_socket),
        CONNECTED(callers_use_threads_with_a_connection_each),
        CONNECTED(signals_interrupt_nothing),
        CONNECTED(answers_arrive_with_and_without_spinning),
    };
    return cmocka_run_group_tests_name("connection", tests, NULL, NULL);
}
