/* Several queues on a connection, events between them, and a thread on each. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/support.h"

#define THREADS 4
#define ROUNDS 40

static clmux_queue *new_queue(void)
{
    clmux_queue *queue;
    OK(clmux_queue_create(gpu, &queue));
    return queue;
}

static clmux_event *mark(clmux_queue *queue)
{
    clmux_event *event;
    OK(clmux_event_mark(queue, &event));
    return event;
}

static clmux_event_state state_of(clmux_event *event)
{
    clmux_event_state state;
    OK(clmux_event_query(gpu, event, &state));
    return state;
}

/* Holds up a queue until the returned buffer is written. */
static clmux_buffer *park(clmux_queue *queue)
{
    clmux_buffer *gate = new_buffer(CLMUX_I32, 1, NULL);
    char arguments[] = "\x82\xa7version\x00\xa2id?";
    assert_in_range(clmux_buffer_id(gate), 1, 127);
    arguments[sizeof arguments - 2] = (char)clmux_buffer_id(gate);
    OK(clmux_notify(queue, "buffer.wait", arguments, sizeof arguments - 1));
    return gate;
}

static void open_gate(clmux_buffer *gate)
{
    OK(clmux_buffer_write(gpu, gate, 0, 1, &(int32_t){1}));
}

TEST(connections_and_queues_take_a_priority)
{
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.socket = clmux_connection_socket(gpu);
    options.priority = "high";
    clmux_connection *urgent;
    OK(clmux_connect(&options, &urgent));
    assert_string_equal(
        clmux_value_string(clmux_value_get(clmux_connection_info(urgent), "priority")), "high");

    clmux_queue *queue;
    assert_int_equal(clmux_queue_create_with_priority(urgent, "soon", &queue),
                     CLMUX_INVALID_ARGUMENT);
    assert_non_null(strstr(clmux_error_message(urgent), "low, normal or high"));
    OK(clmux_queue_create_with_priority(urgent, "low", &queue));
    OK(clmux_sync(queue));
    clmux_disconnect(urgent);

    /* A program built against the first header has no such field. */
    options.size = offsetof(clmux_options, priority);
    options.priority = "nonsense";
    OK(clmux_connect(&options, &urgent));
    clmux_disconnect(urgent);
}

TEST(a_killed_client_is_told_why)
{
    clmux_queue *queue = new_queue();
    char arguments[] = "\x81\xa3pid\xce????";
    memcpy(arguments + 6, &(uint32_t){__builtin_bswap32((uint32_t)getpid())}, 4);
    assert_int_equal(clmux_call(queue, "client.kill", arguments, sizeof arguments - 1, NULL),
                     CLMUX_DEVICE_ERROR);
    assert_int_equal(clmux_sync(gpu), CLMUX_DEVICE_ERROR);
    assert_non_null(strstr(clmux_error_message(gpu), "clmux kill"));
}

TEST(each_queue_has_its_own_halt_and_error)
{
    clmux_queue *queue = new_queue();
    clmux_buffer *made, *skipped;
    OK(clmux_buffer_create(queue, CLMUX_I32, 0, NULL, &(int32_t){5}, &made));
    OK(clmux_notify(queue, "no.such.method", NULL, 0));
    clmux_buffer *beside = new_buffer(CLMUX_I32, 1, &(int32_t){6});
    OK(clmux_buffer_create(queue, CLMUX_I32, 0, NULL, NULL, &skipped));
    assert_int_equal(first_i32(made), 5);

    assert_int_equal(clmux_sync(queue), CLMUX_UNKNOWN_METHOD);
    assert_non_null(strstr(clmux_error_message(queue), "earlier no.such.method failed"));
    assert_int_equal(clmux_value_uint(clmux_value_get(clmux_error_details(queue), "queue")),
                     clmux_queue_id(queue));
    assert_string_equal(clmux_error_message(gpu), "");
    assert_int_equal(first_i32(beside), 6);
    FAILS(clmux_buffer_freeze(gpu, skipped), CLMUX_NOT_FOUND, "never created");
    OK(clmux_sync(queue));
}

