/* Carries a connection's bytes: through its socket, or after ring.start through shared memory.
 *
 * Rings raise no events. The loop looks at those of recently active links on every turn, and a link
 * that has been quiet for a while goes back to being woken through its socket. */
#pragma once

#include "daemon/clients/client.h"
#include "daemon/core/engine.h"
#include "proto/ring.h"

typedef struct Link Link;

struct Link {
    int fd;
    const Client *client; /* set once the rings are in use */
    Rings rings;
    List awake_link;
    uint64_t active_ns;
    bool wants_input, wants_room;
    bool awaits_socket; /* the last send stopped at a descriptor for which it had no room */
    /* With UV_READABLE, UV_WRITABLE or both. May close the link. */
    void (*on_ready)(Link *link, int events);
};

/* The socket stays the caller's. */
void link_init(Link *link, int fd);
void link_deinit(Link *link);

/* These return as recv() and sendmsg() do, and never block. `attached` is a descriptor or -1. */
ssize_t link_receive(Link *link, char *bytes, size_t size);
ssize_t link_send(Link *link, struct iovec *parts, size_t count, int attached);
/* Whether bytes are waiting to be received. */
bool link_has_input(const Link *link);

static inline bool link_uses_rings(const Link *link)
{
    return link->client;
}

void link_start_rings(Link *link, const Client *client, void (*on_ready)(Link *, int));
/* The loop stops looking at its rings until link_watch_rings(). */
void link_pause(Link *link);
/* Returns the events to poll the socket for. */
int link_watch_rings(Link *link, bool wants_input, bool wants_room);
/* For a readable socket beside rings. False if the client has closed it. */
bool link_hear_bell(Link *link);

/* Reports the links that are ready and turns the engine, once or for a few microseconds. Returns
 * whether the loop should come round again at once. If not, every link is asleep. */
bool links_serve(Engine *engine);
