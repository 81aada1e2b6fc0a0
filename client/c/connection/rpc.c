#include "client/c/connection/rpc.h"

#include <math.h>
#include <stdio.h>

#include "client/c/connection/printing.h"

Writer *rpc_begin(clmux_connection *connection, const char *method)
{
    connection->message =
        (Message){.method = method, .queue = connection->handle.id, .event = connection->event_id};
    writer_rewind(&connection->arguments, 0);
    return &connection->arguments;
}

/* `transmit` is channel_send() or channel_call(). */
static clmux_status send_with(clmux_connection *connection,
                              clmux_status (*transmit)(Channel *, Message *), Failure *failure)
{
    Channel *channel = connection_channel(connection);
    Message *message = &connection->message;
    Writer *arguments = &connection->arguments;
    message->arguments = (Text){arguments->bytes, arguments->length};
    clmux_status status = arguments->failed ? CLMUX_OUT_OF_MEMORY : transmit(channel, message);
    if (arguments->capacity > MIB(1))
        writer_deinit(arguments);
    return status ? message_explain(channel, message, status, failure) : CLMUX_OK;
}

clmux_status rpc_queue(clmux_connection *connection)
{
    return send_with(connection, channel_send, &connection->failure);
}

clmux_status rpc_queue_with_data(clmux_connection *connection, Text data)
{
    connection->message.data = data;
    return rpc_queue(connection);
}

clmux_status rpc_queue_creation(Handle *handle, Text data)
{
    clmux_status status = rpc_queue_with_data(handle->connection, data);
    atomic_store_explicit(&handle->sequence, handle->connection->message.sequence,
                          memory_order_relaxed);
    return status;
}

clmux_status rpc_send(clmux_connection *connection, Request *request)
{
    connection->message.request = request;
    return rpc_queue(connection);
}

clmux_status rpc_flush(clmux_connection *connection)
{
    Channel *channel = connection_channel(connection);
    return channel_flush(channel) ? channel_wait_for_end(channel) : CLMUX_OK;
}

clmux_status rpc_reject_answer(clmux_connection *connection)
{
    return channel_reject_answer(connection_channel(connection));
}

bool answer_number(const Value *answer, const char *key, uint64_t *number)
{
    const Value *found = value_find(answer, key);
    Error error;
    return found && value_to_u64(found, number, &error);
}

static void confirm(clmux_connection *connection, uint64_t sequence)
{
    atomic_store_explicit(&connection->confirmed_sequence, sequence, memory_order_release);
}

static bool is_from_halt(const Failure *error)
{
    return clmux_value_get(error->details, "method") != NULL;
}

static bool names_queue(const Failure *halt, const clmux_connection *connection)
{
    return clmux_value_uint(clmux_value_get(halt->details, "queue")) == connection->handle.id;
}

/* The number of the message at which the queue stopped. An older daemon does not tell. */
static uint64_t halted_at(const Failure *halt)
{
    uint64_t sequence = clmux_value_uint(clmux_value_get(halt->details, "sequence"));
    return sequence ? sequence : SEQUENCE_IN_DOUBT;
}

/* The daemon's own message tells its reader to send `sync`, which is the library's business. */
static clmux_status report(Failure *error, Failure *destination)
{
    const char *method = clmux_value_string(clmux_value_get(error->details, "method"));
    const char *cause = clmux_value_string(clmux_value_get(error->details, "cause"));
    if (method && cause)
        snprintf(error->message, sizeof error->message,
                 "an earlier %s failed, and the commands queued behind it were skipped: %s", method,
                 cause);
    return failure_move(destination, error);
}

/* Takes the error with which the `sync` numbered `sequence` has resumed the queue. */
static clmux_status report_halt(clmux_connection *connection, Failure *halt, uint64_t sequence)
{
    handles_note_halt(connection, halted_at(halt));
    confirm(connection, sequence);
    return report(halt, &connection->failure);
}

/* An error with a halt's details may also have been passed on from another queue. A `sync` both
 * tells whether this one has halted, and resumes it. If it has not, the error goes to `refusal`. */
static clmux_status recover(clmux_connection *connection, Failure *error, Failure *refusal)
{
    Channel *channel = connection_channel(connection);
    if (!is_from_halt(error))
        return failure_move(refusal, error);
    Request request = {0};
    Message sync = {.method = "sync", .queue = connection->handle.id, .request = &request};
    clmux_status status = channel_call(channel, &sync);
    if (status) {
        message_explain(channel, &sync, status, error);
        status = is_from_halt(error) ? report_halt(connection, error, sync.sequence)
                                     : failure_move(&connection->failure, error);
    } else {
        status = report(error, refusal);
    }
    request_release(channel, &request);
    return status;
}

clmux_status rpc_conclude(clmux_connection *connection, Failure *error)
{
    clmux_status status =
        error->status ? recover(connection, error, &connection->failure) : CLMUX_OK;
    printing_collect(connection);
    return status;
}

static clmux_status handle_error(clmux_connection *connection, Failure *error, Failure *refusal)
{
    const Message *message = &connection->message;
    if (!request_is_done(message->request) || clmux_connection_status(connection))
        return failure_move(&connection->failure, error);
    if (strcmp(message->method, "sync") == 0 && is_from_halt(error))
        return report_halt(connection, error, message->sequence);
    /* Another queue's failed event is no reason to wait for this queue. */
    if (method_passes_the_queue(message->method) && !names_queue(error, connection))
        return report(error, refusal);
    return recover(connection, error, refusal);
}

clmux_status rpc_attempt(clmux_connection *connection, const Value **answer, Failure *refusal)
{
    Message *message = &connection->message;
    message->request = &connection->request;
    request_release(connection_channel(connection), message->request);

    /* Clearing all of it would cost every call a kilobyte of stores. */
    Failure error;
    error.details = NULL;
    clmux_status status = send_with(connection, channel_call, &error);
    if (answer)
        *answer = message->request->result;
    if (status)
        status = handle_error(connection, &error, refusal);
    if (method_passes_the_queue(message->method))
        return status;
    if (!status)
        confirm(connection, message->sequence);
    printing_collect(connection);
    return status;
}

clmux_status rpc_call(clmux_connection *connection, const Value **answer)
{
    return rpc_attempt(connection, answer, &connection->failure);
}

clmux_status rpc_call_with_timeout(clmux_connection *connection, MapWriter *map, double seconds,
                                   const Value **answer)
{
    if (isnan(seconds))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "seconds must not be NaN");
    if (seconds >= 0)
        writer_double(map_key(map, "timeout"), seconds);
    return rpc_call(connection, answer);
}

clmux_status rpc_sync(clmux_connection *connection)
{
    rpc_begin(connection, "sync");
    return rpc_call(connection, NULL);
}
