/* What a `clmux_connection *` points to: one queue of a connection.
 *
 * clmux_connect() returns queue 0, and clmux_queue_create() further ones. All of them share one
 * Client. A queue is used by one thread at a time, so its own fields need no lock. That includes
 * its latest failure, which is how each thread gets its own error message. */
#pragma once

#include "client/c/connection/handle.h"
#include "client/c/transport/channel.h"
#include "proto/writer.h"

/* What the queues of a connection share. */
struct Client {
    Channel *channel; /* NULL if the options were refused */
    uint64_t flags;
    clmux_connection *first_queue;
    atomic_bool has_more_queues; /* has ever had, so that other threads may be at work */
    atomic_bool holds_uncounted; /* the daemon may charge for objects that `handles` leaves out */

    pthread_mutex_t lock; /* over what follows; never held while sending or waiting */
    HandleSet handles;
    _Atomic(clmux_shm *) idle_staging;    /* a list; whether it is empty can be read with no lock */
    clmux_output_handler *output_handler; /* NULL for the standard output */
    void *output_context;
};

struct clmux_connection {
    Handle handle; /* queue 0 has only its `client`, and is not in the set */
    unsigned pins; /* under the client's lock: one for the owner, and one for each free under way */

    Writer arguments; /* of the message being written */
    Message message;
    uint32_t event_id;                   /* that its messages carry, or 0 */
    Request request;                     /* holds the latest answer */
    _Atomic uint64_t confirmed_sequence; /* its messages up to here have run or are known lost */
    bool may_have_printed;               /* since it last fetched the text */

    Failure failure;
};

static inline Client *connection_client(const clmux_connection *connection)
{
    return connection->handle.client;
}

static inline Channel *connection_channel(const clmux_connection *connection)
{
    return connection->handle.client->channel;
}

static inline const Limits *connection_limits(const clmux_connection *connection)
{
    return channel_limits(connection_channel(connection));
}

/* Every public call starts here. Accepts NULL. */
clmux_status connection_enter(clmux_connection *connection);
/* The same for a call that needs a feature which older daemons lack. */
clmux_status connection_enter_for(clmux_connection *connection, const char *feature);
/* Frees what a queue owns, but not the queue. */
void connection_deinit(Handle *handle);
/* Whether this process is a child of the one that connected. */
bool client_is_inherited(const Client *client);

#define connection_fail(connection, ...) failure_set(&(connection)->failure, __VA_ARGS__)
#define connection_refuse_null(connection, role)                                                   \
    connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%s must not be NULL", role)

static inline clmux_status connection_no_memory(clmux_connection *connection)
{
    return failure_no_memory(&connection->failure);
}

/* Copies an answer for the caller, who may have passed NULL for `tree`. */
clmux_status connection_hand_over(clmux_connection *connection, const Value *answer,
                                  clmux_value **tree);
