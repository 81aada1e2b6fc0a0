#include "daemon/connections/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/clients/client_trace.h"
#include "daemon/common/heap_trim.h"
#include "daemon/common/log.h"
#include "daemon/connections/exchange.h"
#include "daemon/connections/stall.h"

/* How long a rejected client may go on writing, so that it gets to read the reason. */
#define LINGER_MS 1000

typedef struct {
    Exchange exchange;
    ExchangeState state;
    OutboxState output;
    Link link;
    Sink sink;

    int32_t pid;
    int fd, pidfd;
    uv_poll_t socket_poll, process_poll;
    uv_timer_t linger;
    Stall stall;
    int open_handles;
    int events; /* that the socket is polled for */

    bool peer_has_shut_down; /* its sending side; there may still be input to read */
    bool input_has_ended;
    bool is_winding_down;
    bool is_announced; /* the supervisor counts it */
} Connection;

static Connection *connection_of(Client *client)
{
    return CONTAINER_OF(client, Connection, exchange.client);
}

static void on_handle_closed(uv_handle_t *handle)
{
    Connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    free(connection);
    heap_trim_remove_client();
}

static void close_handle(void *pointer)
{
    uv_handle_t *handle = pointer;
    if (handle->data)
        uv_close(handle, on_handle_closed);
}

static void connection_close(Connection *connection)
{
    const Runtime *runtime = connection->exchange.client.runtime;
    log_debug("pid %d of uid %u has gone", connection->pid, runtime->identity.uid);
    if (connection->is_announced)
        channel_send_token(runtime->supervisor, CONTROL_CLOSED, 0);
    stall_end(&connection->stall);
    link_deinit(&connection->link);
    exchange_deinit(&connection->exchange);
    close_handle(&connection->socket_poll);
    close_handle(&connection->process_poll);
    close_handle(&connection->linger);
    descriptor_close(&connection->fd);
    descriptor_close(&connection->pidfd);
}

static bool wants_input(const Connection *connection)
{
    return !connection->input_has_ended &&
           (connection->state == EXCHANGE_NEEDS_INPUT || connection->state == EXCHANGE_REJECTED);
}

static void on_socket(uv_poll_t *poll, int status, int events);
static void on_rings(Link *link, int events);

/* Changing the events costs system calls, so reading is switched off only once it gets in the way.
 * No client sends urgent data: asking for it is how libuv is made to report a hang-up alone. */
static void update_events(Connection *connection, bool stop_reading)
{
    int events = UV_PRIORITIZED;
    if (wants_input(connection) || (!stop_reading && (connection->events & UV_READABLE)))
        events |= UV_READABLE;
    if (connection->output == OUTBOX_AWAITS_SOCKET)
        events |= UV_WRITABLE;
    if (!connection->peer_has_shut_down)
        events |= UV_DISCONNECT;
    if (link_uses_rings(&connection->link))
        events = link_watch_rings(&connection->link, wants_input(connection), events & UV_WRITABLE);
    if (events != connection->events)
        uv_poll_start(&connection->socket_poll, events, on_socket);
    connection->events = events;
}

static void on_linger_over(uv_timer_t *timer)
{
    connection_close(timer->data);
}

static ssize_t send_to_link(Sink *sink, struct iovec *parts, size_t count, int attached)
{
    return link_send(&CONTAINER_OF(sink, Connection, sink)->link, parts, count, attached);
}

/* Sends what is due, and decides what to wait for next. May close the connection. */
static void settle(Connection *connection)
{
    Exchange *exchange = &connection->exchange;
    if (exchange->client.runtime->failed || exchange->client.pauses)
        return;
    while ((connection->output = exchange_send(exchange, &connection->sink)) == OUTBOX_STARTS_RINGS)
        link_start_rings(&connection->link, &exchange->client, on_rings);

    bool is_rejected = connection->state == EXCHANGE_REJECTED;
    bool is_done = connection->output == OUTBOX_EMPTY && connection->input_has_ended &&
                   (is_rejected || connection->state == EXCHANGE_NEEDS_INPUT);
    if (is_done || connection->output == OUTBOX_BROKEN) {
        connection_close(connection);
        return;
    }
    if (is_rejected && connection->output == OUTBOX_EMPTY &&
        !uv_is_active((uv_handle_t *)&connection->linger)) {
        shutdown(connection->fd, SHUT_WR);
        uv_timer_start(&connection->linger, on_linger_over, LINGER_MS, 0);
    }
    update_events(connection, false);
}

static void run_sender(Task *task)
{
    settle(connection_of(CONTAINER_OF(task, Client, sender)));
}

static void serve_soon(Connection *connection)
{
    if (connection->state == EXCHANGE_NEEDS_INPUT)
        connection->state = EXCHANGE_WAITS;
    task_wake(&connection->exchange.client.reader);
}

