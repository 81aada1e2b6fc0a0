#include "daemon/connections/exchange.h"

#include <inttypes.h>

#include "daemon/clients/client_report.h"
#include "daemon/methods/table.h"

/* A client that floods waits its turn after this many. */
#define MESSAGES_PER_TURN 64
/* A sync request fits in this, with all its arguments. */
#define SYNC_BYTES_MAX 36

bool exchange_init(Exchange *exchange, Engine *engine, int32_t pid, Text received,
                   void (*read)(Task *), void (*send)(Task *))
{
    bool has_inbox = inbox_init(&exchange->inbox, &engine->memory.staging, received);
    if (client_init(&exchange->client, engine, pid, read, send))
        exchange->default_queue = client_queue_new(&exchange->client, (Charge){0});
    return has_inbox && exchange->default_queue;
}

void exchange_deinit(Exchange *exchange)
{
    client_queues_stop(&exchange->client);
    client_count_usage(&exchange->client);
    object_unref(exchange->default_queue);
    client_deinit(&exchange->client);
    inbox_deinit(&exchange->inbox);
}

static ExchangeState reject(Exchange *exchange, uint64_t msgid, const Error *error)
{
    Runtime *runtime = exchange->client.runtime;
    runtime->counters.errors[error->code]++;
    log_warning("dropped pid %d of uid %u: %s", client_pid(&exchange->client),
                runtime->identity.uid, error->message);
    exchange->owes_rejection = true;
    exchange->rejected_msgid = msgid;
    exchange->rejection = *error;
    inbox_discard(&exchange->inbox);
    return EXCHANGE_REJECTED;
}

ExchangeState exchange_reject(Exchange *exchange, const Error *error)
{
    Text pending = inbox_pending(&exchange->inbox);
    return reject(exchange, frame_peek_msgid(pending.chars, pending.length), error);
}

static Message *decode(const Inbox *inbox, uint64_t *msgid, Error *error)
{
    Text bytes = {inbox_pending(inbox).chars, inbox->frame.length};
    return message_new(bytes, inbox->frame.values, inbox->large, msgid, error);
}

static bool find_queue(Exchange *exchange, const Value *given, ClientQueue **queue, Error *error)
{
    uint64_t id = 0;
    *queue = exchange->default_queue;
    if (given && !value_to_u64(given, &id, error)) {
        error_prepend(error, "queue ");
        return false;
    }
    if (id == 0)
        return true;
    const Slot *slot = table_find(&exchange->client.ids.slots, id);
    Object *object = slot ? slot->target : NULL;
    if (object && object->type == &client_queue_type) {
        *queue = (ClientQueue *)object;
        return true;
    }
    error_format(error, object ? ERROR_TYPE_MISMATCH : ERROR_NOT_FOUND,
                 "queue %" PRIu64 " names no queue of this connection; make one with queue.create",
                 id);
    return false;
}

/* Takes over the message. False if out of memory. */
static bool deliver(Exchange *exchange, Message *message, bool is_last)
{
    Client *client = &exchange->client;
    Error error;
    size_t index = 0;
    const Method *method = method_find(message->envelope.method, &index, &error);
    message->sequence = ++client->received;
    bool has_memory = message_set_method(message, method, index, &error);
    ClientQueue *queue;
    if (!find_queue(exchange, message->queue_id, &queue, &error))
        has_memory &= message_refuse(message, &error);

    if (has_memory && !message_has_flag(message, METHOD_UNQUEUED)) {
        client_queue_accept(queue, message, is_last);
        return true;
    }
    ClientQueue *own = has_memory ? client_queue_new(client, (Charge){0}) : NULL;
    if (!own) {
        message_free(message);
        return false;
    }
    own->halts_instead = object_ref(queue);
    client_queue_accept(own, message, true);
    object_unref(own);
    return true;
}

/* A guess, made without decoding. A wrong one costs a needless fence, which takes microseconds. */
static bool has_only_sync_left(const Inbox *inbox)
{
    Text rest = inbox_pending(inbox);
    return rest.length == 0 ||
           (rest.length <= SYNC_BYTES_MAX && memmem(rest.chars, rest.length, "sync", 4));
}

/* What the client has written while the last command was enqueued can still join that command's
 * batch, which saves a fence. Only rings make the look cheap enough. A failure shows again later.
 */
static void look_for_more(Exchange *exchange)
{
    Link *link = exchange->link;
    if (link && link_uses_rings(link) && link_has_input(link))
        inbox_receive(&exchange->inbox, &exchange->client.resources->memory->staging, link);
}

static ExchangeState serve_messages(Exchange *exchange)
{
    Client *client = &exchange->client;
    Inbox *inbox = &exchange->inbox;
    const Settings *settings = &client->runtime->settings;
    WarmUp *warm_up = &client->resources->memory->warm_up;
    if (!warm_up->is_done) {
        task_wait(&client->reader, &warm_up->waiters);
        return EXCHANGE_WAITS;
    }

    for (int served = 0; !client->runtime->failed && !client->input_holds; served++) {
        if (client->backlog_bytes >= client_backlog_limit(client)) {
            client_queues_avoid_deadlock(client);
            break;
        }
        Error error;
        FrameStatus status = inbox_scan(inbox, settings);
        if (status == FRAME_INCOMPLETE)
            return EXCHANGE_NEEDS_INPUT;
        if (status != FRAME_COMPLETE) {
            inbox_explain(inbox, status, settings, &error);
            return exchange_reject(exchange, &error);
        }
        if (served == MESSAGES_PER_TURN) {
            task_wake(&client->reader);
            break;
        }

        uint64_t msgid;
        Message *message = decode(inbox, &msgid, &error);
        if (!message)
            return reject(exchange, msgid, &error);
        inbox_consume(inbox);
        if (!deliver(exchange, message, has_only_sync_left(inbox))) {
            error_format(&error, ERROR_BAD_MESSAGE, "the host has no memory for the message");
            return reject(exchange, 0, &error);
        }
        if (!inbox_pending(inbox).length)
            look_for_more(exchange);
        /* The device need not wait while a `sync` is decoded. */
        if (inbox_pending(inbox).length && has_only_sync_left(inbox))
            client_queues_submit(client);
    }
    return EXCHANGE_WAITS;
}

ExchangeState exchange_serve(Exchange *exchange)
{
    ExchangeState state = serve_messages(exchange);
    client_queues_submit(&exchange->client);
    return state;
}

OutboxState exchange_send(Exchange *exchange, Sink *sink)
{
    Client *client = &exchange->client;
    OutboxState state = client_queues_send(client, sink);
    if (state == OUTBOX_EMPTY && client->backlog_bytes)
        return OUTBOX_AWAITS_DEVICE;
    if (state != OUTBOX_EMPTY || !exchange->owes_rejection)
        return state;
    exchange->owes_rejection = false;
    client_queue_add_error(exchange->default_queue, exchange->rejected_msgid, &exchange->rejection);
    return client_queues_send(client, sink);
}

void exchange_abort(Exchange *exchange, const Error *error)
{
    Inbox *inbox = &exchange->inbox;
    client_queues_abort(&exchange->client, error);
    frame_reset(&inbox->frame);
    while (inbox_scan(inbox, &exchange->client.runtime->settings) == FRAME_COMPLETE) {
        uint64_t msgid;
        Error ignored;
        Message *message = decode(inbox, &msgid, &ignored);
        if (!message)
            return;
        if (message->envelope.is_request)
            client_queue_add_error(exchange->default_queue, message->envelope.msgid, error);
        message_free(message);
        inbox_consume(inbox);
    }
}
