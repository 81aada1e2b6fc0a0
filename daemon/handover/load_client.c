#include "daemon/handover/load_client.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/clients/ordering.h"
#include "daemon/connections/connection.h"
#include "daemon/methods/table.h"
#include "proto/checked.h"
#include "proto/priority.h"

#define WORD_BYTES 64
/* As in the inbox, a larger message has memory of its own, from which the device copies data. */
#define SMALL_MESSAGE_BYTES KIB(64)

/* Whatever a donor claims, a worker serves no other user than its own. */
static bool is_own_users_socket(int fd, const Runtime *runtime)
{
    struct ucred peer;
    int type;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_STREAM &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == runtime->identity.uid;
}

static void read_priority(Record record, Priority *priority)
{
    Text word = record_bytes(record, "priority", WORD_BYTES);
    record_expect(record, "priority", !word.length || priority_parse(word, priority));
}

static Client *restore_connection(Loader *loader, Record record)
{
    ConnectionState state = {
        .fd = loader_take_fd(loader, record, "socket"),
        .pidfd = loader_take_fd(loader, record, "pidfd"),
        .input_has_ended = record_flag(record, "input_has_ended"),
        .is_rejected = record_flag(record, "is_rejected"),
        .is_on_rings = record_flag(record, "is_on_rings"),
        .rings_read = (uint32_t)record_number(record, "rings_read", UINT32_MAX),
        .rings_written = (uint32_t)record_number(record, "rings_written", UINT32_MAX)};
    int32_t pid = (int32_t)record_number(record, "pid", INT32_MAX);
    Text inbox = record_bytes(record, "inbox", UINT32_MAX);
    HostMemory *rings = loader_claim_memory(loader, record, "rings", &rings_type);
    record_expect(record, "rings",
                  rings ? rings->size == RING_MEMORY_BYTES && rings->fd >= 0 : !state.is_on_rings);
    if (!record_expect(record, "socket", is_own_users_socket(state.fd, &loader->engine->runtime))) {
        descriptor_close(&state.fd);
        descriptor_close(&state.pidfd);
        object_unref(rings);
        return NULL;
    }
    Client *client = connection_restore(loader->engine, pid, &state, rings, inbox);
    if (!loader_expect_memory(record, client))
        return NULL;
    list_remove(&client->link);
    ARRAY_ADD(&loader->clients, Client *, client);
    if (loader_expect_memory(record, !loader->clients.failed))
        return client;
    connection_discard(client);
    return NULL;
}

static void read_usage(Record record, Client *client)
{
#define X(name) client->usage.name = record_number(record, #name, INT64_MAX);
    USAGE_FIGURES(X)
#undef X
    QueueOwner *owner = client->owner;
    owner->times = (DeviceTimes){client->usage.running_ns, client->usage.waiting_ns,
                                 client->usage.compiling_ns};
    owner->to_device_bytes = client->usage.to_device_bytes;
    owner->from_device_bytes = client->usage.from_device_bytes;
    owner->busy_ns = record_number(record, "busy_ns", INT64_MAX);
}

void load_client(Loader *loader, Record record)
{
    Account *account = loader_need(loader, record, "account", &account_type);
    Client *client = account ? restore_connection(loader, record) : NULL;
    if (!client)
        return;
    loader->client = client;
    loader->last_sequence = 0;
    Exchange *exchange = exchange_of(client);
    object_unref(client->account);
    client->account = object_ref(account);
    exchange->default_queue->work.account = account;
    exchange->default_queue->work.task.client = account;

    exchange->owes_rejection = manifest_read_error(record, "rejection", &exchange->rejection);
    exchange->rejected_msgid = record_number(record, "rejected_msgid", UINT64_MAX);
    client->uses_rings = record_flag(record, "has_asked_for_rings");
    record_expect(record, "rings", client->rings || !client->uses_rings);
    record_string(record, "name", client->name, sizeof client->name);
    read_priority(record, &client->owner->priority);
    client->received = record_number(record, "received", INT64_MAX);
    client->finished = record_number(record, "finished", INT64_MAX);
    client->ids.next_picked = (uint32_t)record_number(record, "next_picked", UINT32_MAX);
    writer_append(&client->printed->text, record_bytes(record, "printed", PRINTED_BYTES_MAX));
    loader_expect_memory(record, !client->printed->text.failed);
    client->printed->dropped = record_number(record, "dropped", INT64_MAX);
    read_usage(record, client);
    Record trace = record_part(record, "trace");
    if (!trace.map)
        return;
    client->trace = trace_restore(
        &loader->engine->trace_collector, record_number(trace, "started_ns", UINT64_MAX),
        record_flag(trace, "is_full"), record_flag(trace, "is_interrupted"));
    loader_expect_memory(record, client->trace);
}

