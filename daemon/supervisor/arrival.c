#include "daemon/supervisor/arrival.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/envelope.h"
#include "daemon/common/heap_trim.h"
#include "daemon/common/interrupter.h"
#include "daemon/common/log.h"
#include "daemon/supervisor/admission.h"
#include "daemon/supervisor/child.h"
#include "daemon/supervisor/upgrade.h"
#include "proto/checked.h"
#include "proto/frame.h"

/* How long a refused client has to send its first message and read the answer. */
#define LINGER_MS 1000
#define LINGERERS_MAX 32
/* How long a client waits to be told from an offender. It normally takes no time at all. */
#define IDENTIFYING_MS_MAX 250

static void on_closed(uv_handle_t *handle)
{
    Arrival *arrival = handle->data;
    if (--arrival->open_handles > 0)
        return;
    free(arrival);
    heap_trim_remove_client();
}

static void stop_waiting(Arrival *arrival)
{
    if (arrival->user)
        arrival->user->arrivals--;
    arrival->user = NULL;
    uv_timer_stop(&arrival->deadline);
    uv_poll_stop(&arrival->poll);
}

void arrival_free(Arrival *arrival)
{
    interrupter_arm();
    stop_waiting(arrival);
    arrival->supervisor->refused_count -= arrival->refusal.code != ERROR_NONE;
    list_remove(&arrival->link);
    uv_close((uv_handle_t *)&arrival->poll, on_closed);
    uv_close((uv_handle_t *)&arrival->deadline, on_closed);
    descriptors_close(&arrival->fds);
}

