#include "client/c/connection/upgrade.h"

#include <sys/mman.h>
#include <unistd.h>

#include "client/c/base/host.h"
#include "client/c/connection/rpc.h"

/* By then the rings would have saved about what they cost to set up. */
#define USUAL_ANSWERS_BEFORE_RINGS 16

void upgrade_plan(clmux_connection *connection)
{
    const clmux_value *features = clmux_value_get(connection->info, "features");
    uint64_t usual = connection->stream.spin_ns ? USUAL_ANSWERS_BEFORE_RINGS : 0;
    for (size_t i = 0; i < clmux_value_length(features); i++) {
        const char *feature = clmux_value_string(clmux_value_at(features, i));
        if (feature && strcmp(feature, "ring") == 0)
            connection->rings_after = (uint32_t)host_setting("CLMUX_RING_AFTER", usual, UINT32_MAX);
    }
}

static bool ask(clmux_connection *connection, const char *method)
{
    Failure refusal = {0};
    writer_map(rpc_begin(connection, RPC_REQUEST, method), 0);
    clmux_status status = rpc_attempt(connection, NULL, &refusal);
    failure_deinit(&refusal);
    return status == CLMUX_OK;
}

clmux_status upgrade_if_due(clmux_connection *connection)
{
    /* With anything unconfirmed, a request of ours could receive an error meant for the caller. */
    if (!connection->rings_after || connection->answered < connection->rings_after ||
        !connection->is_settled)
        return CLMUX_OK;
    connection->rings_after = 0;
    int descriptor =
        ask(connection, "ring.create") ? stream_take_descriptor(&connection->stream) : -1;
    if (descriptor < 0)
        return clmux_connection_status(connection);

    void *memory = mmap(NULL, RING_MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (memory != MAP_FAILED && ask(connection, "ring.start"))
        stream_start_rings(&connection->stream, memory);
    else if (memory != MAP_FAILED)
        munmap(memory, RING_MEMORY_BYTES);
    return clmux_connection_status(connection);
}
