#include "daemon/supervisor/arrival.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/common/envelope.h"
#include "daemon/common/log.h"
#include "daemon/supervisor/child.h"
#include "proto/frame.h"

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Arrival, poll));
}

void arrival_free(Arrival *arrival)
{
    list_remove(&arrival->link);
    uv_close((uv_handle_t *)&arrival->poll, on_closed);
    descriptors_close(&arrival->fds);
}

void arrival_refuse(Arrival *arrival, const Error *error)
{
    const ControlClient *client = &arrival->client;
    log_warning("refused pid %d of uid %u: %s", client->pid, arrival->wanted.uid, error->message);
    Writer answer = {0};
    envelope_write_error(&answer, frame_peek_msgid(client->received, client->length), error,
                         (ErrorDetails){0});
    if (!answer.failed)
        send(arrival->fds.fds[0], answer.bytes, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    writer_deinit(&answer);
    arrival_free(arrival);
}

void arrival_route(Arrival *arrival)
{
    Error error;
    Child *child = child_for(arrival->supervisor, arrival->wanted, &error);
    arrival->attempts++;
    if (child)
        child_hand_over(child, arrival);
    else
        arrival_refuse(arrival, &error);
}

/* Anything amiss is left for the worker to find and explain, on the default device. */
static void read_hello(Arrival *arrival, size_t length)
{
    msgpack_zone zone;
    if (!msgpack_zone_init(&zone, WIRE_HELLO_BYTES))
        return;
    Value message;
    Envelope envelope;
    const Value *arguments;
    Error ignored;
    if (value_decode(arrival->client.received, length, &zone, &message) &&
        envelope_parse(&message, &envelope, &ignored) && text_is(envelope.method, "hello") &&
        envelope_arguments(&envelope, &arguments, &ignored)) {
        const DeviceInfo *device = device_list_select(&arrival->supervisor->devices,
                                                      value_find(arguments, "device"), &ignored);
        const Value *isolated = value_find(arguments, "isolated");
        if (device)
            arrival->wanted.device = device->index;
        if (isolated)
            value_to_bool(isolated, &arrival->wanted.isolated, &ignored);
    }
    msgpack_zone_destroy(&zone);
}

static bool is_admitted(const Arrival *arrival, Error *error)
{
    uint32_t uid = arrival->wanted.uid;
    return uid == geteuid() || uid == 0 ||
           error_set(error, ERROR_PERMISSION_DENIED,
                     "this daemon belongs to uid %u, and you are uid %u; start your own clmuxd",
                     geteuid(), uid);
}

/* Reading rather than peeking keeps a partial message from waking the loop again and again. */
static void on_readable(uv_poll_t *poll, int status, int events)
{
    static const FrameLimits limits = {WIRE_HELLO_BYTES, WIRE_HELLO_BYTES, WIRE_DEPTH_MAX};
    (void)events;
    Arrival *arrival = CONTAINER_OF(poll, Arrival, poll);
    ControlClient *client = &arrival->client;
    ssize_t length = recv(arrival->fds.fds[0], client->received + client->length,
                          sizeof client->received - client->length, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN && status == 0)
        return;
    if (length < 0 || (length == 0 && client->length == 0)) {
        arrival_free(arrival);
        return;
    }
    client->length += (uint32_t)length;

    Frame frame = {0};
    FrameStatus first = frame_scan(&frame, &limits, client->received, client->length);
    if (first == FRAME_INCOMPLETE && length > 0 && client->length < sizeof client->received)
        return;
    uv_poll_stop(poll);
    if (first == FRAME_COMPLETE)
        read_hello(arrival, frame.length);
    Error error;
    if (is_admitted(arrival, &error))
        arrival_route(arrival);
    else
        arrival_refuse(arrival, &error);
}

static void identify_process(Arrival *arrival, pid_t pid)
{
    ControlClient *client = &arrival->client;
    client->pid = pid;
    /* A client in a pid namespace that the daemon cannot see has pid 0. */
    if (pid == 0)
        return;
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd >= 0)
        arrival->fds.fds[arrival->fds.count++] = pidfd;

    Path path;
    path_format(&path, "/proc/%d/comm", pid);
    int fd = open(path.chars, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, client->name, sizeof client->name);
    if (length > 0)
        client->name[length - 1] = '\0';
    descriptor_close(&fd);
}

void arrival_begin(Supervisor *supervisor, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    Arrival *arrival = calloc(1, sizeof *arrival);
    if (!arrival || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        uv_poll_init(supervisor->loop, &arrival->poll, fd) < 0) {
        free(arrival);
        close(fd);
        return;
    }
    Error unused;
    arrival->supervisor = supervisor;
    arrival->fds = (Descriptors){1, {fd}};
    arrival->wanted.uid = peer.uid;
    arrival->wanted.device = device_list_select(&supervisor->devices, NULL, &unused)->index;
    identify_process(arrival, peer.pid);
    list_init(&arrival->link);
    list_append(&supervisor->arrivals, &arrival->link);
    uv_poll_start(&arrival->poll, UV_READABLE, on_readable);
}
