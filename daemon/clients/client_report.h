/* The figures of a worker and its clients, for `status`. */
#pragma once

#include "daemon/clients/client.h"

/* Brings the client's `usage` up to date, and adds what is new to the worker's totals. */
void client_count_usage(Client *client);
/* Sends the supervisor this worker's figures, with a line for each client. */
void clients_report(Engine *engine, uint64_t token);
