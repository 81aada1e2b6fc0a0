/* Answers that a healthy daemon cannot be made to give, from a peer that plays back a script. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/text.h"
#include "proto/writer.h"
#include "tests/client/support.h"

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})
#define GREETING "\x94\x01\x01\xc0\x81\xa7version\x01"
#define PARTING                                                                                    \
    "\x94\x01\x00\x92\xac"                                                                         \
    "device_error\xa7on fire\xc0"

typedef enum {
    THEN_CLOSE,
    THEN_READ, /* only once the whole script is sent */
} Ending;

static pid_t peer;

static bool ends_between_messages(const Writer *input)
{
    const FrameLimits limits = {GIB(1), GIB(1), WIRE_DEPTH_MAX};
    for (size_t at = 0; at < input->length;) {
        Frame frame = {0};
        if (frame_scan(&frame, &limits, input->bytes + at, input->length - at) != FRAME_COMPLETE)
            return false;
        at += frame.length;
    }
    return true;
}

/* Its exit status says whether it was left with part of a message. */
static _Noreturn void play(int listener, Text script, Ending ending)
{
    char bytes[4096];
    alarm(60);
    int fd = accept(listener, NULL, NULL);
    bool ok = read(fd, bytes, sizeof bytes) > 0 &&
              write(fd, script.chars, script.length) == (ssize_t)script.length;
    Writer input = {0};
    for (ssize_t length; ok && ending == THEN_READ && (length = read(fd, bytes, sizeof bytes)) > 0;)
        writer_raw(&input, bytes, (size_t)length);
    _exit(!ends_between_messages(&input));
}

static void stop_peer(void)
{
    if (peer > 0 && kill(peer, SIGKILL) == 0)
        waitpid(peer, NULL, 0);
    peer = 0;
}

static clmux_status meet_with(Text script, Ending ending, uint64_t flags)
{
    stop_peer();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/peer", scratch);
    unlink(address.sun_path);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    peer = fork();
    if (peer == 0)
        play(listener, script, ending);
    close(listener);
    clmux_disconnect(gpu);
    clmux_status status = connect_to(address.sun_path, flags, &gpu);
    if (ending == THEN_CLOSE)
        stop_peer();
    return status;
}

static clmux_status meet(Text script, Ending ending)
{
    return meet_with(script, ending, CLMUX_UNBUFFERED);
}

TEST(parting_error_is_found_by_a_read_or_a_write)
{
    FAILS(meet(BYTES(PARTING), THEN_CLOSE), CLMUX_DEVICE_ERROR, "on fire");
    OK(meet(BYTES(GREETING PARTING), THEN_READ));
    FAILS(clmux_sync(gpu), CLMUX_DEVICE_ERROR, "on fire");
    OK(meet(BYTES(GREETING PARTING), THEN_CLOSE));
    FAILS(clmux_notify(gpu, "free", NULL, 0), CLMUX_DEVICE_ERROR, "on fire");
    FAILS(clmux_flush(gpu), CLMUX_DEVICE_ERROR, "on fire");
}

TEST(nonsense_ends_the_connection)
{
    const Text scripts[] = {
        BYTES(GREETING "\xc1"),
        BYTES(GREETING "HTTP/1.1"),
        BYTES(GREETING "\x93\x01\x02\xc0"),
        BYTES(GREETING "\x94\x00\x02\xc0\xc0"),
        BYTES(GREETING "\x94\x01\x09\xc0\xc0"),
        BYTES(GREETING "\x94\x01\x02\x07\xc0"),
        BYTES(GREETING "\xdd\xff\xff\xff\xff"),
        BYTES(GREETING "\x94\x01\x02\xc0\xc0"),
        BYTES(GREETING "\x94\x01\x02\xc0\x81\xa4\x64\x61ta\xc4\x02xx"), /* one byte too many */
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        char element;
        OK(meet(scripts[i], THEN_READ));
        FAILS(clmux_buffer_read(gpu, new_buffer(CLMUX_U8, 1, NULL), 0, 1, &element),
              CLMUX_PROTOCOL_ERROR, "");
        assert_int_equal(clmux_connection_status(gpu), CLMUX_PROTOCOL_ERROR);
    }
    FAILS(meet(BYTES("\x94\x01\x01\xc0\xc0"), THEN_READ), CLMUX_PROTOCOL_ERROR, "version");
    FAILS(meet(BYTES("\x94\x01\x01"), THEN_CLOSE), CLMUX_DISCONNECTED, "closed");
}

TEST(every_error_code_has_its_status)
{
    for (clmux_status status = CLMUX_BAD_MESSAGE; status <= CLMUX_DEVICE_ERROR; status++) {
        char script[64];
        const char *name = clmux_status_name(status);
        int length = snprintf(script, sizeof script, "\x94\x01\x01\x92%c%s\xa3why\xc0",
                              0xa0 + (int)strlen(name), name);
        FAILS(meet((Text){script, (size_t)length}, THEN_READ), status, "why");
    }
    FAILS(meet(BYTES("\x94\x01\x01\x92\xa2ok\xa3why\xc0"), THEN_READ), CLMUX_UNKNOWN_ERROR,
          "why (code \"ok\")");
}

