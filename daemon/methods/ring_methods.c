/* ring.create and ring.start. They are two steps so that a client which fails to map the memory can
 * carry on over its socket. */
#include "daemon/methods/table.h"
#include "proto/ring.h"

METHOD(ring_create, "ring.create", NO_ARGUMENTS, METHOD_SENDS_FD | METHOD_NO_EVENT)
{
    Client *client = call->client;
    if (client->rings)
        return call_fail(call, ERROR_ALREADY_EXISTS, "this connection already has its rings");
    HostMemory *rings = host_memory_new(&call->work->memory->budgets[BUDGET_HOST], &rings_type,
                                        RING_MEMORY_BYTES, true, call->error);
    REQUIRE(rings);
    TRY(work_keep(call->work, rings));
    call->fd = host_memory_share(rings, true, call->error);
    REQUIRE(call->fd >= 0);
    client->rings = object_ref(rings);

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "bytes"), RING_MEMORY_BYTES);
    writer_u64(map_key(&map, "fds"), 1);
    return STEP_DONE;
}

METHOD(ring_start, "ring.start", NO_ARGUMENTS, METHOD_NEEDS_REQUEST | METHOD_NO_EVENT)
{
    if (!call->client->rings)
        return call_fail(call, ERROR_NOT_FOUND,
                         "this connection has no rings; send ring.create first");
    call->starts_rings = !call->client->uses_rings;
    call->client->uses_rings = true;
    return STEP_DONE;
}