TEST(a_skipped_write_is_an_error_on_other_queues)
{
    clmux_queue *queue = new_queue();
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 1, NULL), *copy = new_buffer(CLMUX_I32, 1, NULL);
    OK(clmux_notify(queue, "no.such.method", NULL, 0));
    OK(clmux_buffer_write(queue, buffer, 0, 1, &(int32_t){1}));
    int32_t element;
    FAILS(clmux_buffer_read(gpu, buffer, 0, 1, &element), CLMUX_UNKNOWN_METHOD, "no.such.method");

    clmux_buffer *before = new_buffer(CLMUX_I32, 1, &(int32_t){8});
    OK(clmux_buffer_copy(gpu, copy, 0, buffer, 0, 1));
    clmux_buffer *behind = new_buffer(CLMUX_I32, 1, NULL);
    FAILS(clmux_sync(gpu), CLMUX_UNKNOWN_METHOD, "no.such.method");
    assert_int_equal(first_i32(before), 8);
    FAILS(clmux_buffer_freeze(gpu, behind), CLMUX_NOT_FOUND, "never created");
    clmux_buffer_free(behind);
    OK(clmux_sync(gpu));
    assert_int_equal(clmux_sync(queue), CLMUX_UNKNOWN_METHOD);
}

TEST(handles_outlive_the_queue_that_made_them)
{
    clmux_queue *first = new_queue(), *second;
    clmux_buffer *made, *skipped;
    OK(clmux_queue_create(first, &second));
    OK(clmux_buffer_create(first, CLMUX_I32, 0, NULL, &(int32_t){5}, &made));
    OK(clmux_notify(first, "no.such.method", NULL, 0));
    OK(clmux_buffer_create(first, CLMUX_I32, 0, NULL, NULL, &skipped));
    clmux_queue_free(first);
    clmux_queue_free(gpu);
    clmux_queue_free(NULL);

    int32_t element;
    OK(clmux_buffer_read(second, made, 0, 1, &element));
    assert_int_equal(element, 5);
    clmux_buffer_free(made);
    clmux_buffer_free(skipped);
    clmux_queue_free(second);
    assert_int_equal(client_figure(gpu, "objects"), 0);
}

TEST(an_event_orders_two_queues)
{
    clmux_queue *first = new_queue(), *second = new_queue();
    clmux_buffer *gate = park(first);
    clmux_event *opened = mark(first);
    OK(clmux_queue_wait_event(second, opened));
    clmux_event *followed = mark(second);
    assert_int_equal(state_of(opened), CLMUX_EVENT_PENDING);
    clmux_event_free(opened);
    FAILS(clmux_event_wait(gpu, followed, 0.02), CLMUX_TIMED_OUT, "");
    assert_int_equal(state_of(followed), CLMUX_EVENT_PENDING);

    open_gate(gate);
    OK(clmux_event_wait(gpu, followed, CLMUX_FOREVER));
    assert_int_equal(state_of(followed), CLMUX_EVENT_COMPLETE);
    FAILS(clmux_event_times(gpu, followed, &(clmux_times){0}), CLMUX_INVALID_ARGUMENT, "no times");
    FAILS(clmux_event_wait(gpu, (clmux_event *)gate, 0), CLMUX_TYPE_MISMATCH, "an event");
}

/* The library moves to rings after some answers, by a request that queue 0 would hold up. */
TEST(polling_an_event_never_waits_for_the_queue)
{
    char *setting = getenv("CLMUX_RING_AFTER");
    setting = setting ? strdup(setting) : NULL;
    setenv("CLMUX_RING_AFTER", "4", 1);
    clmux_disconnect(gpu);
    clmux_status status = connect_to(usual_daemon.socket, 0, &gpu);
    setting ? setenv("CLMUX_RING_AFTER", setting, 1) : unsetenv("CLMUX_RING_AFTER");
    free(setting);
    OK(status);

    clmux_buffer *gate = park(gpu);
    clmux_event *opened = mark(gpu);
    for (int i = 0; i < 8; i++)
        assert_int_equal(state_of(opened), CLMUX_EVENT_PENDING);
    OK(clmux_buffer_write(new_queue(), gate, 0, 1, &(int32_t){1}));
    OK(clmux_event_wait(gpu, opened, CLMUX_FOREVER));
}