TEST(a_drivers_status_is_passed_on)
{
    OK(meet(BYTES(GREETING "\x94\x01\x02\x93\xb0invalid_argument\xa3why\x81\xad"
                           "driver_status\xd0\xca\xc0"),
            THEN_READ));
    assert_int_equal(clmux_error_driver_status(gpu), 0);
    FAILS(clmux_call(gpu, "any", NULL, 0, NULL), CLMUX_INVALID_ARGUMENT, "why");
    assert_int_equal(clmux_error_driver_status(gpu), -54);
}

TEST(an_older_daemon_has_no_queues_or_events)
{
    clmux_queue *queue;
    clmux_event *event;
    OK(meet(BYTES(GREETING), THEN_READ));
    FAILS(clmux_queue_create(gpu, &queue), CLMUX_UNSUPPORTED, "no queues");
    FAILS(clmux_event_mark(gpu, &event), CLMUX_UNSUPPORTED, "no events");
    assert_int_equal(clmux_connection_status(gpu), CLMUX_OK);
}

TEST(library_reads_while_it_writes)
{
    static const char head[] = GREETING "\x94\x01\x02\xc0\xc6\x00\x40\x00\x00"; /* 4 MiB of bin */
    size_t length = sizeof head - 1 + MIB(4);
    char *script = calloc(1, length);
    memcpy(script, head, sizeof head);
    OK(meet((Text){script, length}, THEN_READ));
    for (int i = 0; i < 32; i++)
        new_buffer(CLMUX_U8, KIB(128), script);
    clmux_value *result;
    OK(clmux_call(gpu, "any", NULL, 0, &result));
    assert_int_equal(clmux_value_length(result), MIB(4));
    clmux_value_free(result);
    free(script);
}

/* A caller may idle for any time between calls, while the daemon times an unfinished message. */
TEST(no_call_leaves_a_message_half_sent)
{
    const uint64_t sizes[] = {KIB(15), KIB(16), 240000, KIB(256), MIB(3)};
    unsigned char *data = random_bytes(MIB(3), 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        OK(meet_with(BYTES(GREETING), THEN_READ, CLMUX_NO_STAGING));
        clmux_buffer *buffer = new_buffer(CLMUX_U8, sizes[i], NULL);
        for (int round = 0; round < 3; round++)
            OK(clmux_buffer_write(gpu, buffer, 0, sizes[i], data));
        /* This drops whatever has not been sent, so the peer has what an idle caller leaves it. */
        clmux_disconnect(gpu);
        gpu = NULL;
        int outcome;
        assert_int_equal(waitpid(peer, &outcome, 0), peer);
        peer = 0;
        assert_int_equal(outcome, 0);
    }
    free(data);
}

TEST(values_of_every_type_are_reachable)
{
    /* {"k": {"l": [nil, true, 2^64 - 1, -2, 1.5, "s", <a NUL and an x>]}} */
    OK(meet(BYTES(GREETING "\x94\x01\x02\xc0\x81\xa1k\x81\xa1l\x97\xc0\xc3"
                           "\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xca\x3f\xc0\x00\x00"
                           "\xa1s\xc4\x02\x00x"),
            THEN_READ));
    clmux_value *root;
    OK(clmux_call(gpu, "any", NULL, 0, &root));
    const clmux_value *list = clmux_value_get(root, "k.l");
    for (clmux_type type = CLMUX_TYPE_NIL; type <= CLMUX_TYPE_BYTES; type++)
        assert_int_equal(clmux_value_type(clmux_value_at(list, type)), type);
    assert_true(clmux_value_bool(clmux_value_at(list, 1)));
    assert_int_equal(clmux_value_uint(clmux_value_at(list, 2)), UINT64_MAX);
    assert_int_equal(clmux_value_int(clmux_value_at(list, 2)), 0);
    assert_int_equal(clmux_value_uint(clmux_value_at(list, 3)), 0);
    assert_true(clmux_value_float(clmux_value_at(list, 3)) == -2);
    assert_true(clmux_value_float(clmux_value_at(list, 4)) == 1.5);
    assert_string_equal(clmux_value_string(clmux_value_at(list, 5)), "s");
    assert_memory_equal(clmux_value_string(clmux_value_at(list, 6)), "\0x", 3);
    assert_string_equal(clmux_value_key(root, 0), "k");
    assert_ptr_equal(clmux_value_at(clmux_value_at(root, 0), 0), list);
    assert_null(clmux_value_at(list, 7));
    assert_null(clmux_value_at(clmux_value_at(list, 5), 0));
    assert_null(clmux_value_key(list, 0));
    assert_null(clmux_value_string(clmux_value_get(root, "k.l.m.n")));
    clmux_value_free(root);
}

int run_peer_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(parting_error_is_found_by_a_read_or_a_write),
        CONNECTED(nonsense_ends_the_connection),
        CONNECTED(every_error_code_has_its_status),
        CONNECTED(a_drivers_status_is_passed_on),
        CONNECTED(an_older_daemon_has_no_queues_or_events),
        CONNECTED(library_reads_while_it_writes),
        CONNECTED(no_call_leaves_a_message_half_sent),
        CONNECTED(values_of_every_type_are_reachable),
    };
    int failures = cmocka_run_group_tests_name("peer", tests, NULL, NULL);
    stop_peer();
    return failures;
}
