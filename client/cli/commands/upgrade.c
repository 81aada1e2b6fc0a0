/* `clmux upgrade`. The request has to be the connection's first message, so that the supervisor
 * answers it itself. libclmux would say hello first, and so this speaks the protocol directly. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/c/transport/dial.h"
#include "client/cli/commands/commands.h"
#include "proto/error.h"
#include "proto/frame.h"
#include "proto/value.h"

/* Another hand-over has normally ended by then. */
#define BUSY_SECONDS 30
#define BUSY_PAUSE_US 100000

typedef struct {
    char bytes[4096];
    msgpack_zone zone;
    ErrorCode code;
    Text message;
    const Value *result;
} Outcome;

static bool receive(int fd, Outcome *outcome)
{
    static const FrameLimits limits = {sizeof outcome->bytes, sizeof outcome->bytes, 8};
    Frame frame = {0};
    FrameStatus status = FRAME_INCOMPLETE;
    for (size_t length = 0; status == FRAME_INCOMPLETE;) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        ssize_t more = recv(fd, outcome->bytes + length, sizeof outcome->bytes - length, 0);
        if (more == 0 || (more < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        length += more > 0 ? (size_t)more : 0;
        status = frame_scan(&frame, &limits, outcome->bytes, length);
    }
    Value answer;
    if (status != FRAME_COMPLETE ||
        !value_decode(outcome->bytes, frame.length, &outcome->zone, &answer) ||
        value_as_list(&answer).count != 4)
        return false;
    ValueList parts = value_as_list(&answer);
    WireError error;
    bool has_error = wire_error_read(&parts.items[2], &error);
    if (has_error)
        outcome->message = error.message;
    outcome->code = error_code_parse(has_error ? error.code : text_of(""));
    outcome->result = &parts.items[3];
    return true;
}

static ExitCode ask(const Invocation *invocation, Outcome *outcome)
{
    static const char request[] = "\x94\x00\x01\xa7upgrade\x90"; /* [0, 1, "upgrade", []] */
    struct sockaddr_un address;
    Failure failure = {0};
    int fd = dial(invocation->options[OPTION_SOCKET], &address, &failure);
    if (fd < 0)
        return cli_error(CLI_NO_DAEMON, "%s", failure.message);
    /* A refusal can come before the request has been sent. */
    send(fd, request, sizeof request - 1, MSG_NOSIGNAL);
    bool is_answered = receive(fd, outcome);
    close(fd);
    return is_answered ? CLI_OK
                       : cli_error(CLI_FAILED, "the daemon closed the connection; see its log");
}

static uint64_t count_of(const Value *result, const char *key)
{
    const Value *value = value_find(result, key);
    Integer count = {0};
    if (value)
        value_get_integer(value, &count);
    return count.magnitude;
}

static ExitCode report(const Outcome *outcome)
{
    if (outcome->code == ERROR_UNKNOWN_METHOD)
        return cli_error(CLI_NEEDS_RESTART,
                         "this daemon is too old to hand its clients over; restart it instead");
    const Value *version = value_find(outcome->result, "version"),
                *pause = value_find(outcome->result, "pause_seconds");
    Text release;
    double seconds;
    if (!version || !pause || !value_get_text(version, &release) ||
        !value_get_double(pause, &seconds))
        return cli_error(CLI_FAILED, "%.*s", (int)outcome->message.length, outcome->message.chars);
    char shown[64];
    text_escape(shown, sizeof shown, release);
    uint64_t connections = count_of(outcome->result, "connections");
    printf("clmuxd %s is serving as pid %" PRIu64 ". It took over %" PRIu64
           " connection%s, in a pause of %.3f s.\n",
           shown, count_of(outcome->result, "pid"), connections, connections == 1 ? "" : "s",
           seconds);
    return CLI_OK;
}

ExitCode command_upgrade(const Invocation *invocation)
{
    Outcome outcome = {.message = text_of("the daemon's answer cannot be understood")};
    cli_need(msgpack_zone_init(&outcome.zone, MSGPACK_ZONE_CHUNK_SIZE) ? &outcome : NULL);
    double started = cli_seconds();
    ExitCode code;
    while ((code = ask(invocation, &outcome)) == CLI_OK && outcome.code == ERROR_BUSY &&
           cli_seconds() - started < BUSY_SECONDS)
        usleep(BUSY_PAUSE_US);
    if (code == CLI_OK)
        code = report(&outcome);
    msgpack_zone_destroy(&outcome.zone);
    return code;
}
