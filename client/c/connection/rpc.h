/* Sends a queue's messages, waits for their answers, and resumes the queue when it has halted.
 *
 * A message is rpc_begin(), one map of arguments, and then one of the calls that end it. A public
 * call leaves no request unanswered. An answer is valid until the queue's next request. Every
 * failure here is left in the queue's `failure`, unless a function names another place.
 *
 * When the daemon refuses a notification, it halts that queue: it skips what follows, and answers
 * each request with that first error, until a `sync`. The caller never sees this state. The call
 * that meets the error sends the `sync`, and marks the objects that were never created. */
#pragma once

#include "client/c/connection/connection.h"

Writer *rpc_begin(clmux_connection *connection, const char *method);

/* Ends a message as a notification, which may stay in this process until a flush or a wait. */
clmux_status rpc_queue(clmux_connection *connection);
/* The same with one more argument, `data`, unless its `chars` is NULL. */
clmux_status rpc_queue_with_data(clmux_connection *connection, Text data);
/* The same for the notification that creates the handle's object. */
clmux_status rpc_queue_creation(Handle *handle, Text data);
clmux_status rpc_flush(clmux_connection *connection);

/* Ends a message as a request, and waits for it. `answer` may be NULL. */
clmux_status rpc_call(clmux_connection *connection, const Value **answer);
/* The same for a caller with a second plan. When the daemon refuses this very request, rather than
 * an earlier notification, the reason goes to `refusal` and the queue's failure is kept. */
clmux_status rpc_attempt(clmux_connection *connection, const Value **answer, Failure *refusal);
/* rpc_call() with a caller's `seconds` added to the map as `timeout`, unless they are negative. */
clmux_status rpc_call_with_timeout(clmux_connection *connection, MapWriter *map, double seconds,
                                   const Value **answer);
clmux_status rpc_sync(clmux_connection *connection);

/* Ends a message as a request that the caller waits for by itself, so that several can be under
 * way. When all are answered, it gives rpc_conclude() the first error, or an empty Failure. */
clmux_status rpc_send(clmux_connection *connection, Request *request);
/* Resumes the queue if the error is a halt's. Empties `error`, and returns the call's status. */
clmux_status rpc_conclude(clmux_connection *connection, Failure *error);

/* False if the answer has no whole number under this key. */
bool answer_number(const Value *answer, const char *key, uint64_t *number);
/* Ends the connection over an answer that makes no sense. */
clmux_status rpc_reject_answer(clmux_connection *connection);
