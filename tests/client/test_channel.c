/* The transport by itself, as the OpenCL driver uses it: callbacks, polling and many threads. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/c/transport/channel.h"
#include "proto/writer.h"
#include "tests/client/support.h"

#define THREADS 4

static Channel *channel;

static void open_channel(uint64_t flags)
{
    channel_free(channel);
    channel = channel_open(&(clmux_options){.socket = usual_daemon.socket, .flags = flags});
    assert_int_equal(channel_status(channel), CLMUX_OK);
}

static int open_usual_channel(void **state)
{
    open_channel(0);
    return connected_setup(state);
}

static int close_channel(void **state)
{
    int outcome = connected_teardown(state);
    channel_free(channel);
    channel = NULL;
    return outcome;
}

/* Sends a message with an `id` and, unless `key` is NULL, one more number. */
static clmux_status send_about(uint32_t id, const char *key, uint64_t number, Message message)
{
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), id);
    if (key)
        writer_u64(map_key(&map, key), number);
    if (strcmp(message.method, "buffer.create") == 0)
        writer_string(map_key(&map, "dtype"), "u8");
    message.arguments = (Text){arguments.bytes, arguments.length};
    clmux_status status = channel_send(channel, &message);
    writer_deinit(&arguments);
    return status;
}

static void create(uint32_t id, uint64_t bytes)
{
    OK(send_about(id, "shape", bytes, (Message){.method = "buffer.create"}));
}

static Text data_of(const Request *request)
{
    const Value *found = value_find(request->result, "data");
    Text data = {0};
    if (found)
        value_get_text(found, &data);
    return data;
}

/* A read whose callback notes when it ran, and what it got. */
typedef struct {
    Request request;
    size_t turn, length;
    clmux_status status;
} Noted;

static _Atomic size_t callbacks;

static void note(Request *request)
{
    Noted *noted = (Noted *)request;
    noted->length = data_of(request).length;
    noted->status = request->status;
    noted->turn = callbacks++;
}

static bool has_called_back(const void *count)
{
    return callbacks >= *(const size_t *)count;
}

TEST(callbacks_run_in_order_and_never_inside_a_send)
{
    /* The answers are more than the daemon keeps, so it stops reading until they are taken. */
    Noted reads[600];
    const size_t count = COUNT_OF(reads);
    unsigned char *data = random_bytes(KIB(32), 1);
    create(1, KIB(32));
    callbacks = 0;
    for (size_t i = 0; i < count; i++) {
        reads[i] = (Noted){.request.on_answer = note};
        OK(send_about(1, "count", KIB(32) - i,
                      (Message){.method = "buffer.read", .request = &reads[i].request}));
        OK(send_about(1, NULL, 0,
                      (Message){.method = "buffer.write", .data = {(char *)data, KIB(32)}}));
    }
    OK(channel_flush(channel));
    assert_int_equal(callbacks, 0);
    while (callbacks < count / 2)
        OK(channel_poll(channel));
    OK(channel_wait_until(channel, has_called_back, &count));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(reads[i].turn, i);
        assert_int_equal(reads[i].length, KIB(32) - i);
    }
    free(data);
}

TEST(a_refusal_that_is_ignored_halts_nothing)
{
    OK(send_about(7, NULL, 0, (Message){.method = "free", .ignores_answer = true}));
    Request request = {0};
    Message sync = {.method = "sync", .request = &request};
    OK(channel_call(channel, &sync));
    assert_true(sync.sequence >= 3);
    request_release(channel, &request);
}

/* Each thread's memory has its own size, by which its descriptor is known. */
static const char *fetch_descriptors(const ThreadTask *task)
{
    uint32_t id = 1 + (uint32_t)task->index;
    bool ok = true;
    for (int round = 0; ok && round < 50; round++) {
        Request request = {0};
        struct stat about;
        ok = !send_about(id, "bytes", KIB(64) * id,
                         (Message){.method = "shm.create", .request = &request}) &&
             !channel_wait(channel, &request);
        int descriptor = request_take_descriptor(&request);
        ok = ok && fstat(descriptor, &about) == 0 && (uint64_t)about.st_size == KIB(64) * id &&
             !send_about(id, NULL, 0, (Message){.method = "free"});
        close(descriptor);
        request_release(channel, &request);
    }
    return ok ? NULL : "a descriptor went to the wrong request";
}

TEST(descriptors_reach_their_own_requests_when_callers_use_threads)
{
    run_threads(THREADS, fetch_descriptors, NULL);
}

static const char *wait_for_loss(const ThreadTask *task)
{
    if (task->index == 0) {
        usleep(20000);
        const clmux_value *worker = clmux_value_get(channel_greeting(channel), "worker_pid");
        return kill((pid_t)clmux_value_uint(worker), SIGKILL) == 0 ? NULL : "no worker";
    }
    clmux_status status = CLMUX_OK;
    if (task->index == 1) {
        /* Behind the wait, the daemon soon stops reading, so this thread is stuck in a send. */
        static char data[KIB(64)];
        while (!status)
            status = send_about(1, NULL, 0,
                                (Message){.method = "buffer.write", .data = {data, sizeof data}});
        status = channel_wait_for_end(channel);
    } else {
        status = channel_wait(channel, task->shared);
    }
    return status == CLMUX_DEVICE_ERROR ? NULL : "a wait ended with another status";
}

TEST(a_lost_worker_ends_every_wait_when_callers_use_threads)
{
    open_channel(CLMUX_ISOLATED);
    channel_start_rings(channel);
    create(1, KIB(64));
    Request endless = {0};
    Noted behind = {.request.on_answer = note};
    OK(send_about(1, "version", 1000000, (Message){.method = "buffer.wait", .request = &endless}));
    OK(send_about(1, NULL, 0, (Message){.method = "buffer.read", .request = &behind.request}));
    callbacks = 0;
    run_threads(THREADS, wait_for_loss, &endless);
    assert_int_equal(callbacks, 1);
    assert_int_equal(behind.status, CLMUX_DEVICE_ERROR);
    assert_non_null(strstr(channel_failure(channel)->message, "signal 9"));
    request_release(channel, &endless);
}

#define WITH_CHANNEL(name) cmocka_unit_test_setup_teardown(name, open_usual_channel, close_channel)

int run_channel_tests(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CHANNEL(callbacks_run_in_order_and_never_inside_a_send),
        WITH_CHANNEL(a_refusal_that_is_ignored_halts_nothing),
        WITH_CHANNEL(descriptors_reach_their_own_requests_when_callers_use_threads),
        WITH_CHANNEL(a_lost_worker_ends_every_wait_when_callers_use_threads),
    };
    return cmocka_run_group_tests_name("channel", tests, NULL, NULL);
}
