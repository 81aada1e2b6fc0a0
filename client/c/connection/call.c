/* Methods that need no handle, and raw calls of any method. */
#include "client/c/connection/rpc.h"
#include "client/c/connection/staging.h"
#include "proto/checked.h"

/* What the arrays around a message's arguments add. */
#define ENVELOPE_VALUES 5
#define ENVELOPE_DEPTH 2

clmux_status clmux_flush(clmux_connection *connection)
{
    clmux_status status = connection_enter(connection);
    return status ? status : rpc_flush(connection);
}

clmux_status clmux_sync(clmux_connection *connection)
{
    clmux_status status = connection_enter(connection);
    return status ? status : rpc_sync(connection);
}

static clmux_status query(clmux_connection *connection, const char *method, clmux_value **result)
{
    if (result)
        *result = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!result)
        return connection_refuse_null(connection, method);
    const Value *answer;
    rpc_begin(connection, method);
    status = rpc_call(connection, &answer);
    return status ? status : connection_hand_over(connection, answer, result);
}

clmux_status clmux_query_devices(clmux_connection *connection, clmux_value **devices)
{
    return query(connection, "devices", devices);
}

clmux_status clmux_query_status(clmux_connection *connection, clmux_value **status)
{
    return query(connection, "status", status);
}

clmux_status clmux_pool_trim(clmux_connection *connection, uint64_t *released_bytes)
{
    clmux_value *answer;
    clmux_status status = query(connection, "pool.trim", &answer);
    if (released_bytes)
        *released_bytes = clmux_value_uint(clmux_value_get(answer, "released_bytes"));
    clmux_value_free(answer);
    return status;
}

static bool starts_with_map(Text bytes)
{
    unsigned char tag = (unsigned char)bytes.chars[0];
    return (tag & 0xf0) == 0x80 || tag == 0xde || tag == 0xdf;
}

/* Broken msgpack would cost the whole connection, so it never leaves this process. */
static clmux_status check_arguments(clmux_connection *connection, Text arguments)
{
    FrameLimits limits = connection_limits(connection)->message;
    limits.values -= min_u64(limits.values, ENVELOPE_VALUES);
    limits.depth -= (uint32_t)min_u64(limits.depth, ENVELOPE_DEPTH);
    Frame frame = {0};
    FrameStatus found = frame_scan(&frame, &limits, arguments.chars, arguments.length);
    if (found == FRAME_TOO_LONG || found == FRAME_TOO_MANY_VALUES || found == FRAME_TOO_DEEP)
        return connection_fail(connection, CLMUX_TOO_LARGE,
                               "the arguments pass the daemon's limit on a message's %s",
                               found == FRAME_TOO_DEEP ? "depth" : "size");
    if (found != FRAME_COMPLETE || frame.length != arguments.length || !starts_with_map(arguments))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "the arguments must be exactly one msgpack map");
    return CLMUX_OK;
}

static clmux_status enter_raw(clmux_connection *connection, const char *method, Text *arguments)
{
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!method)
        return connection_refuse_null(connection, "method");
    /* The daemon would stop reading the socket that the library goes on writing to. */
    if (strcmp(method, "ring.start") == 0)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "the library starts the rings by itself; see CLMUX_RING_AFTER");
    if (arguments->length == 0)
        *arguments = text_of("\x80");
    if (!arguments->chars)
        return connection_refuse_null(connection, "arguments");
    connection_client(connection)->holds_uncounted = true;
    return check_arguments(connection, *arguments);
}

clmux_status clmux_call(clmux_connection *connection, const char *method, const void *arguments,
                        size_t size, clmux_value **result)
{
    if (result)
        *result = NULL;
    Text map = {arguments, size};
    clmux_status status = enter_raw(connection, method, &map);
    if (status)
        return status;
    const Value *answer;
    status = staging_call(connection, method, map, &answer);
    if (!status)
        status = connection_hand_over(connection, answer, result);
    /* This closes a descriptor that came with the answer. */
    request_release(connection_channel(connection), &connection->request);
    return status;
}

clmux_status clmux_notify(clmux_connection *connection, const char *method, const void *arguments,
                          size_t size)
{
    Text map = {arguments, size};
    clmux_status status = enter_raw(connection, method, &map);
    if (status)
        return status;
    if (strcmp(method, "sync") == 0)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "sync needs an answer; use clmux_sync()");
    /* The method may allocate, and a notification cannot be tried again. */
    if ((status = staging_drop(connection)))
        return status;
    writer_raw(rpc_begin(connection, method), map.chars, map.length);
    return rpc_queue(connection);
}
