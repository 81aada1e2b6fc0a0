/* Creating and freeing a connection's further queues. */
#include "client/c/connection/printing.h"
#include "client/c/connection/staging.h"

/* What the daemon charges for one. */
#define QUEUE_BYTES KIB(64)

clmux_status clmux_queue_create(clmux_connection *connection, clmux_queue **queue)
{
    return clmux_queue_create_with_priority(connection, NULL, queue);
}

clmux_status clmux_queue_create_with_priority(clmux_connection *connection, const char *priority,
                                              clmux_queue **queue)
{
    if (queue)
        *queue = NULL;
    clmux_status status = connection_enter_for(connection, "queues");
    if (status)
        return status;
    if (!queue)
        return connection_refuse_null(connection, "queue");
    clmux_queue *made = handle_new(connection, HANDLE_QUEUE, sizeof *made, QUEUE_BYTES);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    made->handle.deinit = connection_deinit;
    made->pins = 1;

    /* The move needs a moment with no request under way, which busy threads may never leave. */
    channel_start_rings(connection_channel(connection));
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), made->handle.id);
    if (priority)
        writer_string(map_key(&map, "priority"), priority);
    if ((status = staging_call_written(connection, "queue.create", &arguments, NULL))) {
        handle_mark_absent(&made->handle);
        handle_free(&made->handle);
        return status;
    }
    connection_client(connection)->has_more_queues = true;
    *queue = made;
    return CLMUX_OK;
}

void clmux_queue_free(clmux_queue *queue)
{
    if (!queue || queue == connection_client(queue)->first_queue)
        return;
    printing_collect(queue);
    handle_free_queue(queue);
}

uint32_t clmux_queue_id(const clmux_queue *queue)
{
    return queue ? queue->handle.id : 0;
}
