#include "daemon/common/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/interrupter.h"

/* Only a peer that has stopped reading gets this far behind. */
#define BACKLOG_BYTES_MAX MIB(64)
#define PACKETS_PER_TURN 64

typedef struct {
    List link;
    ControlType type;
    Descriptors fds;
    bool owns_fds;
    char body[];
} Packet;

struct Channel {
    uv_poll_t poll;
    int fd;
    const ChannelHandlers *handlers; /* NULL once nothing more may be delivered */
    void *owner;
    bool refuses_descriptors;
    List backlog;
    size_t backlog_bytes;
    size_t unsent_clients; /* of type CONTROL_CLIENT, in the backlog */
};

static const size_t body_sizes[CONTROL_TYPE_COUNT] = {
#define X(type, member) [CONTROL_##type] = sizeof((ControlMessage *)0)->member,
    CONTROL_TYPES(X)
#undef X
};

static bool send_packet(int fd, ControlType type, const void *body, const Descriptors *fds)
{
    uint32_t tag = type;
    struct iovec parts[] = {{&tag, sizeof tag}, {(void *)body, body_sizes[type]}};
    if (descriptors_send(fd, parts, 2, fds) >= 0)
        return true;
    /* The system limits a user's descriptors in transit. The receiver copes with their absence. */
    return errno == ETOOMANYREFS && descriptors_send(fd, parts, 2, &(Descriptors){0}) >= 0;
}

/* On failure, errno is EAGAIN exactly if nothing has arrived yet. */
static bool receive_packet(int fd, ControlType *type, ControlMessage *message, Descriptors *fds)
{
    uint32_t tag = CONTROL_TYPE_COUNT;
    struct iovec parts[] = {{&tag, sizeof tag}, {message, sizeof *message}};
    ssize_t length = descriptors_receive(fd, parts, 2, fds);
    /* A peer that exits with unread packets causes one reset; what it sent is still there. */
    if (length < 0 && errno == ECONNRESET)
        length = descriptors_receive(fd, parts, 2, fds);
    if (length < 0)
        return false;
    if (tag >= CONTROL_TYPE_COUNT || (size_t)length != sizeof tag + body_sizes[tag]) {
        if (fds)
            descriptors_close(fds);
        errno = EPROTO;
        return false;
    }
    *type = (ControlType)tag;
    return true;
}

static bool deliver_one(Channel *channel)
{
    ControlType type;
    ControlMessage message;
    Descriptors fds = {0};
    const ChannelHandlers *handlers = channel->handlers;
    if (!handlers)
        return false;
    interrupter_arm();
    if (receive_packet(channel->fd, &type, &message, channel->refuses_descriptors ? NULL : &fds)) {
        handlers->on_message(channel->owner, type, &message, &fds);
        descriptors_close(&fds);
        return true;
    }
    if (errno != EAGAIN) {
        channel->handlers = NULL;
        uv_poll_stop(&channel->poll);
        handlers->on_lost(channel->owner);
    }
    return false;
}

void channel_drain(Channel *channel)
{
    /* A process that the child has forked could otherwise keep this going for ever. */
    shutdown(channel->fd, SHUT_RD);
    while (deliver_one(channel))
        continue;
}