void load_halt(Loader *loader, Record record)
{
    Error error;
    HaltDetails details = {.queue = (uint32_t)record_number(record, "queue", UINT32_MAX),
                           .origin_queue =
                               (uint32_t)record_number(record, "origin_queue", UINT32_MAX),
                           .sequence = record_number(record, "sequence", UINT64_MAX)};
    record_string(record, "method", details.method, sizeof details.method);
    record_string(record, "cause", details.cause, sizeof details.cause);
    Text log = record_bytes(record, "log", UINT32_MAX);
    if (!record_expect(record, "error", manifest_read_error(record, "error", &error)))
        return;
    Halt *halt = halt_restore(&error, &details, NULL, &loader->client->halts_in_force);
    if (!loader_add(loader, record, halt))
        return;
    if (record_flag(record, "has_log"))
        halt->log = strndup(log.chars, log.length);
    halt->is_permanent = record_flag(record, "is_permanent");
    if (!record_flag(record, "is_in_force"))
        halt_lift(halt);
}

/* Without an id, it is either the connection's first queue or a nameless one. */
static ClientQueue *make_queue(Loader *loader, uint32_t id, ClientQueue *halts_instead)
{
    Client *client = loader->client;
    if (!id && !halts_instead)
        return object_ref(exchange_of(client)->default_queue);
    ClientQueue *queue = client_queue_new(
        client, id ? loader_charge(loader, client->account, CHARGE_QUEUE, CLIENT_QUEUE_BYTES)
                   : (Charge){0});
    if (queue) {
        queue->halt.queue_id = queue->work.queue->id = id;
        queue->halts_instead = halts_instead ? object_ref(halts_instead) : NULL;
    }
    return queue;
}

void load_queue(Loader *loader, Record record)
{
    uint32_t id = (uint32_t)record_number(record, "id", INT32_MAX);
    ClientQueue *instead = loader_find(loader, record, "halts_instead", &client_queue_type);
    Halt *halt = loader_find(loader, record, "halt", &halt_type);
    record_expect(record, "halt", !halt || halt_is_in_force(halt));
    if (!record_expect(record, "halts_instead",
                       !instead || (!id && !halt && !instead->halts_instead)))
        return;
    ClientQueue *queue = make_queue(loader, id, instead);
    if (!loader_add(loader, record, queue) || !record_expect(record, "id", !queue->halt.halt))
        return;
    queue->halt.halt = halt ? object_ref(halt) : NULL;
    queue->work.queue->wants_timing = record_flag(record, "wants_timing");
    read_priority(record, &queue->work.queue->priority);
}

void load_scratch(Loader *loader, Record record)
{
    const Name *name = loader_add_name(loader, record, &loader->client->scratch, true);
    /* When it grows, its charge is merged into one of this client's. */
    record_expect(record, "storage",
                  name && name->storage->charge.account == loader->client->account);
}

static Message *decode(Loader *loader, Record record)
{
    Text bytes = record_bytes(record, "bytes", UINT32_MAX);
    FrameLimits limits = inbox_limits(&loader->engine->runtime.settings);
    Frame frame = {0};
    FrameStatus status = frame_scan(&frame, &limits, bytes.chars, bytes.length);
    if (status == FRAME_TOO_LONG || status == FRAME_TOO_MANY_VALUES || status == FRAME_TOO_DEEP)
        error_format(record.error, ERROR_TOO_LARGE,
                     "a waiting message of pid %d is past the new --%s", client_pid(loader->client),
                     status == FRAME_TOO_DEEP ? "message-depth" : "inline-bytes");
    if (!record_expect(record, "bytes", status == FRAME_COMPLETE && frame.length == bytes.length))
        return NULL;
    HostMemory *memory = NULL;
    if (bytes.length > SMALL_MESSAGE_BYTES) {
        if (!(memory = staging_take(&loader->engine->memory.staging, bytes.length, record.error)))
            return NULL;
        bytes.chars = memcpy(memory->bytes, bytes.chars, bytes.length);
    }
    uint64_t msgid;
    Message *message = message_new(bytes, frame.values, memory, &msgid, record.error);
    object_unref(memory);
    return message;
}

/* The message's ids must mean what they meant when it was sent, which may be slots that have been
 * freed since. */
