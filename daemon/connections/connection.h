/* A client's socket: when to read it, when to write it, and when it has ended. */
#pragma once

#include "daemon/clients/client.h"
#include "daemon/connections/exchange.h"
#include "daemon/core/engine.h"

/* Takes over the socket and, if there is one, the pidfd. */
void connection_adopt(Engine *engine, const ControlClient *arrival, Descriptors *fds);
/* What a connection is, apart from its Exchange, for moving it to another worker. */
typedef struct {
    int fd, pidfd; /* the second may be -1 */
    bool input_has_ended, is_rejected;
    bool is_on_rings;
    uint32_t rings_read, rings_written;
} ConnectionState;

static inline Exchange *exchange_of(Client *client)
{
    return CONTAINER_OF(client, Exchange, client);
}

/* The descriptors stay the connection's. */
ConnectionState connection_state(Client *client);
/* A connection from another worker, with PAUSE_ARRIVING. Takes over the descriptors and the rings,
 * which may be NULL. The supervisor does not count it until connection_announce(), so until then it
 * can be discarded without anyone noticing. NULL if out of memory. */
Client *connection_restore(Engine *engine, int32_t pid, const ConnectionState *state,
                           HostMemory *rings, Text received);
void connection_announce(Client *client);
void connection_discard(Client *client);
void connection_pause(Client *client, Pause reason);
void connection_resume(Client *client, Pause reason);

/* Every connection reads no more, finishes what it has received, and closes. */
void connections_wind_down(Engine *engine);
/* Tells one client, as far as its socket takes it, and closes its connection at once. */
void connection_drop(Client *client, const Error *error);
/* Tells every client that is waiting, as far as its socket takes it. The process exits next. */
void connections_abort(Engine *engine, const Error *error);