TEST(commands_have_times_without_draining_their_queue)
{
    clmux_queue *queue = new_queue();
    clmux_buffer *x = new_buffer(CLMUX_I32, 1, NULL), *y = new_buffer(CLMUX_I32, 1, NULL);
    clmux_arg args[] = {clmux_arg_buffer(x), clmux_arg_int(3)};
    clmux_range range = {.rank = 1, .global = {1}};
    clmux_event *events[3];
    OK(clmux_dispatch_with_event(queue, test_program(), "add", &range, args, 2, &events[0]));
    OK(clmux_buffer_copy_with_event(queue, y, 0, x, 0, 1, &events[1]));
    OK(clmux_op_into_with_event(queue, "add", (clmux_arg[]){args[0], clmux_arg_buffer(y)}, 2, NULL,
                                0, y, &events[2]));
    park(queue);

    uint64_t previous_end = 1;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        clmux_times times;
        OK(clmux_event_times(queue, events[i], &times));
        assert_in_range(times.submitted_ns, times.queued_ns, times.started_ns);
        assert_in_range(times.started_ns, previous_end, times.ended_ns);
        previous_end = times.ended_ns;
    }
    assert_int_equal(first_i32(y), 6);

    FAILS(clmux_buffer_copy_with_event(gpu, y, 0, x, 0, 2, &events[0]), CLMUX_OUT_OF_RANGE, "dst");
    assert_null(events[0]);
    OK(clmux_sync(gpu));
}

TEST(an_event_behind_a_refused_command_fails)
{
    clmux_queue *queue = new_queue();
    halt_queue();
    clmux_event *event = mark(gpu);
    assert_int_equal(clmux_event_wait(queue, event, CLMUX_FOREVER), CLMUX_UNKNOWN_METHOD);
    OK(clmux_sync(queue));
    OK(clmux_queue_wait_event(queue, event));
    assert_int_equal(clmux_sync(queue), CLMUX_UNKNOWN_METHOD);

    assert_int_equal(state_of(event), CLMUX_EVENT_FAILED);
    FAILS(clmux_event_wait(gpu, event, CLMUX_FOREVER), CLMUX_UNKNOWN_METHOD, "no.such.method");
    clmux_event_free(event);
    OK(clmux_sync(gpu));
}

typedef struct {
    clmux_queue *queues[THREADS];
    clmux_program *program;
    clmux_buffer *counter;
    _Atomic(clmux_buffer *) passed_on; /* from one thread to the next, which frees it */
} Team;

static void team_init(Team *team)
{
    *team = (Team){.queues = {gpu}, .counter = new_buffer(CLMUX_I32, 1, NULL)};
    team->program = test_program();
    for (size_t i = 1; i < THREADS; i++)
        team->queues[i] = new_queue();
}

static bool round_trip_works(clmux_queue *queue, uint64_t bytes, uint64_t seed)
{
    unsigned char *data = random_bytes(bytes, seed), *back = malloc(bytes);
    clmux_buffer *buffer;
    bool ok = !clmux_buffer_create(queue, CLMUX_U8, 1, &bytes, data, &buffer) &&
              !clmux_buffer_read(queue, buffer, 0, bytes, back) && memcmp(data, back, bytes) == 0;
    clmux_buffer_free(buffer);
    free(data);
    free(back);
    return ok;
}

/* The skipped buffer is freed by another thread, perhaps while this one resumes its queue. */
static bool meets_its_own_error(Team *team, size_t index)
{
    clmux_queue *queue = team->queues[index];
    clmux_buffer *skipped;
    char method[32];
    snprintf(method, sizeof method, "method.of.thread%zu", index);
    if (clmux_notify(queue, method, NULL, 0) ||
        clmux_buffer_create(queue, CLMUX_U8, 0, NULL, NULL, &skipped))
        return false;
    clmux_buffer_free(atomic_exchange(&team->passed_on, skipped));
    return clmux_sync(queue) == CLMUX_UNKNOWN_METHOD && strstr(clmux_error_message(queue), method);
}

