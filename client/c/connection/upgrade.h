/* Moves a busy connection from its socket to rings. A short-lived one never pays for them. */
#pragma once

#include "client/c/connection/connection.h"

/* After the greeting. */
void upgrade_plan(clmux_connection *connection);
/* Between calls. If the rings cannot be had, the connection stays on its socket. */
clmux_status upgrade_if_due(clmux_connection *connection);
