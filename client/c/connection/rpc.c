#include "client/c/connection/rpc.h"

#include <inttypes.h>

#include "client/c/base/host.h"
#include "client/c/transport/fault_lookup.h"

/* Enough for the system call to vanish in the cost, and little enough for an early start. */
#define BATCH_BYTES KIB(16)
/* A caller who queues commands more slowly than this gains nothing from batches. */
#define BATCH_NS 1000000
#define OUTBOX_BYTES_KEPT MIB(1)

/* Never 0, which marks the daemon's parting error. */
static uint32_t msgid_of(uint32_t count)
{
    return count % (UINT32_C(1) << 30) + 1;
}

Writer *rpc_begin(clmux_connection *connection, RpcKind kind, const char *method)
{
    Outbox *outbox = &connection->outbox;
    Writer *writer = &outbox->writer;
    connection->is_settled = false;
    outbox->message_start = writer->length;
    outbox->is_request = kind == RPC_REQUEST;
    outbox->is_sync = outbox->is_request && strcmp(method, "sync") == 0;
    outbox->is_free = outbox->is_request && strcmp(method, "free") == 0;
    writer_array(writer, outbox->is_request ? 4 : 3);
    writer_u64(writer, outbox->is_request ? WIRE_REQUEST : WIRE_NOTIFICATION);
    if (outbox->is_request)
        writer_u64(writer, msgid_of(connection->asked));
    writer_string(writer, method);
    writer_array(writer, 1);
    return writer;
}

clmux_status rpc_reject_answer(clmux_connection *connection)
{
    failure_format(&connection->failure, CLMUX_PROTOCOL_ERROR,
                   "the answer from %s does not follow the clmux protocol",
                   text_quote(text_of(connection->address.sun_path)).chars);
    return connection_end(connection);
}

static clmux_status end_over(clmux_connection *connection, StreamStatus cause)
{
    if (cause == STREAM_GARBLED)
        return rpc_reject_answer(connection);
    if (cause == STREAM_NO_MEMORY) {
        connection_no_memory(connection);
        return connection_end(connection);
    }
    failure_format(&connection->failure, CLMUX_DISCONNECTED,
                   "the daemon closed the connection, as it does when it stops; see its log and "
                   "connect again");
    fault_look_up(&connection->address,
                  clmux_value_uint(clmux_value_get(connection->info, "worker_pid")),
                  &connection->failure);
    return connection_end(connection);
}

/* Takes the oldest request's response. The daemon's refusal goes to `refusal`; a status other than
 * CLMUX_OK means that the connection has ended. */
static clmux_status receive(clmux_connection *connection, Failure *refusal)
{
    Text message;
    StreamStatus outcome = stream_receive(&connection->stream, &message);
    if (outcome != STREAM_OK)
        return end_over(connection, outcome);
    Value response;
    msgpack_zone_clear(connection->zone);
    if (!value_decode(message.chars, message.length, connection->zone, &response))
        return end_over(connection, STREAM_NO_MEMORY);

    ValueList parts = value_as_list(&response);
    Integer type, msgid;
    if (parts.count != 4 || !value_get_integer(&parts.items[0], &type) ||
        type.magnitude != WIRE_RESPONSE || !value_get_integer(&parts.items[1], &msgid))
        return rpc_reject_answer(connection);
    const Value *error = value_is_nil(&parts.items[2]) ? NULL : &parts.items[2];
    bool parting = error && msgid.magnitude == 0;
    if (!parting && msgid.magnitude != msgid_of(connection->answered++))
        return rpc_reject_answer(connection);
    connection->answer = parts.items[3];
    if (!error)
        return CLMUX_OK;

    failure_from_wire(refusal, error);
    if (!parting && refusal->status != CLMUX_DEVICE_ERROR && refusal->status != CLMUX_BAD_MESSAGE &&
        refusal->status != CLMUX_PROTOCOL_ERROR)
        return CLMUX_OK;
    failure_move(&connection->failure, refusal);
    return connection_end(connection);
}