static const char *work_on_own_queue(const ThreadTask *task)
{
    static const uint64_t sizes[] = {8, KIB(100), KIB(700)};
    Team *team = task->shared;
    clmux_queue *queue = team->queues[task->index];
    clmux_arg args[] = {clmux_arg_buffer(team->counter), clmux_arg_int(1)};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        clmux_event *event;
        if (clmux_dispatch_with_event(queue, team->program, "add",
                                      &(clmux_range){.rank = 1, .global = {1}}, args, 2, &event) ||
            !round_trip_works(queue, sizes[round % COUNT_OF(sizes)], task->index << 8 | round) ||
            clmux_event_wait(queue, event, CLMUX_FOREVER) ||
            !meets_its_own_error(team, task->index))
            return clmux_error_message(queue);
        clmux_event_free(event);
    }
    return NULL;
}

TEST(callers_use_threads_with_a_queue_each)
{
    Team team;
    team_init(&team);
    run_threads(THREADS, work_on_own_queue, &team);
    assert_int_equal(first_i32(team.counter), THREADS * ROUNDS);
}

/* Queue 0 waits for a write that comes only after another thread's long transfers. */
static const char *wait_or_stream(const ThreadTask *task)
{
    Team *team = task->shared;
    clmux_queue *queue = team->queues[task->index];
    bool ok = task->index == 0 ? !clmux_buffer_wait(queue, team->counter, 0, CLMUX_FOREVER)
                               : round_trip_works(queue, MIB(20), 1) &&
                                     !clmux_buffer_write(queue, team->counter, 0, 1, &(int){1}) &&
                                     !clmux_flush(queue);
    return ok ? NULL : clmux_error_message(queue);
}

TEST(a_wait_holds_up_no_other_queue_when_callers_use_threads)
{
    Team team;
    reconnect(&usual_daemon, CLMUX_NO_STAGING);
    team_init(&team);
    run_threads(2, wait_or_stream, &team);
    assert_int_equal(clmux_buffer_version(team.counter), 1);
}

static bool child_lets_go(const Team *team)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        bool ok = clmux_sync(team->queues[1]) == CLMUX_FORKED;
        clmux_buffer_free(team->counter);
        clmux_queue_free(team->queues[1]);
        clmux_disconnect(gpu);
        _exit(!ok);
    }
    int outcome;
    return waitpid(child, &outcome, 0) == child && outcome == 0;
}

static const char *fork_or_work(const ThreadTask *task)
{
    if (task->index > 0)
        return work_on_own_queue(task);
    for (int round = 0; round < 10; round++)
        if (!child_lets_go(task->shared))
            return "a child could not let go of the connection";
    return NULL;
}

TEST(a_fork_harms_nobody_when_callers_use_threads)
{
    Team team;
    team_init(&team);
    run_threads(3, fork_or_work, &team);
    assert_int_equal(first_i32(team.counter), 2 * ROUNDS);
}

int run_queue_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(connections_and_queues_take_a_priority),
        CONNECTED(a_killed_client_is_told_why),
        CONNECTED(each_queue_has_its_own_halt_and_error),
        CONNECTED(a_skipped_write_is_an_error_on_other_queues),
        CONNECTED(handles_outlive_the_queue_that_made_them),
        CONNECTED(an_event_orders_two_queues),
        CONNECTED(polling_an_event_never_waits_for_the_queue),
        CONNECTED(commands_have_times_without_draining_their_queue),
        CONNECTED(an_event_behind_a_refused_command_fails),
        CONNECTED(callers_use_threads_with_a_queue_each),
        CONNECTED(a_wait_holds_up_no_other_queue_when_callers_use_threads),
        CONNECTED(a_fork_harms_nobody_when_callers_use_threads),
    };
    return cmocka_run_group_tests_name("queue", tests, NULL, NULL);
}
