/* Starts and stops this worker's part in a trace. */
#pragma once

#include "daemon/clients/client.h"

void clients_start_trace(Engine *engine, const ControlDirective *order);
/* Also records what is still running or waiting. Does nothing if there is no trace. */
void clients_stop_trace(Engine *engine);
/* Tells a trace, if there is one, what the client is now called. */
void client_trace_name(const Client *client);
