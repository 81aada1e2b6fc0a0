#include "client/c/connection/connection.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "client/c/base/host.h"
#include "client/c/base/tree.h"
#include "client/c/connection/rpc.h"
#include "client/c/connection/upgrade.h"
#include "client/c/transport/dial.h"
#include "proto/checked.h"

#define KNOWN_FLAGS (CLMUX_ISOLATED | CLMUX_UNBUFFERED | CLMUX_NO_STAGING)
#define FIRST_OPTIONS_SIZE (offsetof(clmux_options, flags) + sizeof(uint64_t))
#define OPTIONS_SIZE_MAX 4096

const char *clmux_version(void)
{
    return CLMUX_RELEASE;
}

bool connection_is_inherited(const clmux_connection *connection)
{
    return connection->generation != host_generation();
}

clmux_status clmux_connection_status(const clmux_connection *connection)
{
    if (!connection)
        return CLMUX_INVALID_ARGUMENT;
    if (connection_is_inherited(connection))
        return CLMUX_FORKED;
    return connection->ended ? connection->failure.status : CLMUX_OK;
}

clmux_status connection_enter(clmux_connection *connection)
{
    clmux_status status = clmux_connection_status(connection);
    if (status == CLMUX_FORKED)
        return connection_fail(connection, CLMUX_FORKED,
                               "this connection was made before a fork and belongs to the parent; "
                               "call clmux_connect() in the child");
    return status ? status : upgrade_if_due(connection);
}

/* Unlike close(), this reaches the daemon even while a child holds a copy of the descriptor. */
static void hang_up(clmux_connection *connection)
{
    if (connection->stream.fd >= 0 && !connection_is_inherited(connection))
        shutdown(connection->stream.fd, SHUT_RDWR);
}

clmux_status connection_end(clmux_connection *connection)
{
    connection->ended = true;
    hang_up(connection);
    return connection->failure.status;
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

static uint64_t limit_or(const clmux_value *info, const char *name, uint64_t fallback)
{
    uint64_t limit = clmux_value_uint(clmux_value_get(clmux_value_get(info, "limits"), name));
    return limit ? limit : fallback;
}

static Limits limits_from(const clmux_value *info)
{
    uint64_t depth = min_u64(limit_or(info, "message_depth", WIRE_DEPTH_MAX), WIRE_DEPTH_MAX);
    return (Limits){
        .message = {.bytes = limit_or(info, "message_bytes", UINT32_MAX),
                    .values = limit_or(info, "message_values", UINT32_MAX),
                    .depth = (uint32_t)depth},
        .inline_bytes = limit_or(info, "inline_bytes", UINT32_MAX),
        .objects = limit_or(info, "objects", UINT64_MAX),
        .client_memory = limit_or(info, "client_memory", UINT64_MAX),
        .user_memory = limit_or(info, "user_memory", UINT64_MAX),
    };
}

static clmux_status greet(clmux_connection *connection, const clmux_options *options)
{
    connection->limits.message.bytes = WIRE_HELLO_BYTES;
    MapWriter map = map_begin(rpc_begin(connection, RPC_REQUEST, "hello"));
    writer_u64(map_key(&map, "version"), WIRE_VERSION);
    if (options->name)
        writer_string(map_key(&map, "name"), options->name);
    if (options->device)
        writer_string(map_key(&map, "device"), options->device);
    if (options->flags & CLMUX_ISOLATED)
        writer_bool(map_key(&map, "isolated"), true);

    const Value *answer;
    clmux_status status = rpc_call(connection, &answer);
    if (status || (status = connection_hand_over(connection, answer, &connection->info)))
        return status;
    if (clmux_value_uint(clmux_value_get(connection->info, "version")) != WIRE_VERSION)
        return connection_fail(connection, CLMUX_PROTOCOL_ERROR,
                               "the daemon does not speak version %d of the protocol",
                               WIRE_VERSION);
    connection->limits = limits_from(connection->info);
    upgrade_plan(connection);
    return CLMUX_OK;
}

static clmux_status establish(clmux_connection *connection, const clmux_options *given)
{
    clmux_options options;
    clmux_status status = read_options(connection, given, &options);
    if (status)
        return status;
    connection->flags = options.flags;
    connection->zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    if (!connection->zone || !host_watch_forks())
        return connection_no_memory(connection);
    connection->stream.fd = dial(options.socket, &connection->address, &connection->failure);
    return connection->stream.fd < 0 ? connection->failure.status : greet(connection, &options);
}

clmux_status clmux_connect(const clmux_options *options, clmux_connection **connection)
{
    if (!connection)
        return CLMUX_INVALID_ARGUMENT;
    clmux_connection *made = *connection = calloc(1, sizeof *made);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    made->generation = host_generation();
    stream_init(&made->stream, -1);
    return establish(made, options) ? connection_end(made) : CLMUX_OK;
}

void clmux_disconnect(clmux_connection *connection)
{
    if (!connection)
        return;
    hang_up(connection);
    handle_set_deinit(&connection->handles);
    stream_deinit(&connection->stream);
    writer_deinit(&connection->outbox.writer);
    msgpack_zone_free(connection->zone);
    failure_deinit(&connection->failure);
    clmux_value_free(connection->info);
    free(connection);
}

const clmux_value *clmux_connection_info(const clmux_connection *connection)
{
    return connection ? connection->info : NULL;
}

const char *clmux_connection_socket(const clmux_connection *connection)
{
    return connection ? connection->address.sun_path : "";
}

const char *clmux_error_message(const clmux_connection *connection)
{
    return connection ? connection->failure.message
                      : "the connection is NULL: it was never made, or memory ran out";
}

const clmux_value *clmux_error_details(const clmux_connection *connection)
{
    return connection ? connection->failure.details : NULL;
}

const char *clmux_error_log(const clmux_connection *connection)
{
    const char *log = clmux_value_string(clmux_value_get(clmux_error_details(connection), "log"));
    return log ? log : "";
}
