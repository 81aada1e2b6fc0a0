#include "client/c/connection/connection.h"

#include <stdlib.h>

#include "client/c/base/tree.h"
#include "proto/checked.h"

#define KNOWN_FLAGS (CLMUX_ISOLATED | CLMUX_UNBUFFERED | CLMUX_NO_STAGING)
#define FIRST_OPTIONS_SIZE (offsetof(clmux_options, flags) + sizeof(uint64_t))
#define OPTIONS_SIZE_MAX 4096

const char *clmux_version(void)
{
    return CLMUX_RELEASE;
}

bool client_is_inherited(const Client *client)
{
    return client->channel && channel_status(client->channel) == CLMUX_FORKED;
}

clmux_status clmux_connection_status(const clmux_connection *connection)
{
    if (!connection)
        return CLMUX_INVALID_ARGUMENT;
    Channel *channel = connection_channel(connection);
    return channel ? channel_status(channel) : connection->failure.status;
}

clmux_status connection_enter(clmux_connection *connection)
{
    return clmux_connection_status(connection);
}

clmux_status connection_enter_for(clmux_connection *connection, const char *feature)
{
    clmux_status status = connection_enter(connection);
    if (status || channel_has_feature(connection_channel(connection), feature))
        return status;
    return connection_fail(connection, CLMUX_UNSUPPORTED,
                           "the daemon has no %s; restart it from a newer release", feature);
}

clmux_status connection_hand_over(clmux_connection *connection, const Value *answer,
                                  clmux_value **tree)
{
    if (tree && !(*tree = tree_new(answer)))
        return connection_no_memory(connection);
    return CLMUX_OK;
}

/* Options from a newer header are fine as long as those unknown here are left at zero. */
static clmux_status read_options(clmux_connection *connection, const clmux_options *given,
                                 clmux_options *options)
{
    *options = (clmux_options){0};
    if (!given)
        return CLMUX_OK;
    if (given->size < FIRST_OPTIONS_SIZE || given->size > OPTIONS_SIZE_MAX)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "options.size is %zu; start from CLMUX_OPTIONS_INIT", given->size);
    memcpy(options, given, min_u64(given->size, sizeof *options));
    bool unknown = options->flags & ~(uint64_t)KNOWN_FLAGS;
    for (size_t at = sizeof *options; at < given->size; at++)
        unknown = unknown || ((const char *)given)[at];
    if (unknown)
        return connection_fail(connection, CLMUX_UNSUPPORTED,
                               "an option or flag is set that libclmux %s does not have",
                               CLMUX_RELEASE);
    return CLMUX_OK;
}

static clmux_status establish(clmux_connection *connection, const clmux_options *given)
{
    clmux_options options;
    clmux_status status = read_options(connection, given, &options);
    if (status)
        return status;
    Client *client = connection_client(connection);
    client->flags = options.flags;
    client->channel = channel_open(&options);
    return client->channel ? channel_status(client->channel) : connection_no_memory(connection);
}

clmux_status clmux_connect(const clmux_options *options, clmux_connection **connection)
{
    if (!connection)
        return CLMUX_INVALID_ARGUMENT;
    *connection = NULL;
    Client *client = calloc(1, sizeof *client);
    clmux_connection *queue = client ? calloc(1, sizeof *queue) : NULL;
    if (!queue) {
        free(client);
        return CLMUX_OUT_OF_MEMORY;
    }
    pthread_mutex_init(&client->lock, NULL);
    queue->handle.client = client;
    queue->pins = 1;
    *connection = client->first_queue = queue;
    return establish(queue, options);
}

void connection_deinit(Handle *handle)
{
    clmux_connection *connection = (clmux_connection *)handle;
    request_release(connection_channel(connection), &connection->request);
    writer_deinit(&connection->arguments);
    failure_deinit(&connection->failure);
}

void clmux_disconnect(clmux_connection *connection)
{
    if (!connection)
        return;
    Client *client = connection_client(connection);
    /* The fork may have caught the parent's other threads in the middle of changing the handles. */
    if (client_is_inherited(client) && client->has_more_queues) {
        channel_abandon(client->channel);
        return;
    }
    handle_set_deinit(&client->handles);
    connection_deinit(&client->first_queue->handle);
    channel_free(client->channel);
    pthread_mutex_destroy(&client->lock);
    free(client->first_queue);
    free(client);
}

const clmux_value *clmux_connection_info(const clmux_connection *connection)
{
    Channel *channel = connection ? connection_channel(connection) : NULL;
    return channel ? channel_greeting(channel) : NULL;
}

const char *clmux_connection_socket(const clmux_connection *connection)
{
    Channel *channel = connection ? connection_channel(connection) : NULL;
    return channel ? channel_socket(channel) : "";
}

/* The end of the connection, whichever thread met it, outranks a queue's own latest failure. */
static const Failure *latest_failure(const clmux_connection *connection)
{
    Channel *channel = connection_channel(connection);
    const Failure *end = channel ? channel_failure(channel) : NULL;
    return end ? end : &connection->failure;
}

const char *clmux_error_message(const clmux_connection *connection)
{
    return connection ? latest_failure(connection)->message
                      : "the connection is NULL: it was never made, or memory ran out";
}

const clmux_value *clmux_error_details(const clmux_connection *connection)
{
    return connection ? latest_failure(connection)->details : NULL;
}

int32_t clmux_error_driver_status(const clmux_connection *connection)
{
    const clmux_value *details = clmux_error_details(connection);
    return (int32_t)clmux_value_int(clmux_value_get(details, "driver_status"));
}

const char *clmux_error_log(const clmux_connection *connection)
{
    const char *log = clmux_value_string(clmux_value_get(clmux_error_details(connection), "log"));
    return log ? log : "";
}
