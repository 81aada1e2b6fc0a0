#include "client/c/transport/fault_lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/c/base/host.h"
#include "proto/checked.h"
#include "proto/frame.h"
#include "proto/wire.h"
#include "proto/writer.h"

/* Enough for the daemon's longest back-off and a new worker's start. */
#define PATIENCE_NS UINT64_C(3000000000)
#define ANSWER_BYTES_MAX MIB(64)

static bool ask(int fd, const struct sockaddr_un *address)
{
    static const char request[] = "\x94\x00\x01\xa6status\x90"; /* [0, 1, "status", []] */
    return connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
           send(fd, request, sizeof request - 1, MSG_NOSIGNAL) == sizeof request - 1;
}

static bool await_answer(int fd, Writer *answer)
{
    static const FrameLimits limits = {ANSWER_BYTES_MAX, ANSWER_BYTES_MAX, WIRE_DEPTH_MAX - 1};
    Frame frame = {0};
    FrameStatus found = FRAME_INCOMPLETE;
    uint64_t deadline = host_now_ns() + PATIENCE_NS;
    for (uint64_t now; found == FRAME_INCOMPLETE && (now = host_now_ns()) < deadline;) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
             (int)((deadline - now) / 1000000) + 1);
        char bytes[4096];
        ssize_t length = recv(fd, bytes, sizeof bytes, 0);
        if (length < 0 && errno == EAGAIN)
            continue;
        if (length <= 0)
            return false;
        writer_raw(answer, bytes, (size_t)length);
        if (answer->failed)
            return false;
        found = frame_scan(&frame, &limits, answer->bytes, answer->length);
    }
    return found == FRAME_COMPLETE;
}

static uint64_t as_number(const Value *value)
{
    Integer integer;
    return value && value_get_integer(value, &integer) ? integer.magnitude : 0;
}

static uint64_t number_of(const Value *fault, const char *key)
{
    return as_number(value_find(fault, key));
}

/* Whether the fault ended that worker, or one to which its clients had been handed over. */
static bool concerns(const Value *fault, uint64_t worker_pid)
{
    const Value *listed = value_find(fault, "former_pids");
    ValueList former = listed ? value_as_list(listed) : (ValueList){0};
    for (size_t i = 0; i < former.count; i++)
        if (as_number(&former.items[i]) == worker_pid)
            return true;
    return number_of(fault, "worker_pid") == worker_pid;
}

static bool text_under(const Value *fault, const char *key, Text *text)
{
    const Value *value = value_find(fault, key);
    return value && value_get_text(value, text);
}

static void explain(const Value *fault, Failure *failure)
{
    Text cause, kernel;
    char escaped[512];
    if (!text_under(fault, "cause", &cause))
        return;
    text_escape(escaped, sizeof escaped, cause);
    failure_format(failure, CLMUX_DEVICE_ERROR, "%s", escaped);
    if (text_under(fault, "kernel", &kernel))
        text_append(failure->message, sizeof failure->message, " (kernel %s of pid %" PRIu64 ")",
                    text_quote(kernel).chars, number_of(fault, "client_pid"));
    text_append(failure->message, sizeof failure->message,
                "; this worker's buffers are lost, so connect again");
}

static void find_fault(const Value *response, uint64_t worker_pid, Failure *failure)
{
    ValueList parts = value_as_list(response);
    const Value *listed = parts.count == 4 ? value_find(&parts.items[3], "faults") : NULL;
    ValueList faults = listed ? value_as_list(listed) : (ValueList){0};
    for (size_t i = 0; i < faults.count; i++) {
        if (concerns(&faults.items[i], worker_pid)) {
            explain(&faults.items[i], failure);
            return;
        }
    }
}

void fault_look_up(const struct sockaddr_un *address, uint64_t worker_pid, Failure *failure)
{
    int fd = worker_pid ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd < 0)
        return;
    Writer answer = {0};
    msgpack_zone zone;
    if (ask(fd, address) && await_answer(fd, &answer) &&
        msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE)) {
        Value response;
        if (value_decode(answer.bytes, answer.length, &zone, &response))
            find_fault(&response, worker_pid, failure);
        msgpack_zone_destroy(&zone);
    }
    writer_deinit(&answer);
    close(fd);
}