/* Takes every outstanding response, and gives the daemon's verdict on the last. */
static clmux_status receive_all(clmux_connection *connection, clmux_status *verdict)
{
    clmux_status status = CLMUX_OK;
    *verdict = CLMUX_OK;
    while (!status && connection->answered != connection->asked) {
        Failure refusal = {0};
        status = receive(connection, &refusal);
        *verdict = refusal.status;
        failure_deinit(&refusal);
    }
    return status;
}

/* The reason for a close is waiting in the socket, if the daemon gave one. */
static clmux_status read_last_words(clmux_connection *connection)
{
    Failure refusal = {0};
    while (receive(connection, &refusal) == CLMUX_OK)
        continue;
    if (refusal.status && connection->failure.status == CLMUX_DISCONNECTED)
        failure_move(&connection->failure, &refusal);
    failure_deinit(&refusal);
    return connection->failure.status;
}

static clmux_status send_outbox(clmux_connection *connection, Text tail)
{
    Writer *writer = &connection->outbox.writer;
    if (writer->length == 0)
        return CLMUX_OK;
    StreamStatus outcome =
        stream_send(&connection->stream, (Text){writer->bytes, writer->length}, tail);
    connection->outbox.sent_ns = host_now_ns();
    writer_rewind(writer, 0);
    if (writer->capacity > OUTBOX_BYTES_KEPT)
        writer_deinit(writer);
    if (outcome == STREAM_OK)
        return CLMUX_OK;
    return outcome == STREAM_CLOSED ? read_last_words(connection) : end_over(connection, outcome);
}

clmux_status rpc_flush(clmux_connection *connection)
{
    return send_outbox(connection, (Text){0});
}

/* Takes back a message that is incomplete, or that the daemon would close the connection over. */
static clmux_status seal(clmux_connection *connection, size_t tail_length)
{
    Outbox *outbox = &connection->outbox;
    bool failed = outbox->writer.failed;
    uint64_t length = outbox->writer.length - outbox->message_start + tail_length;
    if (!failed && length <= connection->limits.message.bytes) {
        connection->asked += outbox->is_request;
        return CLMUX_OK;
    }
    writer_rewind(&outbox->writer, outbox->message_start);
    if (!failed)
        return connection_fail(connection, CLMUX_TOO_LARGE,
                               "the command takes %" PRIu64 " bytes, past the limit of %" PRIu64,
                               length, connection->limits.message.bytes);
    connection_no_memory(connection);
    /* The caller gives up here, and its earlier requests would be left unanswered. */
    return connection->asked == connection->answered ? CLMUX_OUT_OF_MEMORY
                                                     : connection_end(connection);
}

clmux_status rpc_queue(clmux_connection *connection)
{
    const Outbox *outbox = &connection->outbox;
    clmux_status status = seal(connection, 0);
    if (status || outbox->is_request)
        return status;
    bool due = outbox->writer.length >= BATCH_BYTES || connection->flags & CLMUX_UNBUFFERED ||
               host_now_ns() - outbox->sent_ns >= BATCH_NS;
    return due ? rpc_flush(connection) : CLMUX_OK;
}

clmux_status rpc_queue_with_bin(clmux_connection *connection, Text bin)
{
    Writer *writer = &connection->outbox.writer;
    if (bin.length < BATCH_BYTES) {
        writer_bin(writer, bin.chars, bin.length);
        return rpc_queue(connection);
    }
    writer_bin_header(writer, bin.length);
    clmux_status status = seal(connection, bin.length);
    return status ? status : send_outbox(connection, bin);
}

/* For the library's own requests during recovery, which cannot be left half done. */
static clmux_status exchange(clmux_connection *connection, clmux_status *verdict)
{
    if (rpc_queue(connection) || rpc_flush(connection))
        return connection_end(connection);
    return receive_all(connection, verdict);
}