static bool drop_stalled(Stall *stall)
{
    Connection *connection = CONTAINER_OF(stall, Connection, stall);
    Exchange *exchange = &connection->exchange;
    const Settings *settings = &exchange->client.runtime->settings;
    /* With input waiting, it is the daemon that is late. */
    if (link_has_input(&connection->link)) {
        serve_soon(connection);
        return false;
    }
    Error error;
    error_format(&error, ERROR_BAD_MESSAGE,
                 "a message was still unfinished, at %zu bytes, after --message-timeout (%g s), "
                 "and such messages hold more than --stalled-bytes (%s)",
                 inbox_pending(&exchange->inbox).length,
                 (double)settings->message_timeout_ns / NS_PER_SECOND,
                 text_bytes(settings->stalled_bytes).chars);
    connection->state = exchange_reject(exchange, &error);
    task_wake(&exchange->client.sender);
    return true;
}

static void run_reader(Task *task)
{
    Connection *connection = connection_of(CONTAINER_OF(task, Client, reader));
    Exchange *exchange = &connection->exchange;
    if (exchange->client.pauses)
        return;
    if (connection->state != EXCHANGE_REJECTED)
        connection->state = exchange_serve(exchange);

    size_t left = inbox_pending(&exchange->inbox).length;
    if (connection->state == EXCHANGE_NEEDS_INPUT && connection->input_has_ended && left &&
        !connection->is_winding_down) {
        Error error;
        error_format(&error, ERROR_BAD_MESSAGE, "the input ended %zu bytes into a message", left);
        connection->state = exchange_reject(exchange, &error);
    }
    /* The time counts only while the daemon is reading, so its own back-pressure never does. */
    const HostMemory *held = exchange->inbox.large;
    if (connection->state == EXCHANGE_NEEDS_INPUT && held)
        stall_note(&connection->stall, task->runtime, exchange->client.received, held->size);
    else
        stall_end(&connection->stall);
    settle(connection);
}

static bool receive(Connection *connection)
{
    static char discarded[KIB(64)];
    Exchange *exchange = &connection->exchange;
    Staging *staging = &exchange->client.resources->memory->staging;
    ssize_t length = connection->state == EXCHANGE_REJECTED
                         ? link_receive(&connection->link, discarded, sizeof discarded)
                         : inbox_receive(&exchange->inbox, staging, &connection->link);
    if (length < 0)
        return errno == EAGAIN;
    connection->input_has_ended = length == 0;
    serve_soon(connection);
    return true;
}

static void on_rings(Link *link, int events)
{
    Connection *connection = CONTAINER_OF(link, Connection, link);
    if (events & UV_WRITABLE)
        task_wake(&connection->exchange.client.sender);
    if ((events & UV_READABLE) && wants_input(connection) && !receive(connection))
        connection_close(connection);
}

static bool has_hung_up(int fd)
{
    struct pollfd state = {.fd = fd, .events = POLLPRI};
    return poll(&state, 1, 0) > 0;
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
    Connection *connection = poll->data;
    if (link_uses_rings(&connection->link)) {
        if (status < 0 || !link_hear_bell(&connection->link))
            connection_close(connection);
        else if (events & UV_WRITABLE)
            task_wake(&connection->exchange.client.sender);
        return;
    }
    /* After a half-close, a full one shows only as more of the events already asked for. */
    connection->peer_has_shut_down |= (events & UV_DISCONNECT) != 0;
    bool is_suspect = connection->peer_has_shut_down || (events & UV_PRIORITIZED);
    bool reads = (events & UV_READABLE) && wants_input(connection);
    if (status < 0 || (is_suspect && has_hung_up(connection->fd)) ||
        (reads && !receive(connection))) {
        connection_close(connection);
        return;
    }
    if (events & UV_WRITABLE)
        task_wake(&connection->exchange.client.sender);
    update_events(connection, (events & UV_READABLE) && !reads);
}

/* A forked child may still hold the socket open. */
static void on_process_exit(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    connection_close(poll->data);
}

static bool start_poll(Connection *connection, uv_loop_t *loop, uv_poll_t *poll, int fd)
{
    if (fd < 0 || uv_poll_init(loop, poll, fd) < 0)
        return false;
    poll->data = connection;
    connection->open_handles++;
    return true;
}

/* Takes over the descriptors. NULL if out of memory. */
static Connection *connection_new(Engine *engine, int32_t pid, int fd, int pidfd, Text received)
{
    uv_loop_t *loop = engine->runtime.loop;
    Connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        descriptor_close(&fd);
        descriptor_close(&pidfd);
        return NULL;
    }
    heap_trim_add_client();
    connection->pid = pid;
    connection->fd = fd;
    connection->pidfd = pidfd;
    uv_timer_init(loop, &connection->linger);
    connection->linger.data = connection;
    connection->open_handles = 1;
    connection->exchange.link = &connection->link;
    connection->sink.send = send_to_link;
    stall_init(&connection->stall, drop_stalled);
    link_init(&connection->link, fd);

    if (!exchange_init(&connection->exchange, engine, pid, received, run_reader, run_sender) ||
        !start_poll(connection, loop, &connection->socket_poll, fd)) {
        connection_close(connection);
        return NULL;
    }
    start_poll(connection, loop, &connection->process_poll, pidfd);
    return connection;
}

