/* Turns a connection's input into commands and answers. It knows nothing of sockets. */
#pragma once

#include "daemon/core/session.h"
#include "daemon/worker/inbox.h"
#include "daemon/worker/outbox.h"

typedef struct {
    Session session;
    Inbox inbox;
    Outbox outbox;
    uint64_t started_ns; /* when the current request first ran, or 0 */
} Exchange;

typedef enum {
    EXCHANGE_NEEDS_INPUT,
    EXCHANGE_NEEDS_READER, /* too many unsent answers */
    EXCHANGE_WAITS,        /* until the session's task is woken */
    EXCHANGE_REJECTED,     /* bad_message is the last answer */
    EXCHANGE_BROKEN,       /* out of memory for answers */
} ExchangeState;

/* On failure, exchange_deinit() still applies. */
bool exchange_init(Exchange *exchange, Engine *engine, int32_t pid, Text received,
                   void (*run)(Task *));
void exchange_deinit(Exchange *exchange);

/* Carries out a fair share of the messages that have arrived, and submits their commands. */
ExchangeState exchange_serve(Exchange *exchange);
/* Adds bad_message as the last answer. */
ExchangeState exchange_reject(Exchange *exchange, const Error *error);
/* Answers everything that is unfinished or not yet begun with this error. */
void exchange_abort(Exchange *exchange, const Error *error);
