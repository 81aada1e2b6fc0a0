/* ring.create and ring.start. They are two steps so that a client which fails to map the memory can
 * carry on over its socket. */
#include "daemon/methods/table.h"
#include "proto/ring.h"

static const ObjectType rings_type = {.name = "rings", .destroy = host_memory_destroy};

METHOD(ring_create, "ring.create", NO_ARGUMENTS, METHOD_SENDS_FD)
{
    Session *session = call->session;
    if (session->rings)
        return call_fail(call, ERROR_ALREADY_EXISTS, "this connection already has its rings");
    session->rings =
        host_memory_new(call->engine, &rings_type, RING_MEMORY_BYTES, true, call->error);
    REQUIRE(session->rings);
    call->fd = session->rings->fd;
    session->rings->fd = -1;

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "bytes"), RING_MEMORY_BYTES);
    writer_u64(map_key(&map, "fds"), 1);
    return STEP_DONE;
}

METHOD(ring_start, "ring.start", NO_ARGUMENTS, METHOD_NEEDS_REQUEST)
{
    if (!call->session->rings)
        return call_fail(call, ERROR_NOT_FOUND,
                         "this connection has no rings; send ring.create first");
    call->session->wants_rings = true;
    return STEP_DONE;
}
