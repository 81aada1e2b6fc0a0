#include "client/c/connection/staging.h"

#include "client/c/connection/mapping.h"
#include "proto/checked.h"

#define UNLIMITED ((UINT64_C(1) << 53) - 1)

/* The area that was put back last, or NULL. Its `free` will go on this queue, so that it takes
 * effect before whatever this queue needs the room for. */
static clmux_shm *take_idle(clmux_connection *connection)
{
    Client *client = connection_client(connection);
    pthread_mutex_lock(&client->lock);
    clmux_shm *area = client->idle_staging;
    if (area) {
        client->idle_staging = area->next_idle;
        area->handle.connection = connection;
    }
    pthread_mutex_unlock(&client->lock);
    return area;
}

void staging_put_back(clmux_shm *area)
{
    if (!area)
        return;
    Client *client = area->handle.client;
    pthread_mutex_lock(&client->lock);
    area->next_idle = client->idle_staging;
    client->idle_staging = area;
    pthread_mutex_unlock(&client->lock);
}

static bool has_idle(const clmux_connection *connection)
{
    return connection_client(connection)->idle_staging != NULL;
}

clmux_status staging_drop(clmux_connection *connection)
{
    while (has_idle(connection))
        handle_free((Handle *)take_idle(connection));
    return clmux_connection_status(connection);
}

typedef struct {
    uint64_t bytes, objects;
} Usage;

static Usage usage_of(const clmux_connection *connection)
{
    Client *client = connection_client(connection);
    pthread_mutex_lock(&client->lock);
    Usage usage = {client->handles.bytes, client->handles.count};
    pthread_mutex_unlock(&client->lock);
    return usage;
}

clmux_status staging_give_way(clmux_connection *connection)
{
    if (!has_idle(connection))
        return CLMUX_OK;
    const Limits *limits = connection_limits(connection);
    Usage usage = usage_of(connection);
    bool fits = usage.bytes <= limits->client_memory && usage.objects <= limits->objects;
    return fits ? CLMUX_OK : staging_drop(connection);
}

bool staging_may_be_in_the_way(const clmux_connection *connection)
{
    const Limits *limits = connection_limits(connection);
    return has_idle(connection) && min_u64(limits->client_memory, limits->user_memory) < UNLIMITED;
}

static uint64_t bytes_of(const clmux_shm *area)
{
    return area ? area->handle.bytes : 0;
}

/* If only the new memory could not be had, that is no failure, and `refusal` gives the reason. */
static clmux_status replace(clmux_connection *connection, clmux_shm **area, uint64_t size,
                            Failure *refusal)
{
    handle_free((Handle *)*area);
    *area = NULL;
    clmux_shm *shm = mapping_new(connection, size, MAPPING_FOR_STAGING);
    if (!shm)
        return CLMUX_OUT_OF_MEMORY;

    mapping_write_arguments(shm, rpc_begin(connection, "shm.create"));
    clmux_status status = rpc_attempt(connection, NULL, refusal);
    if (status)
        handle_mark_absent(&shm->handle);
    else
        status = mapping_attach(shm, refusal);
    if (status)
        handle_free(&shm->handle);
    else
        *area = shm;
    return refusal->status ? clmux_connection_status(connection) : status;
}

static bool is_ruled_out(const clmux_connection *connection)
{
    return connection_client(connection)->flags & CLMUX_NO_STAGING;
}

clmux_status staging_take(clmux_connection *connection, uint64_t transfer_bytes, clmux_shm **area)
{
    *area = take_idle(connection);
    uint64_t limit = connection_limits(connection)->client_memory;
    uint64_t room = limit - min_u64(limit, usage_of(connection).bytes - bytes_of(*area));
    uint64_t size = staging_size_for(transfer_bytes, room);
    if (size <= bytes_of(*area) || is_ruled_out(connection))
        return CLMUX_OK;
    Failure refusal = {0};
    clmux_status status = replace(connection, area, size, &refusal);
    failure_deinit(&refusal);
    return status;
}

clmux_status staging_take_whole(clmux_connection *connection, uint64_t bytes, clmux_shm **area,
                                Failure *refusal)
{
    *area = take_idle(connection);
    if (is_ruled_out(connection))
        failure_format(refusal, CLMUX_TOO_LARGE, "CLMUX_NO_STAGING is set");
    else if (bytes_of(*area) < bytes)
        return replace(connection, area, round_up(bytes, STAGING_BYTES_MIN), refusal);
    return CLMUX_OK;
}

clmux_status staging_call(clmux_connection *connection, const char *method, Text arguments,
                          const Value **answer)
{
    for (;;) {
        Failure refusal = {0};
        writer_raw(rpc_begin(connection, method), arguments.chars, arguments.length);
        clmux_status status = rpc_attempt(connection, answer, &refusal);
        if (!refusal.status)
            return status;
        if (!has_idle(connection) ||
            (status != CLMUX_QUOTA_EXCEEDED && status != CLMUX_OUT_OF_MEMORY))
            return failure_move(&connection->failure, &refusal);
        failure_deinit(&refusal);
        if ((status = staging_drop(connection)))
            return status;
    }
}

clmux_status staging_call_written(clmux_connection *connection, const char *method,
                                  Writer *arguments, const Value **answer)
{
    Text map = {arguments->bytes, arguments->length};
    clmux_status status = arguments->failed ? connection_no_memory(connection)
                                            : staging_call(connection, method, map, answer);
    writer_deinit(arguments);
    return status;
}
