/* OpenCL C from a file. */
#pragma once

#include "client/cli/cli.h"

/* Builds it with the command line's options, and prints the compiler's log in terms of `path`. */
ExitCode source_file_build(const Invocation *invocation, clmux_connection *connection,
                           const char *path, clmux_program **program);
