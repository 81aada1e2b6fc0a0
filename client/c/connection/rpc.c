#include "client/c/connection/rpc.h"

Writer *rpc_begin(clmux_connection *connection, const char *method)
{
    connection->message = (Message){.method = method, .queue = connection->handle.id};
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

static void confirm(clmux_connection *connection, uint64_t sequence)
{
    atomic_store_explicit(&connection->confirmed_sequence, sequence, memory_order_release);
}

static bool is_from_halt(const Failure *error)
{
    return clmux_value_get(error->details, "method") != NULL;
}

/* The number of the message at which this queue stopped. The error does not tell if it was passed
 * on from another queue, or if the daemon is too old to count messages. */
static uint64_t halted_at(const clmux_connection *connection, const Failure *halt)
{
    uint64_t sequence = clmux_value_uint(clmux_value_get(halt->details, "sequence"));
    uint64_t queue = clmux_value_uint(clmux_value_get(halt->details, "queue"));
    return sequence && queue == connection->handle.id ? sequence : SEQUENCE_IN_DOUBT;
}

/* An error with no `sequence` does not say which creations were skipped, so the daemon is asked. */
static void probe_buffers(clmux_connection *connection)
{
    for (Handle *handle = connection_client(connection)->handles.newest; handle;
         handle = handle->older) {
        if (handle->sequence != SEQUENCE_IN_DOUBT || handle->absent)
            continue;
        MapWriter map = map_begin(rpc_begin(connection, "buffer.info"));
        writer_u64(map_key(&map, "id"), handle->id);
        Request request = {0};
        if (!rpc_send(connection, &request) &&
            channel_wait(connection_channel(connection), &request) == CLMUX_NOT_FOUND)
            handle_mark_absent(handle);
        handle->sequence = 0;
        request_release(connection_channel(connection), &request);
    }
}

/* The daemon's message tells its reader to send `sync`, which has been done. */
static void reword_halt(Failure *failure)
{
    static const char theirs[] = WIRE_HALT_PHRASE;
    static const char ours[] = " failed, and the commands queued behind it were skipped";
    _Static_assert(sizeof ours <= sizeof theirs, "the message must not grow");
    char *at = strstr(failure->message, theirs);
    if (!at)
        return;
    const char *rest = at + strlen(theirs);
    memmove(mempcpy(at, ours, strlen(ours)), rest, strlen(rest) + 1);
}

/* Takes the error with which the `sync` numbered `sequence` has resumed the queue. */
static clmux_status report_halt(clmux_connection *connection, Failure *halt, uint64_t sequence)
{
    handles_note_halt(connection, halted_at(connection, halt));
    confirm(connection, sequence);
    probe_buffers(connection);
    reword_halt(halt);
    return failure_move(&connection->failure, halt);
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
        status = failure_move(refusal, error);
    }
    request_release(channel, &request);
    return status;
}

clmux_status rpc_conclude(clmux_connection *connection, Failure *error)
{
    return error->status ? recover(connection, error, &connection->failure) : CLMUX_OK;
}

clmux_status rpc_attempt(clmux_connection *connection, const Value **answer, Failure *refusal)
{
    Channel *channel = connection_channel(connection);
    Request *request = &connection->request;
    Message *message = &connection->message;
    request_release(channel, request);
    message->request = request;

    /* Its message is long, and not needed unless something fails. */
    Failure error;
    error.details = NULL;
    clmux_status status = send_with(connection, channel_call, &error);
    if (answer)
        *answer = request->result;
    if (!status) {
        /* `free` runs even on a halted queue, so its answer says nothing of earlier commands. */
        if (strcmp(message->method, "free") != 0)
            confirm(connection, message->sequence);
        return CLMUX_OK;
    }
    if (!request_is_done(request) || channel_status(channel))
        return failure_move(&connection->failure, &error);
    if (strcmp(message->method, "sync") == 0 && is_from_halt(&error))
        return report_halt(connection, &error, message->sequence);
    return recover(connection, &error, refusal);
}

clmux_status rpc_call(clmux_connection *connection, const Value **answer)
{
    return rpc_attempt(connection, answer, &connection->failure);
}

clmux_status rpc_sync(clmux_connection *connection)
{
    rpc_begin(connection, "sync");
    return rpc_call(connection, NULL);
}
