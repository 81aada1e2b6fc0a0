/* An array on its way out: to a file, to "-" as .npy, to "@name", or without a target to stdout as
 * text. A command prepares each result before it computes, so that a bad target costs no work. */
#pragma once

#include "client/cli/arrays/array.h"
#include "client/cli/base/output_file.h"

typedef struct {
    const char *label; /* tells several results apart; may be NULL */
    const char *target;
    OutputFile file;
    Array array;
} Result;

/* Even after a failure, the result must be closed. It must not move until then. */
ExitCode result_prepare(const Invocation *invocation, Result *result, const char *target);
/* No file is replaced unless all could be written. */
ExitCode results_store(const Invocation *invocation, clmux_connection *connection, Result *results,
                       size_t count);
/* Prints those with no target. As JSON it prints a map for each, under its label if it has one, and
 * ends no line. */
ExitCode results_print(clmux_connection *connection, Result *results, size_t count, bool as_json);
void result_close(Result *result);

typedef ExitCode Producer(const Invocation *invocation, clmux_connection *connection, Array *array);
/* The whole of a command with one result. */
ExitCode result_produce(const Invocation *invocation, const char *target, Producer *produce);
