/* Gathers messages, matches their answers, and resumes a halted queue.
 *
 * A message is rpc_begin(), one map of arguments, and then one of the calls that end it. A public
 * call leaves no request unanswered. An answer is valid until the next function here is called. */
#pragma once

#include "client/c/connection/connection.h"

typedef enum {
    RPC_NOTIFICATION,
    RPC_REQUEST,
} RpcKind;

Writer *rpc_begin(clmux_connection *connection, RpcKind kind, const char *method);

/* Ends a message. A notification may stay in the outbox; a request stays until a flush or wait. */
clmux_status rpc_queue(clmux_connection *connection);
/* The same for one whose last value is a bin, given here. Much data is sent without a copy. */
clmux_status rpc_queue_with_bin(clmux_connection *connection, Text bin);
clmux_status rpc_flush(clmux_connection *connection);

/* Waits for the oldest request. If it fails, the later ones are discarded. `answer` may be NULL. */
clmux_status rpc_await(clmux_connection *connection, const Value **answer);
/* Ends a request and waits for it. */
clmux_status rpc_call(clmux_connection *connection, const Value **answer);
/* The same for a caller with a second plan. When the daemon refuses this very request, rather than
 * an earlier notification, the reason goes to `refusal` and the connection's failure is kept. */
clmux_status rpc_attempt(clmux_connection *connection, const Value **answer, Failure *refusal);

clmux_status rpc_sync(clmux_connection *connection);
/* Ends the connection over an answer that makes no sense. */
clmux_status rpc_reject_answer(clmux_connection *connection);
