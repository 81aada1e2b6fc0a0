#include "daemon/worker/exchange.h"

#include "daemon/methods/execute.h"

/* A client that floods waits its turn after this many. */
#define MESSAGES_PER_TURN 64
/* A bare sync request fits in this; anything that enqueues does not. */
#define SYNC_BYTES_MAX 20

/* For all connections, since a message is decoded anew each time it runs. */
static msgpack_zone *zone;

bool exchange_init(Exchange *exchange, Engine *engine, int32_t pid, Text received,
                   void (*run)(Task *))
{
    if (!zone)
        zone = msgpack_zone_new(KIB(16));
    exchange->outbox = (Outbox){.counters = &engine->counters};
    exchange->started_ns = 0;
    bool has_inbox = inbox_init(&exchange->inbox, received);
    return session_init(&exchange->session, engine, pid, run) && has_inbox && zone;
}

void exchange_deinit(Exchange *exchange)
{
    session_deinit(&exchange->session);
    inbox_deinit(&exchange->inbox);
    outbox_deinit(&exchange->outbox);
}

static bool add_error(Exchange *exchange, uint64_t batch, uint64_t msgid, const Error *error)
{
    envelope_write_error(&exchange->outbox.text, msgid, error, (ErrorDetails){0});
    return outbox_add(&exchange->outbox, (Answer){.batch = batch, .msgid = msgid, .fd = -1});
}

static ExchangeState reject(Exchange *exchange, uint64_t msgid, const Error *error)
{
    Engine *engine = exchange->session.engine;
    engine->counters.errors[error->code]++;
    log_warning("dropped pid %d of uid %u: %s", exchange->session.pid, engine->identity.uid,
                error->message);
    return add_error(exchange, exchange->session.queue->newest, msgid, error) ? EXCHANGE_REJECTED
                                                                              : EXCHANGE_BROKEN;
}

ExchangeState exchange_reject(Exchange *exchange, const Error *error)
{
    Text pending = inbox_pending(&exchange->inbox);
    return reject(exchange, frame_peek_msgid(pending.chars, pending.length), error);
}

/* The message lives until the next call. */
static bool decode(const Inbox *inbox, Value *message, Envelope *envelope, Error *error)
{
    msgpack_zone_clear(zone);
    *envelope = (Envelope){0};
    if (!value_decode(inbox_pending(inbox).chars, inbox->frame.length, zone, message))
        return error_set(error, ERROR_BAD_MESSAGE, "the host has no memory to decode the message");
    return envelope_parse(message, envelope, error);
}

/* Returns EXCHANGE_NEEDS_INPUT once the message is done with. */
static ExchangeState serve_message(Exchange *exchange)
{
    Inbox *inbox = &exchange->inbox;
    Value message;
    Envelope envelope;
    Error error;
    if (!decode(inbox, &message, &envelope, &error))
        return reject(exchange, envelope.msgid, &error);

    uint64_t following = inbox_pending(inbox).length - inbox->frame.length;
    Call call = {.session = &exchange->session,
                 .result = &exchange->outbox.text,
                 .message_memory = inbox->large,
                 .message_bytes = inbox->frame.length};
    exchange->session.answer_is_near = envelope.is_request || following <= SYNC_BYTES_MAX;
    if (envelope.is_request && !exchange->started_ns)
        exchange->started_ns = exchange->session.engine->now_ns;
    if (execute_message(&call, &envelope) != STEP_DONE)
        return EXCHANGE_WAITS;

    inbox_consume(inbox);
    if (envelope.is_request &&
        !outbox_add(&exchange->outbox, (Answer){.batch = exchange->session.queue->newest,
                                                .msgid = envelope.msgid,
                                                .started_ns = exchange->started_ns,
                                                .payload = call.payload,
                                                .payload_bytes = call.payload_bytes,
                                                .fd = call.fd}))
        return EXCHANGE_BROKEN;
    exchange->started_ns = 0;
    return EXCHANGE_NEEDS_INPUT;
}

static ExchangeState serve_messages(Exchange *exchange)
{
    Engine *engine = exchange->session.engine;
    for (int served = 0; !engine->failed; served++) {
        FrameStatus status = inbox_scan(&exchange->inbox, &engine->settings);
        if (status == FRAME_INCOMPLETE)
            return EXCHANGE_NEEDS_INPUT;
        if (status != FRAME_COMPLETE) {
            Error error;
            inbox_explain(&exchange->inbox, status, &engine->settings, &error);
            return exchange_reject(exchange, &error);
        }
        if (exchange->outbox.weight > engine->settings.unsent_bytes)
            return EXCHANGE_NEEDS_READER;
        if (served == MESSAGES_PER_TURN) {
            task_wake(&exchange->session.task);
            break;
        }
        ExchangeState state = serve_message(exchange);
        if (state != EXCHANGE_NEEDS_INPUT)
            return state;
    }
    return EXCHANGE_WAITS;
}

ExchangeState exchange_serve(Exchange *exchange)
{
    ExchangeState state = serve_messages(exchange);
    msgpack_zone_clear(zone);
    queue_submit(exchange->session.queue);
    return state;
}

void exchange_abort(Exchange *exchange, const Error *error)
{
    Inbox *inbox = &exchange->inbox;
    outbox_fail_unfinished(&exchange->outbox, exchange->session.queue->finished, error);
    frame_reset(&inbox->frame);
    while (inbox_scan(inbox, &exchange->session.engine->settings) == FRAME_COMPLETE) {
        Value message;
        Envelope envelope;
        Error ignored;
        if (!decode(inbox, &message, &envelope, &ignored) ||
            (envelope.is_request && !add_error(exchange, 0, envelope.msgid, error)))
            return;
        inbox_consume(inbox);
    }
}