/* The reader then finds the end of the stream, which reports the loss outside any caller. */
static void break_off(Channel *channel)
{
    shutdown(channel->fd, SHUT_RDWR);
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void packet_free(Packet *packet)
{
    if (packet->owns_fds)
        descriptors_close(&packet->fds);
    list_remove(&packet->link);
    free(packet);
}

static void send_backlog(Channel *channel)
{
    LIST_EACH (Packet, packet, &channel->backlog, link) {
        if (!send_packet(channel->fd, packet->type, packet->body, &packet->fds)) {
            if (errno == EAGAIN)
                return;
            break_off(channel);
        }
        channel->backlog_bytes -= sizeof *packet + body_sizes[packet->type];
        channel->unsent_clients -= packet->type == CONTROL_CLIENT;
        packet_free(packet);
    }
    uv_poll_start(&channel->poll, UV_READABLE, on_poll);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    Channel *channel = CONTAINER_OF(poll, Channel, poll);
    if (status < 0) {
        break_off(channel);
        channel_drain(channel);
        return;
    }
    if (events & UV_WRITABLE)
        send_backlog(channel);
    for (int i = 0; i < PACKETS_PER_TURN && deliver_one(channel); i++)
        continue;
}

Channel *channel_new(uv_loop_t *loop, int fd, const ChannelHandlers *handlers, void *owner)
{
    Channel *channel = calloc(1, sizeof *channel);
    if (!channel || uv_poll_init(loop, &channel->poll, fd) < 0) {
        free(channel);
        close(fd);
        return NULL;
    }
    channel->fd = fd;
    channel->handlers = handlers;
    channel->owner = owner;
    list_init(&channel->backlog);
    uv_poll_start(&channel->poll, UV_READABLE, on_poll);
    return channel;
}

void channel_refuse_descriptors(Channel *channel)
{
    channel->refuses_descriptors = true;
}

static void on_closed(uv_handle_t *handle)
{
    Channel *channel = CONTAINER_OF(handle, Channel, poll);
    LIST_EACH (Packet, packet, &channel->backlog, link)
        packet_free(packet);
    free(channel);
}

void channel_free(Channel *channel)
{
    if (!channel)
        return;
    interrupter_arm();
    channel->handlers = NULL;
    uv_close((uv_handle_t *)&channel->poll, on_closed);
    descriptor_close(&channel->fd);
}

/* Returns the packet if it has had to join the backlog. */
static Packet *send_or_keep(Channel *channel, ControlType type, const void *body, Descriptors fds)
{
    if (!channel || !channel->handlers)
        return NULL;
    if (list_is_empty(&channel->backlog)) {
        if (send_packet(channel->fd, type, body, &fds))
            return NULL;
        if (errno != EAGAIN) {
            break_off(channel);
            return NULL;
        }
        uv_poll_start(&channel->poll, UV_READABLE | UV_WRITABLE, on_poll);
    }

    size_t size = sizeof(Packet) + body_sizes[type];
    Packet *packet = channel->backlog_bytes < BACKLOG_BYTES_MAX ? malloc(size) : NULL;
    if (!packet) {
        break_off(channel);
        return NULL;
    }
    packet->type = type;
    packet->fds = fds;
    packet->owns_fds = false;
    memcpy(packet->body, body, body_sizes[type]);
    list_init(&packet->link);
    list_append(&channel->backlog, &packet->link);
    channel->backlog_bytes += size;
    channel->unsent_clients += type == CONTROL_CLIENT;
    return packet;
}

void channel_send_with(Channel *channel, ControlType type, const void *body, Descriptors fds)
{
    send_or_keep(channel, type, body, fds);
}

void channel_give(Channel *channel, ControlType type, const void *body, int fd)
{
    Packet *kept = send_or_keep(channel, type, body, (Descriptors){1, {fd}});
    if (kept)
        kept->owns_fds = true;
    else
        close(fd);
}

size_t channel_unsent_clients(const Channel *channel)
{
    return channel->unsent_clients;
}

void channel_send(Channel *channel, ControlType type, const void *body)
{
    channel_send_with(channel, type, body, (Descriptors){0});
}

void channel_send_token(Channel *channel, ControlType type, uint64_t token)
{
    channel_send(channel, type, &token);
}

bool control_send_now(int fd, ControlType type, const void *body)
{
    return send_packet(fd, type, body, &(Descriptors){0});
}

bool control_receive_now(int fd, ControlType expected, ControlMessage *message)
{
    ControlType type;
    Descriptors fds;
    while (!receive_packet(fd, &type, message, &fds)) {
        if (errno != EAGAIN)
            return false;
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    }
    descriptors_close(&fds);
    return type == expected;
}
