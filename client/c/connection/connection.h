/* All the state of one connection. */
#pragma once

#include <sys/un.h>

#include "client/c/base/failure.h"
#include "client/c/connection/handle.h"
#include "client/c/transport/stream.h"
#include "proto/writer.h"

/* From the daemon's greeting. */
typedef struct {
    FrameLimits message;
    uint64_t inline_bytes, objects, client_memory, user_memory;
} Limits;

/* Messages not yet sent. */
typedef struct {
    Writer writer;
    size_t message_start; /* of the one being written */
    bool is_request, is_sync, is_free;
    uint64_t sent_ns;
} Outbox;

struct clmux_connection {
    Stream stream;
    Outbox outbox;
    uint32_t asked, answered; /* counts of requests, from which their msgids follow */
    bool is_settled;          /* every message so far has been confirmed by an answer */
    uint32_t rings_after;     /* this many answers; 0 for never */
    msgpack_zone *zone;
    Value answer;

    Failure failure;
    bool ended; /* then `failure` says why, and never changes again */
    unsigned generation;

    HandleSet handles;
    clmux_shm *staging;
    bool holds_uncounted; /* the daemon may charge it for objects that `handles` does not count */

    uint64_t flags;
    Limits limits;
    clmux_value *info;
    struct sockaddr_un address;
};

/* Every public call starts here. Accepts NULL. */
clmux_status connection_enter(clmux_connection *connection);
bool connection_is_inherited(const clmux_connection *connection);
/* Makes the present failure final. */
clmux_status connection_end(clmux_connection *connection);

#define connection_fail(connection, ...) failure_set(&(connection)->failure, __VA_ARGS__)
#define connection_refuse_null(connection, role)                                                   \
    connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%s must not be NULL", role)

static inline clmux_status connection_no_memory(clmux_connection *connection)
{
    return connection_fail(connection, CLMUX_OUT_OF_MEMORY, "this process ran out of memory");
}

/* Copies an answer for the caller, who may have passed NULL for `tree`. */
clmux_status connection_hand_over(clmux_connection *connection, const Value *answer,
                                  clmux_value **tree);
