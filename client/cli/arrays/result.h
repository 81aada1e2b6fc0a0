/* Delivers an array to its target: a file, "-" for a .npy file on stdout, or "@name". Without a
 * target it is printed as text. A command prepares each result before it computes, so that a bad
 * target is refused before any work is done. */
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
/* Prints the results that have no target. As JSON it describes every result with a map, under its
 * label if it has one, and leaves the line for the caller to end. */
ExitCode results_print(clmux_connection *connection, Result *results, size_t count, bool as_json);
void result_close(Result *result);

#define RESULTS_MAX 4

/* Fills in one array for each target. */
typedef ExitCode Producer(const Invocation *invocation, clmux_connection *connection,
                          Array *arrays);
/* Runs a command: prepares its 1 to RESULTS_MAX targets, connects, calls `produce`, and delivers.
 */
ExitCode results_produce(const Invocation *invocation, const char *const *targets, size_t count,
                         Producer *produce);