/* The buffer `steps` places behind `from`, among those whose creation is in doubt. */
static Handle *doubtful_buffer(const HandleSet *set, Handle *from, uint64_t steps)
{
    for (Handle *handle = from; handle && handle->serial > set->settled_serial;
         handle = handle->older)
        if (handle->kind == HANDLE_BUFFER && steps-- == 0)
            return handle;
    return NULL;
}

static clmux_status buffer_exists(clmux_connection *connection, const Handle *handle, bool *exists)
{
    MapWriter map = map_begin(rpc_begin(connection, RPC_REQUEST, "buffer.info"));
    writer_u64(map_key(&map, "id"), handle->id);
    clmux_status verdict = CLMUX_OK, status = exchange(connection, &verdict);
    *exists = verdict != CLMUX_NOT_FOUND;
    return status;
}

/* An error does not say which notification it came from. Every create behind that one was skipped,
 * so the missing buffers are the newest ones, and bisection finds how many. */
static clmux_status settle_buffers(clmux_connection *connection)
{
    HandleSet *set = &connection->handles;
    uint64_t missing = 0, at_most = set->last_serial - set->settled_serial;
    while (missing < at_most) {
        uint64_t middle = missing + (at_most - missing) / 2;
        const Handle *probed = doubtful_buffer(set, set->newest, middle);
        bool exists = true;
        if (probed && buffer_exists(connection, probed, &exists))
            return connection->failure.status;
        if (exists)
            at_most = middle;
        else
            missing = middle + 1;
    }
    for (Handle *handle = doubtful_buffer(set, set->newest, 0); handle && missing;
         handle = doubtful_buffer(set, handle, 1), missing--)
        handle_mark_absent(handle);
    set->settled_serial = set->last_serial;
    return CLMUX_OK;
}

/* After a refusal, `sync` both tells whether the queue was halted and resumes it. */
static clmux_status recover(clmux_connection *connection, bool *was_halted)
{
    bool by_sync = connection->outbox.is_sync && connection->answered == connection->asked;
    clmux_status verdict = CLMUX_OK, status = CLMUX_OK;
    if (!by_sync) {
        writer_map(rpc_begin(connection, RPC_REQUEST, "sync"), 0);
        status = exchange(connection, &verdict);
    }
    *was_halted = by_sync || verdict != CLMUX_OK;
    return status ? status : settle_buffers(connection);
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

static clmux_status await(clmux_connection *connection, const Value **answer, Failure *own_refusal)
{
    Failure refusal;
    refusal.status = CLMUX_OK;
    refusal.details = NULL;
    if (answer)
        *answer = &connection->answer;
    clmux_status status = rpc_flush(connection);
    if (status || (status = receive(connection, &refusal)))
        return status;
    /* `free` runs even on a halted queue, so its answer says nothing about earlier commands. */
    if (!refusal.status && connection->outbox.is_free)
        return CLMUX_OK;
    if (!refusal.status) {
        connection->handles.settled_serial = connection->handles.last_serial;
        connection->is_settled =
            connection->answered == connection->asked && connection->outbox.is_request;
        return CLMUX_OK;
    }

    /* A refused greeting has no queue behind it. */
    bool was_halted = false;
    if (connection->info && (status = recover(connection, &was_halted))) {
        failure_deinit(&refusal);
        return status;
    }
    if (was_halted)
        reword_halt(&refusal);
    return failure_move(own_refusal && !was_halted ? own_refusal : &connection->failure, &refusal);
}

clmux_status rpc_await(clmux_connection *connection, const Value **answer)
{
    return await(connection, answer, NULL);
}

clmux_status rpc_attempt(clmux_connection *connection, const Value **answer, Failure *refusal)
{
    clmux_status status = rpc_queue(connection);
    return status ? status : await(connection, answer, refusal);
}

clmux_status rpc_call(clmux_connection *connection, const Value **answer)
{
    return rpc_attempt(connection, answer, NULL);
}

clmux_status rpc_sync(clmux_connection *connection)
{
    writer_map(rpc_begin(connection, RPC_REQUEST, "sync"), 0);
    return rpc_call(connection, NULL);
}