static void send_refusal(Arrival *arrival)
{
    const ControlClient *client = &arrival->client;
    if (arrival->is_answered)
        return;
    arrival->is_answered = true;
    Writer answer = {0};
    envelope_write_error(&answer, frame_peek_msgid(client->received, client->length),
                         &arrival->refusal, (ErrorDetails){0});
    if (!answer.failed)
        send(arrival->fds.fds[0], answer.bytes, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    writer_deinit(&answer);
    shutdown(arrival->fds.fds[0], SHUT_WR);
}

static void dismiss(Arrival *arrival)
{
    send_refusal(arrival);
    arrival_free(arrival);
}

static void on_linger_over(uv_timer_t *timer)
{
    dismiss(timer->data);
}

/* Anyone who can reach the socket can be refused, so the log gets one line a second at most. */
static void note_refusal(const Arrival *arrival)
{
    Supervisor *supervisor = arrival->supervisor;
    User *user = user_find(supervisor, arrival->wanted.uid);
    ++*(user ? &user->refusals : &supervisor->strangers);
    if (uv_hrtime() - supervisor->refusal_logged_ns < NS_PER_SECOND)
        return;
    supervisor->refusal_logged_ns = uv_hrtime();
    log_warning("refused pid %d of uid %u: %s", arrival->client.pid, arrival->wanted.uid,
                arrival->refusal.message);
}

static void on_readable(uv_poll_t *poll, int status, int events);

/* Closing at once would fail the client's write, and most would then never read the reason. */
static void turn_away(Arrival *arrival, const Error *error)
{
    Supervisor *supervisor = arrival->supervisor;
    stop_waiting(arrival);
    if (supervisor->refused_count == LINGERERS_MAX)
        dismiss(CONTAINER_OF(supervisor->refused.next, Arrival, link));
    supervisor->refused_count++;
    list_append(&supervisor->refused, &arrival->link);
    arrival->refusal = *error;
    note_refusal(arrival);
    uv_timer_start(&arrival->deadline, on_linger_over, LINGER_MS, 0);
    uv_poll_start(&arrival->poll, UV_READABLE, on_readable);
}

void arrival_refuse(Arrival *arrival, const Error *error)
{
    turn_away(arrival, error);
    send_refusal(arrival);
}

/* An isolated worker for an offender that has not asked for one, or NULL. */
static Child *move_out(const Arrival *arrival)
{
    Error unused;
    WorkerIdentity wanted = arrival->wanted;
    const User *user = user_find(arrival->supervisor, wanted.uid);
    if (wanted.isolated || !offenders_include(&user->offenders, arrival->client.pid))
        return NULL;
    wanted.isolated = wanted.is_moved_out = true;
    return child_for(arrival->supervisor, wanted, &unused);
}

void arrival_answer(Arrival *arrival, Text result)
{
    Writer answer = {0};
    envelope_write_success(&answer,
                           frame_peek_msgid(arrival->client.received, arrival->client.length));
    writer_append(&answer, result);
    if (!answer.failed)
        send(arrival->fds.fds[0], answer.bytes, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    writer_deinit(&answer);
    arrival_free(arrival);
}

bool arrivals_must_wait(const Supervisor *supervisor, WorkerIdentity wanted)
{
    LIST_EACH (const Child, child, &supervisor->children, link)
        if (workers_are_alike(&child->identity, &wanted) &&
            (child->holds_arrivals || (child->is_reserved && !child_find(supervisor, wanted))))
            return true;
    /* A worker that started now would have no part in the upgrade. */
    return supervisor->upgrade && !child_find(supervisor, wanted);
}

void arrivals_route_held(Supervisor *supervisor)
{
    List held;
    list_init(&held);
    if (!supervisor->is_stopping)
        list_append_all(&held, &supervisor->held);
    for (Arrival *arrival; (arrival = LIST_FIRST(&held, Arrival, link));) {
        stop_waiting(arrival);
        arrival_route(arrival);
    }
}

static bool hold(Arrival *arrival)
{
    Supervisor *supervisor = arrival->supervisor;
    User *user = user_find(supervisor, arrival->wanted.uid);
    bool may_move_out =
        supervisor->upgrade && offenders_include(&user->offenders, arrival->client.pid);
    if (!may_move_out && !arrivals_must_wait(supervisor, arrival->wanted))
        return false;
    arrival->user = user;
    user->arrivals++;
    list_append(&supervisor->held, &arrival->link);
    return true;
}

void arrival_route(Arrival *arrival)
{
    if (hold(arrival))
        return;
    Error error;
    Child *child = move_out(arrival);
    if (!child)
        child = child_for(arrival->supervisor, arrival->wanted, &error);
    arrival->attempts++;
    if (child)
        child_take_arrival(child, arrival);
    else
        arrival_refuse(arrival, &error);
}

static void route_once_identified(uv_timer_t *timer)
{
    Arrival *arrival = timer->data;
    if (offenders_are_undecided(&arrival->user->offenders, arrival->client.pid) &&
        uv_hrtime() - arrival->connected_ns < IDENTIFYING_MS_MAX * NS_PER_MS) {
        uv_poll_stop(&arrival->poll);
        uv_timer_start(timer, route_once_identified, 1, 0);
        return;
    }
    stop_waiting(arrival);
    if (arrival->wants_upgrade)
        upgrade_begin(arrival);
    else
        arrival_route(arrival);
}

/* Anything amiss is left for the worker to find and explain, on the default device. */
static void read_first_message(Arrival *arrival, size_t length)
{
    msgpack_zone zone;
    if (!msgpack_zone_init(&zone, WIRE_HELLO_BYTES))
        return;
    Value message;
    Envelope envelope;
    const Value *arguments;
    Error ignored;
    bool is_valid = value_decode(arrival->client.received, length, &zone, &message) &&
                    envelope_parse(&message, &envelope, &ignored) &&
                    envelope_arguments(&envelope, &arguments, &ignored);
    arrival->wants_upgrade = is_valid && envelope.is_request &&
                             text_is(envelope.method, "upgrade") &&
                             (!arguments || arguments->via.map.size == 0);
    if (is_valid && text_is(envelope.method, "hello")) {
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

/* An upgrade takes no place among --user-connections, and may be what raises that limit. */
static bool may_only_upgrade(const Arrival *arrival)
{
    return arrival->refusal.code == ERROR_QUOTA_EXCEEDED && user_is_privileged(arrival->wanted.uid);
}

/* Acts on the first message, if it is whole or no more of it can come. */
static void consider(Arrival *arrival, bool has_ended)
{
    static const FrameLimits limits = {WIRE_HELLO_BYTES, WIRE_HELLO_BYTES, WIRE_DEPTH_MAX};
    const ControlClient *client = &arrival->client;
    Frame frame = {0};
    FrameStatus first = frame_scan(&frame, &limits, client->received, client->length);
    if (first == FRAME_INCOMPLETE && !has_ended && client->length < sizeof client->received)
        return;
    if (first == FRAME_COMPLETE && (!arrival->refusal.code || may_only_upgrade(arrival)))
        read_first_message(arrival, frame.length);
    if (!arrival->refusal.code) {
        route_once_identified(&arrival->deadline);
    } else if (arrival->wants_upgrade && !arrival->is_answered) {
        arrival->supervisor->refused_count--;
        arrival->refusal = (Error){0};
        list_remove(&arrival->link);
        stop_waiting(arrival);
        upgrade_begin(arrival);
    } else {
        send_refusal(arrival);
    }
}

/* Reading rather than peeking keeps a partial message from waking the loop again and again. */
static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Arrival *arrival = CONTAINER_OF(poll, Arrival, poll);
    ControlClient *client = &arrival->client;
    if (arrival->is_answered)
        client->length = 0;
    interrupter_arm();
    ssize_t length = recv(arrival->fds.fds[0], client->received + client->length,
                          sizeof client->received - client->length, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN && status == 0)
        return;
    if (length < 0 || (length == 0 && client->length == 0)) {
        arrival_free(arrival);
        return;
    }
    client->length += (uint32_t)length;
    consider(arrival, length == 0);
}

/* A client may connect long before it has anything to say. It gives way only when its user needs
 * the connection, and only once it has been silent for --message-timeout. */
static bool evict_silent(Supervisor *supervisor, uid_t uid)
{
    uint64_t timeout_ns = supervisor->settings.message_timeout_ns;
    LIST_EACH (Arrival, silent, &supervisor->arrivals, link) {
        if (!silent->user || silent->wanted.uid != uid)
            continue;
        if (uv_hrtime() - silent->connected_ns < timeout_ns)
            return false;
        Error error;
        error_format(&error, ERROR_BAD_MESSAGE,
                     "no whole message came within --message-timeout (%g s) of connecting, and "
                     "--user-connections is reached; send hello to keep a connection for later",
                     (double)timeout_ns / NS_PER_SECOND);
        arrival_refuse(silent, &error);
        return true;
    }
    return false;
}

/* Starting a worker takes descriptors too, so the last ones are not for clients. Those that have
 * been silent longest give way, and `fd` moves to the place of one. */
static bool make_room(Supervisor *supervisor, int *fd, Error *error)
{
    while (descriptor_is_reserved(*fd, DESCRIPTORS_RESERVED + LINGERERS_MAX)) {
        error_format(
            error, ERROR_OUT_OF_MEMORY,
            "the daemon is out of descriptors; try again, or raise its limit on open files");
        Arrival *silent = LIST_FIRST(&supervisor->arrivals, Arrival, link);
        if (!silent)
            return false;
        arrival_refuse(silent, error);
        arrival_free(silent);
        int moved = fcntl(*fd, F_DUPFD_CLOEXEC, 0);
        if (moved < 0)
            return false;
        close(*fd);
        *fd = moved;
    }
    return true;
}

static void identify_process(Arrival *arrival, pid_t pid)
{
    ControlClient *client = &arrival->client;
    /* A client in a pid namespace that the daemon cannot see has pid 0. */
    if (pid == 0)
        return;
    client->is_niced = getpriority(PRIO_PROCESS, (id_t)pid) > 0;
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

/* Takes over the socket. NULL if out of memory. */
static Arrival *arrival_new(Supervisor *supervisor, int fd, const struct ucred *peer)
{
    Arrival *arrival = calloc(1, sizeof *arrival);
    if (!arrival || uv_poll_init(supervisor->loop, &arrival->poll, fd) < 0) {
        free(arrival);
        close(fd);
        return NULL;
    }
    heap_trim_add_client();
    uv_timer_init(supervisor->loop, &arrival->deadline);
    arrival->poll.data = arrival->deadline.data = arrival;
    arrival->open_handles = 2;
    list_init(&arrival->link);
    Error unused;
    arrival->supervisor = supervisor;
    arrival->fds = (Descriptors){1, {fd}};
    arrival->client.pid = peer->pid;
    arrival->wanted.uid = peer->uid;
    arrival->wanted.device = device_list_select(&supervisor->devices, NULL, &unused)->index;
    return arrival;
}

void arrival_begin(Supervisor *supervisor, int fd, Text received)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    interrupter_arm();
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
        close(fd);
        return;
    }
    Error error;
    User *user = admission_check(supervisor, fd, &peer, &error);
    if (!user && error.code == ERROR_QUOTA_EXCEEDED && evict_silent(supervisor, peer.uid))
        user = admission_check(supervisor, fd, &peer, &error);
    bool is_admitted = user && make_room(supervisor, &fd, &error);
    Arrival *arrival = arrival_new(supervisor, fd, &peer);
    if (!arrival)
        return;
    arrival->client.length = (uint32_t)min_u64(received.length, sizeof arrival->client.received);
    memcpy(arrival->client.received, received.chars, arrival->client.length);
    if (!is_admitted) {
        turn_away(arrival, &error);
        return;
    }
    arrival->user = user;
    user->arrivals++;
    identify_process(arrival, peer.pid);
    offenders_on_connection(&user->offenders, peer.pid);
    list_append(&supervisor->arrivals, &arrival->link);
    arrival->connected_ns = uv_hrtime();
    uv_poll_start(&arrival->poll, UV_READABLE, on_readable);
    if (received.length)
        consider(arrival, false);
}
