#include "tests/bench/peer.h"
#include "tests/bench/session.h"

typedef struct {
    Session session;
    Peer peer;
} Bare;

static void *bare_create(Session *session, size_t count, uint32_t fill)
{
    (void)fill;
    Peer *peer = &((Bare *)session)->peer;
    peer_order(peer, (Order){.task = TASK_RESERVE, .amount = count * sizeof(uint32_t)});
    peer_await(peer);
    return peer;
}

static void bare_write(Session *session, void *peer, HostMemory from)
{
    (void)session;
    peer_order(peer, (Order){.task = TASK_STORE});
    peer_send(peer, from.words, from.count * sizeof(uint32_t));
    peer_await(peer);
}

static void bare_read(Session *session, void *peer, size_t offset, HostMemory to)
{
    (void)session;
    (void)offset;
    peer_order(peer, (Order){.task = TASK_FETCH});
    peer_receive(peer, to.words, to.count * sizeof(uint32_t));
    peer_await(peer);
}

Session *session_socket(void)
{
    Bare *bare = bench_allocate(1, sizeof(*bare));
    bare->session = (Session){.create = bare_create, .write = bare_write, .read = bare_read};
    bare->peer = peer_start(ROUTE_DIRECT);
    return &bare->session;
}
