/* Turns a connection's input into messages, and hands each to its queue. It knows nothing of
 * sockets. */
#pragma once

#include "daemon/clients/client_queue.h"
#include "daemon/connections/inbox.h"

typedef struct {
    Client client;
    ClientQueue *default_queue;
    Inbox inbox;
    Link *link; /* optional: where more input may be taken from, between two messages */

    /* The bad_message that ends the connection, until every other answer has gone before it. */
    bool owes_rejection;
    uint64_t rejected_msgid;
    Error rejection;
} Exchange;

typedef enum {
    EXCHANGE_NEEDS_INPUT,
    EXCHANGE_WAITS,    /* until the client's reader is woken */
    EXCHANGE_REJECTED, /* all further input is to be discarded */
} ExchangeState;

/* `read` and `send` run the client's two tasks. On failure, exchange_deinit() still applies. */
bool exchange_init(Exchange *exchange, Engine *engine, int32_t pid, Text received,
                   void (*read)(Task *), void (*send)(Task *));
void exchange_deinit(Exchange *exchange);

/* Takes in a fair share of the messages that have arrived, and submits their commands. */
ExchangeState exchange_serve(Exchange *exchange);
/* Sends the answers that are due. OUTBOX_EMPTY means that no message or answer is left. */
OutboxState exchange_send(Exchange *exchange, Sink *sink);
/* Drops the unfinished input, and makes bad_message the last answer. */
ExchangeState exchange_reject(Exchange *exchange, const Error *error);
/* Answers everything that is unfinished or not yet begun with this error. */
void exchange_abort(Exchange *exchange, const Error *error);
