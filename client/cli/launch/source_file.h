/* OpenCL C from a file. */
#pragma once

#include "client/cli/base/cli.h"

typedef struct {
    clmux_program *program;
    bool has_dimensions; /* its text asks about work-items in more than the first */
} SourceFile;

/* Builds it with the command line's options, and prints the compiler's log in terms of `path`. */
ExitCode source_file_build(const Invocation *invocation, clmux_connection *connection,
                           const char *path, SourceFile *built);
