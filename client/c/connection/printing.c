#include "client/c/connection/printing.h"

#include "client/c/base/output.h"

static void pass_on(Client *client, const Value *result)
{
    pthread_mutex_lock(&client->lock);
    clmux_output_handler *handler = client->output_handler;
    void *context = client->output_context;
    pthread_mutex_unlock(&client->lock);
    if (handler)
        output_deliver(result, handler, context);
    else
        output_write(result);
}

void printing_collect(clmux_connection *connection)
{
    if (!connection->may_have_printed)
        return;
    Channel *channel = connection_channel(connection);
    Request request = {0};
    Message read = {.method = "output.read", .queue = connection->handle.id, .request = &request};
    if (channel_call(channel, &read) == CLMUX_OK) {
        connection->may_have_printed = false;
        pass_on(connection_client(connection), request.result);
    }
    request_release(channel, &request);
}

void clmux_set_output_handler(clmux_connection *connection, clmux_output_handler *handler,
                              void *context)
{
    if (clmux_connection_status(connection) != CLMUX_OK)
        return;
    Client *client = connection_client(connection);
    pthread_mutex_lock(&client->lock);
    client->output_handler = handler;
    client->output_context = context;
    pthread_mutex_unlock(&client->lock);
}
