/* Framing and every method, from a client's socket to the device and back. A hand-over can come at
 * any point, and whatever the donor then writes, the heir must accept. */
#include <errno.h>
#include <unistd.h>

#include "daemon/clients/client.h"
#include "daemon/common/envelope.h"
#include "proto/checked.h"
#include "proto/frame.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/rig.h"

typedef struct {
    int fd;
    bool is_shut_out; /* the daemon takes no more input */
    bool has_ended;   /* the daemon has closed its side */
    Writer sent, received;
} Peer;

static msgpack_zone *zone;

static bool receive(Peer *client)
{
    static char bytes[KIB(64)];
    size_t before = client->received.length;
    ssize_t length;
    while ((length = recv(client->fd, bytes, sizeof bytes, 0)) > 0)
        writer_raw(&client->received, bytes, (size_t)length);
    client->has_ended = length == 0 || errno != EAGAIN;
    return client->received.length > before;
}

static void settle(Peer *client)
{
    do
        rig_settle();
    while (receive(client));
}

/* An operation that could be fused waits a millisecond or two for the next message. */
static bool awaits_next_message(void)
{
    LIST_EACH (const Client, client, &rig_engine()->clients, link)
        if (!list_is_empty(&client->arrivals))
            return true;
    return false;
}

static void transmit(Peer *client, const void *bytes, size_t length)
{
    ssize_t sent = client->is_shut_out ? 0 : send(client->fd, bytes, length, MSG_NOSIGNAL);
    if (sent > 0)
        writer_raw(&client->sent, bytes, (size_t)sent);
    client->is_shut_out = sent != (ssize_t)length;
}

static bool take_message(Text *rest, Value *message)
{
    static const FrameLimits limits = {MIB(64), MIB(1), WIRE_DEPTH_MAX};
    Frame frame = {0};
    if (!rest->length || frame_scan(&frame, &limits, rest->chars, rest->length) != FRAME_COMPLETE)
        return false;
    EXPECT(value_decode(rest->chars, frame.length, zone, message));
    *rest = (Text){rest->chars + frame.length, rest->length - frame.length};
    return true;
}

static bool take_request(Text *rest, Envelope *request)
{
    Value message;
    Error error;
    while (take_message(rest, &message) && envelope_parse(&message, request, &error))
        if (request->is_request)
            return true;
    return false;
}

static ErrorCode check_error(const Value *error)
{
    ValueList parts = value_as_list(error);
    Text name = {0}, message = {0};
    EXPECT(parts.count == 2 || (parts.count == 3 && value_is_map(&parts.items[2])));
    EXPECT(value_get_text(&parts.items[0], &name) && value_get_text(&parts.items[1], &message));
    ErrorCode code = error_code_parse(name);
    EXPECT(text_is(name, error_code_name(code)) && code != ERROR_DEVICE_ERROR);
    expect_printable(message);
    return code;
}

static bool has_sent(const Peer *client, const char *method)
{
    return client->sent.length &&
           memmem(client->sent.bytes, client->sent.length, method, strlen(method));
}

/* One answer for each request, up to a bad_message that ends them. They are in order, unless
 * something belongs to another queue or to none. */
static void check_answers(const Peer *client)
{
    Text sent = {client->sent.bytes, client->sent.length};
    Text received = {client->received.bytes, client->received.length};
    bool is_excused = has_sent(client, "buffer.wait") || has_sent(client, "ring.start");
    bool is_in_order = !has_sent(client, "queue.create") && !has_sent(client, "event.");
    EXPECT(client->has_ended || is_excused);
    Envelope request;
    for (Value answer; take_message(&received, &answer);) {
        ValueList parts = value_as_list(&answer);
        EXPECT(parts.count == 4 && parts.items[0].via.u64 == 1);
        if (!value_is_nil(&parts.items[2])) {
            EXPECT(value_is_nil(&parts.items[3]));
            if (check_error(&parts.items[2]) == ERROR_BAD_MESSAGE) {
                EXPECT(received.length == 0 || has_sent(client, "ring.start"));
                return;
            }
        }
        EXPECT(take_request(&sent, &request) &&
               (!is_in_order || request.msgid == parts.items[1].via.u64));
    }
    EXPECT(is_excused || (received.length == 0 && !take_request(&sent, &request)));
}

static void play(Peer clients[2], const uint8_t *data, size_t size)
{
    static const char padding[KIB(64)];
    Peer *client = clients;
    for (size_t at = INPUT_HEADER_BYTES, turn = 0; at < size; turn++) {
        int escape = input_escape(data, size, at);
        size_t length = escape ? 2 : 1, most = data[1 + turn % 3];
        while (!escape && at + length < size && length != most &&
               !input_escape(data, size, at + length))
            length++;
        if (escape == ESCAPE_OTHER_CLIENT)
            client = &clients[client == clients];
        else if (escape == ESCAPE_PADDING)
            transmit(client, padding, sizeof padding);
        else if (escape == ESCAPE_HAND_OVER)
            rig_hand_over();
        else
            transmit(client, data + at, length);
        at += length;
        if (data[0] & FLAG_HASTY)
            rig_turn();
        else
            settle(client);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= INPUT_HEADER_BYTES)
        return 0;
    zone = msgpack_zone_new(KIB(16));
    rig_select(data[0] & FLAG_DISCRETE);
    Peer clients[2] = {{.fd = rig_connect()}, {.fd = rig_connect()}};
    play(clients, data, size);
    /* Both have the same pid, and a killed client's answers end anywhere. */
    bool may_be_killed = has_sent(clients, "client.kill") || has_sent(clients + 1, "client.kill");
    for (Peer *client = clients; client < clients + 2; client++) {
        if (!(data[0] & FLAG_ABRUPT)) {
            shutdown(client->fd, SHUT_WR);
            for (settle(client); awaits_next_message(); settle(client))
                usleep(500);
            if (!may_be_killed)
                check_answers(client);
        }
        close(client->fd);
        writer_deinit(&client->sent);
        writer_deinit(&client->received);
    }
    rig_expect_empty();
    msgpack_zone_free(zone);
    return 0;
}