static void start_serving(Connection *connection)
{
    if (connection->process_poll.data)
        uv_poll_start(&connection->process_poll, UV_READABLE, on_process_exit);
    serve_soon(connection);
}

void connection_adopt(Engine *engine, const ControlClient *arrival, Descriptors *fds)
{
    Runtime *runtime = &engine->runtime;
    Connection *connection =
        connection_new(engine, arrival->pid, fds->fds[0], fds->count > 1 ? fds->fds[1] : -1,
                       (Text){arrival->received, arrival->length});
    fds->count = 0;
    if (!connection) {
        log_warning("dropped pid %d of uid %u for lack of memory", arrival->pid,
                    runtime->identity.uid);
        channel_send_token(runtime->supervisor, CONTROL_CLOSED, 0);
        return;
    }
    connection->is_announced = true;
    Client *client = &connection->exchange.client;
    memcpy(client->name, arrival->name, sizeof arrival->name);
    client_trace_name(client);
    client_set_priority(client, arrival->is_niced ? PRIORITY_LOW : PRIORITY_NORMAL);
    log_debug("pid %d of uid %u has connected", arrival->pid, runtime->identity.uid);
    start_serving(connection);
}

ConnectionState connection_state(Client *client)
{
    const Connection *connection = connection_of(client);
    return (ConnectionState){.fd = connection->fd,
                             .pidfd = connection->pidfd,
                             .input_has_ended = connection->input_has_ended,
                             .is_rejected = connection->state == EXCHANGE_REJECTED,
                             .is_on_rings = link_uses_rings(&connection->link),
                             .rings_read = connection->link.rings.in.position,
                             .rings_written = connection->link.rings.out.position};
}

Client *connection_restore(Engine *engine, int32_t pid, const ConnectionState *state,
                           HostMemory *rings, Text received)
{
    Connection *connection = connection_new(engine, pid, state->fd, state->pidfd, received);
    if (!connection) {
        object_unref(rings);
        return NULL;
    }
    Client *client = &connection->exchange.client;
    client->pauses = PAUSE_ARRIVING;
    client->rings = rings;
    connection->input_has_ended = state->input_has_ended;
    if (state->is_rejected)
        connection->state = EXCHANGE_REJECTED;
    if (rings && state->is_on_rings) {
        link_start_rings(&connection->link, client, on_rings);
        connection->link.rings.in.position = state->rings_read;
        connection->link.rings.out.position = state->rings_written;
    }
    return client;
}

void connection_announce(Client *client)
{
    connection_of(client)->is_announced = true;
    client_trace_name(client);
}

void connection_discard(Client *client)
{
    connection_close(connection_of(client));
}

void connection_pause(Client *client, Pause reason)
{
    Connection *connection = connection_of(client);
    client->pauses |= reason;
    client_queues_pause(client);
    uv_poll_stop(&connection->socket_poll);
    connection->events = 0;
    if (connection->process_poll.data)
        uv_poll_stop(&connection->process_poll);
    uv_timer_stop(&connection->linger);
    stall_end(&connection->stall);
    link_pause(&connection->link);
}

void connection_resume(Client *client, Pause reason)
{
    if (!(client->pauses & reason) || (client->pauses &= ~reason))
        return;
    client_queues_resume(client);
    start_serving(connection_of(client));
}

void connections_wind_down(Engine *engine)
{
    LIST_EACH (Client, client, &engine->clients, link) {
        Connection *connection = connection_of(client);
        connection->input_has_ended = connection->is_winding_down = true;
        connection->exchange.link = NULL;
        serve_soon(connection);
    }
}

void connection_drop(Client *client, const Error *error)
{
    Connection *connection = connection_of(client);
    exchange_abort(&connection->exchange, error);
    /* For a client that has no request under way. */
    client_queue_add_error(connection->exchange.default_queue, 0, error);
    while (client_queues_send(client, &connection->sink) == OUTBOX_STARTS_RINGS)
        link_start_rings(&connection->link, client, on_rings);
    shutdown(connection->fd, SHUT_RDWR);
    connection_close(connection);
}

void connections_abort(Engine *engine, const Error *error)
{
    LIST_EACH (Client, client, &engine->clients, link) {
        Connection *connection = connection_of(client);
        exchange_abort(&connection->exchange, error);
        client_queues_send(client, &connection->sink);
        /* The client should not have to wait for the driver's teardown to see the end. */
        shutdown(connection->fd, SHUT_RDWR);
    }
}
