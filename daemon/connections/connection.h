/* A client's socket: when to read it, when to write it, and when it has ended. */
#pragma once

#include "daemon/clients/client.h"
#include "daemon/core/engine.h"

/* Takes over the socket and, if there is one, the pidfd. */
void connection_adopt(Engine *engine, const ControlClient *arrival, Descriptors *fds);
/* Every connection reads no more, finishes what it has received, and closes. */
void connections_wind_down(Engine *engine);
/* Tells one client, as far as its socket takes it, and closes its connection at once. */
void connection_drop(Client *client, const Error *error);
/* Tells every client that is waiting, as far as its socket takes it. The process exits next. */
void connections_abort(Engine *engine, const Error *error);