static bool hold_slots(Loader *loader, Record record, Message *message)
{
    Table slots = {0};
    ValueList numbers = record_list(record, "slots");
    for (size_t i = 0; i < numbers.count; i++) {
        Integer number = {0};
        value_get_integer(&numbers.items[i], &number);
        Slot *slot = loader_object(loader, number.magnitude, &slot_type);
        if (record_expect(record, "slots", slot) &&
            loader_expect_memory(record, table_reserve(&slots)))
            table_put(&slots, slot->id, slot);
    }
    bool has_memory = ordering_hold_slots(message, &loader->client->ids, &slots);
    table_deinit(&slots);
    return has_memory;
}

void load_message(Loader *loader, Record record)
{
    ClientQueue *queue = loader_need(loader, record, "queue", &client_queue_type);
    Halt *spoiler = loader_find(loader, record, "spoiler", &halt_type);
    uint64_t sequence = record_number(record, "sequence", loader->client->received);
    record_expect(record, "sequence", sequence > loader->last_sequence);
    Error refusal, unknown;
    bool is_refused = manifest_read_error(record, "refusal", &refusal);
    Message *message = record_is_sound(record) ? decode(loader, record) : NULL;
    if (!message)
        return;
    message->sequence = loader->last_sequence = sequence;
    message->timed_from_ns = record_number(record, "timed_from_ns", UINT64_MAX);
    message->awaited_version = record_number(record, "awaited_version", UINT64_MAX);
    size_t index = 0;
    const Method *method = method_find(message->envelope.method, &index, &unknown);
    bool has_memory = (!is_refused || message_refuse(message, &refusal)) &&
                      message_set_method(message, method, index, &unknown);
    /* A nameless queue has one message, which belongs to no queue. Another queue has such a message
     * only in order to fail it. */
    bool is_unqueued = message_has_flag(message, METHOD_UNQUEUED);
    record_expect(record, "queue",
                  queue->halts_instead ? is_unqueued && list_is_empty(&queue->messages)
                                       : !is_unqueued || message->refusal);
    if (!loader_expect_memory(record, has_memory) || !record_is_sound(record)) {
        message_free(message);
        return;
    }
    loader_expect_memory(record, hold_slots(loader, record, message));
    message->spoiler = spoiler ? object_ref(spoiler) : NULL;
    client_queue_accept(queue, message, true);
}

void load_answer(Loader *loader, Record record)
{
    ClientQueue *queue = loader_need(loader, record, "queue", &client_queue_type);
    HostMemory *memory = loader_find(loader, record, "memory", NULL);
    Text text = record_bytes(record, "text", UINT32_MAX);
    uint64_t size = record_number(record, "size", memory ? memory->size : 0);
    uint64_t offset = record_number(record, "offset", memory ? memory->size - size : 0);
    uint64_t sent = record_number(record, "sent", text.length + size - 1);
    Answer answer = {.batch = record_flag(record, "is_unfinished") ? BATCH_OF_REPLAY : 0,
                     .msgid = record_number(record, "msgid", UINT64_MAX),
                     .payload_bytes = size,
                     .starts_rings = record_flag(record, "starts_rings")};
    record_expect(record, "text", text.length);
    record_expect(record, "starts_rings", !answer.starts_rings || loader->client->rings);
    if (!queue ||
        !record_expect(record, "sent", !sent || (outbox_is_empty(&queue->outbox) && !answer.batch)))
        return;
    if (memory && size)
        answer.payload = (HostAddress){object_ref(memory), memory->bytes + offset};
    answer.fd = loader_take_fd(loader, record, "fd");
    if (sent)
        queue->outbox.first_sent = sent;
    writer_append(&queue->outbox.text, text);
    client_queue_add_answer(queue, answer);
    loader_expect_memory(record, !queue->is_broken);
}

void load_span(Loader *loader, Record record)
{
    Trace *trace = loader->client->trace;
    Span span = {0};
    record_string(record, "name", span.name, sizeof span.name);
#define X(field)                                                                                   \
    span.field =                                                                                   \
        (__typeof__(span.field))record_number(record, #field, MANIFEST_FIELD_MAX(span.field));
    MANIFEST_SPAN_FIELDS(X)
#undef X
    if (record_expect(record, "kind",
                      trace && trace->spans.length < SPANS_MAX * sizeof span &&
                          span.kind < SPAN_KIND_COUNT && span.priority < PRIORITY_COUNT) &&
        trace)
        writer_raw(&trace->spans, &span, sizeof span);
}
