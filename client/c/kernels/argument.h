/* Checks and encodes the arguments of kernels and operations, with no allocation. */
#pragma once

#include "client/c/connection/connection.h"

/* Far past any device's limits, and far short of what would make a message unacceptable. */
#define ARGS_MAX 4096

clmux_status argument_check(clmux_connection *connection, const clmux_arg *arg);
void argument_write(const clmux_arg *arg, Writer *writer);
