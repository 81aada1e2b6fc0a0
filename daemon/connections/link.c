#include "daemon/connections/link.h"

#include <errno.h>
#include <sys/ioctl.h>

static List awake = {&awake, &awake};

void link_init(Link *link, int fd)
{
    *link = (Link){.fd = fd};
    list_init(&link->awake_link);
}

void link_deinit(Link *link)
{
    /* So that the client's next write rings, and finds the socket closed. */
    if (link_uses_rings(link))
        rings_announce_sleep(&link->rings, true, true);
    list_remove(&link->awake_link);
}

static bool ring_bell(const Link *link, int attached)
{
    char bell = 0;
    return descriptors_send(link->fd, &(struct iovec){&bell, 1}, 1,
                            &(Descriptors){attached >= 0, {attached}}) == 1;
}

/* A bell that does not fit the socket is not missed: the client has others to hear. */
static ssize_t conclude(const Link *link, ssize_t moved, bool must_wake)
{
    if (must_wake)
        ring_bell(link, -1);
    if (moved > 0)
        return moved;
    errno = moved ? EPROTO : EAGAIN;
    return -1;
}

ssize_t link_receive(Link *link, char *bytes, size_t size)
{
    if (!link_uses_rings(link))
        return recv(link->fd, bytes, size, MSG_DONTWAIT);
    bool must_wake = false;
    ssize_t moved = rings_read(&link->rings, bytes, size, &must_wake);
    return conclude(link, moved, must_wake);
}

ssize_t link_send(Link *link, struct iovec *parts, size_t count, int attached)
{
    if (!link_uses_rings(link))
        return descriptors_send(link->fd, parts, count, &(Descriptors){attached >= 0, {attached}});
    link->awaits_socket = false;
    if (!rings_can_write(&link->rings))
        return conclude(link, 0, false);
    if (attached >= 0 && !ring_bell(link, attached)) {
        link->awaits_socket = errno == EAGAIN;
        return -1;
    }
    bool must_wake = false;
    ssize_t moved = rings_write(&link->rings, parts, count, &must_wake);
    return conclude(link, moved, must_wake);
}

bool link_has_input(const Link *link)
{
    if (link_uses_rings(link))
        return rings_can_read(&link->rings);
    int unread = 0;
    return ioctl(link->fd, FIONREAD, &unread) == 0 && unread > 0;
}

static void wake(Link *link)
{
    link->active_ns = link->client->runtime->now_ns;
    if (!list_is_empty(&link->awake_link))
        return;
    rings_announce_sleep(&link->rings, false, false);
    list_append(&awake, &link->awake_link);
}

void link_start_rings(Link *link, const Client *client, void (*on_ready)(Link *, int))
{
    rings_init(&link->rings, client->rings->bytes, true);
    link->client = client;
    link->on_ready = on_ready;
}

void link_pause(Link *link)
{
    list_remove(&link->awake_link);
}

int link_watch_rings(Link *link, bool wants_input, bool wants_room)
{
    link->wants_input = wants_input;
    link->wants_room = wants_room && !link->awaits_socket;
    wake(link);
    return UV_READABLE | (wants_room && link->awaits_socket ? UV_WRITABLE : 0);
}

bool link_hear_bell(Link *link)
{
    char bells[256];
    ssize_t length = recv(link->fd, bells, sizeof bells, MSG_DONTWAIT);
    wake(link);
    return length > 0 || (length < 0 && errno == EAGAIN);
}

static int ready_events(const Link *link)
{
    return (link->wants_input && rings_can_read(&link->rings) ? UV_READABLE : 0) |
           (link->wants_room && rings_can_write(&link->rings) ? UV_WRITABLE : 0);
}

static bool try_to_sleep(Link *link)
{
    rings_announce_sleep(&link->rings, link->wants_input, link->wants_room);
    list_remove(&link->awake_link);
    if (!ready_events(link))
        return true;
    wake(link);
    return false;
}

/* Reports the links that are ready, and puts quiet ones to sleep. */
static void poll_awake(const Completion *completion)
{
    List due;
    list_init(&due);
    list_append_all(&due, &awake);
    for (Link *link; (link = LIST_FIRST(&due, Link, awake_link));) {
        list_append(&awake, &link->awake_link);
        int events = ready_events(link);
        bool is_idle = !link->client->owner->busy_queues;
        if (events)
            link->on_ready(link, events);
        else if (link->client->runtime->now_ns - link->active_ns >
                 (is_idle ? completion->idle_spin_ns : completion->busy_spin_ns))
            try_to_sleep(link);
    }
}

/* False if the loop must not sleep, because a link turned out to be ready. */
static bool put_all_to_sleep(void)
{
    for (Link *link; (link = LIST_FIRST(&awake, Link, awake_link));)
        if (!try_to_sleep(link))
            return false;
    return true;
}

bool links_serve(Engine *engine)
{
    uint64_t started_ns = uv_hrtime();
    do {
        poll_awake(&engine->completion);
        if (!engine_turn(engine))
            return !put_all_to_sleep();
    } while (!engine->runtime.failed && !list_is_empty(&awake) &&
             completion_may_skip_sockets(&engine->completion, started_ns));
    return true;
}
