#include "daemon/worker/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/crowd.h"
#include "daemon/common/log.h"
#include "daemon/worker/exchange.h"

/* How long a rejected client may go on writing, so that it gets to read the reason. */
#define LINGER_MS 1000
#define CATCH_UP_MS 100

typedef struct {
    Exchange exchange;
    ExchangeState state;
    OutboxState output;
    Task sender;
    Link link;

    int fd, pidfd;
    uv_poll_t socket_poll, process_poll;
    uv_timer_t linger, message_deadline;
    uint64_t timed_message; /* its number among the session's commands */
    int open_handles;
    int events; /* that the socket is polled for */

    bool peer_has_shut_down; /* its sending side; there may still be input to read */
    bool input_has_ended;
    bool is_winding_down;
} Connection;

static Connection *connection_of(Session *session)
{
    return CONTAINER_OF(session, Connection, exchange.session);
}

static void on_handle_closed(uv_handle_t *handle)
{
    Connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    free(connection);
    crowd_leave();
}

static void close_handle(void *pointer)
{
    uv_handle_t *handle = pointer;
    if (handle->data)
        uv_close(handle, on_handle_closed);
}

static void connection_close(Connection *connection)
{
    Session *session = &connection->exchange.session;
    log_debug("pid %d of uid %u has gone", session->pid, session->engine->identity.uid);
    channel_send_token(session->engine->supervisor, CONTROL_CLOSED, 0);
    task_reset(&connection->sender);
    link_deinit(&connection->link);
    exchange_deinit(&connection->exchange);
    close_handle(&connection->socket_poll);
    close_handle(&connection->process_poll);
    close_handle(&connection->linger);
    close_handle(&connection->message_deadline);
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

/* Sends what is due, and decides what to wait for next. */
static void settle(Connection *connection)
{
    Exchange *exchange = &connection->exchange;
    Session *session = &exchange->session;
    if (session->engine->failed)
        return;
    connection->output =
        outbox_send(&exchange->outbox, &connection->link, session->queue->finished);
    if (session->wants_rings && connection->output == OUTBOX_EMPTY &&
        !link_uses_rings(&connection->link))
        link_start_rings(&connection->link, session, on_rings);

    bool is_rejected = connection->state == EXCHANGE_REJECTED;
    bool is_done = connection->output == OUTBOX_EMPTY && connection->input_has_ended &&
                   (is_rejected || connection->state == EXCHANGE_NEEDS_INPUT);
    if (is_done || connection->output == OUTBOX_BROKEN || connection->state == EXCHANGE_BROKEN) {
        connection_close(connection);
        return;
    }
    if (is_rejected && connection->output == OUTBOX_EMPTY &&
        !uv_is_active((uv_handle_t *)&connection->linger)) {
        shutdown(connection->fd, SHUT_WR);
        uv_timer_start(&connection->linger, on_linger_over, LINGER_MS, 0);
    }
    if (connection->state == EXCHANGE_NEEDS_READER &&
        exchange->outbox.weight <= session->engine->settings.unsent_bytes)
        task_wake(&session->task);
    /* Not while answers are unsent, or each small read among them would hold a chunk of its own. */
    if (connection->state == EXCHANGE_NEEDS_INPUT && connection->output == OUTBOX_EMPTY &&
        queue_is_idle(session->queue)) {
        staging_arena_clear(&session->uploads);
        staging_arena_clear(&session->downloads);
    }
    update_events(connection, false);
}

static void run_sender(Task *task)
{
    settle(CONTAINER_OF(task, Connection, sender));
}

static void on_message_overdue(uv_timer_t *timer)
{
    Connection *connection = timer->data;
    Exchange *exchange = &connection->exchange;
    /* With input waiting, it is the daemon that is late. */
    if (connection->state != EXCHANGE_NEEDS_INPUT || link_has_input(&connection->link)) {
        uv_timer_start(timer, on_message_overdue, CATCH_UP_MS, 0);
        update_events(connection, false);
        return;
    }
    Error error;
    error_format(&error, ERROR_BAD_MESSAGE,
                 "a message was still unfinished, at %zu bytes, after --message-timeout (%g s)",
                 inbox_pending(&exchange->inbox).length,
                 (double)exchange->session.engine->settings.message_timeout_ns / NS_PER_SECOND);
    connection->state = exchange_reject(exchange, &error);
    settle(connection);
}

/* A message counts as started only once it is all that the daemon waits for. From then on the
 * daemon keeps reading, so its own back-pressure never counts against the client. */
static void time_message(Connection *connection, bool is_started)
{
    const Session *session = &connection->exchange.session;
    uv_timer_t *timer = &connection->message_deadline;
    bool is_timing = uv_is_active((uv_handle_t *)timer);
    if (is_started && (!is_timing || connection->timed_message != session->commands)) {
        connection->timed_message = session->commands;
        uv_timer_start(timer, on_message_overdue,
                       session->engine->settings.message_timeout_ns / NS_PER_MS, 0);
    } else if (!is_started && is_timing) {
        uv_timer_stop(timer);
    }
}

static void run_session(Task *task)
{
    Connection *connection = connection_of(CONTAINER_OF(task, Session, task));
    Exchange *exchange = &connection->exchange;
    if (connection->state != EXCHANGE_REJECTED)
        connection->state = exchange_serve(exchange);

    size_t left = inbox_pending(&exchange->inbox).length;
    if (connection->state == EXCHANGE_NEEDS_INPUT && connection->input_has_ended && left &&
        !connection->is_winding_down) {
        Error error;
        error_format(&error, ERROR_BAD_MESSAGE, "the input ended %zu bytes into a message", left);
        connection->state = exchange_reject(exchange, &error);
    }
    time_message(connection, connection->state == EXCHANGE_NEEDS_INPUT && left);
    settle(connection);
}

static void serve_soon(Connection *connection)
{
    if (connection->state == EXCHANGE_NEEDS_INPUT)
        connection->state = EXCHANGE_WAITS;
    task_wake(&connection->exchange.session.task);
}

static bool receive(Connection *connection)
{
    static char discarded[KIB(64)];
    Exchange *exchange = &connection->exchange;
    ssize_t length =
        connection->state == EXCHANGE_REJECTED
            ? link_receive(&connection->link, discarded, sizeof discarded)
            : inbox_receive(&exchange->inbox, exchange->session.engine, &connection->link);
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
        task_wake(&connection->sender);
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
            task_wake(&connection->sender);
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
        task_wake(&connection->sender);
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

void connection_adopt(Engine *engine, const ControlClient *client, Descriptors *fds)
{
    Connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        log_warning("dropped pid %d of uid %u for lack of memory", client->pid,
                    engine->identity.uid);
        channel_send_token(engine->supervisor, CONTROL_CLOSED, 0);
        return;
    }
    crowd_join();
    connection->fd = fds->fds[0];
    connection->pidfd = fds->count > 1 ? fds->fds[1] : -1;
    fds->count = 0;
    uv_timer_init(engine->loop, &connection->linger);
    uv_timer_init(engine->loop, &connection->message_deadline);
    connection->linger.data = connection->message_deadline.data = connection;
    connection->open_handles = 2;
    task_init(&connection->sender, engine, run_sender);
    link_init(&connection->link, connection->fd);

    Session *session = &connection->exchange.session;
    if (!exchange_init(&connection->exchange, engine, client->pid,
                       (Text){client->received, client->length}, run_session) ||
        !start_poll(connection, engine->loop, &connection->socket_poll, connection->fd)) {
        connection_close(connection);
        return;
    }
    if (start_poll(connection, engine->loop, &connection->process_poll, connection->pidfd))
        uv_poll_start(&connection->process_poll, UV_READABLE, on_process_exit);
    memcpy(session->name, client->name, sizeof client->name);
    session->queue->listener = &connection->sender;
    log_debug("pid %d of uid %u has connected", session->pid, engine->identity.uid);
    serve_soon(connection);
}

void connections_wind_down(Engine *engine)
{
    LIST_EACH (Session, session, &engine->sessions, link) {
        Connection *connection = connection_of(session);
        connection->input_has_ended = connection->is_winding_down = true;
        serve_soon(connection);
    }
}

void connections_abort(Engine *engine, const Error *error)
{
    LIST_EACH (Session, session, &engine->sessions, link) {
        Connection *connection = connection_of(session);
        exchange_abort(&connection->exchange, error);
        outbox_send(&connection->exchange.outbox, &connection->link, session->queue->finished);
        /* The client should not have to wait for the driver's teardown to see the end. */
        shutdown(connection->fd, SHUT_RDWR);
    }
}
