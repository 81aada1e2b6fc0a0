/* Passes on what kernels have printed. */
#pragma once

#include "client/c/include/clmux.h"
#include "proto/value.h"

/* Gives the result of an `output.read` to a handler, unless it is empty. */
void output_deliver(const Value *result, clmux_output_handler *handler, void *context);
/* The same to this process's standard output. It goes through stdio, so that it keeps its place
 * among the program's own lines. */
void output_write(const Value *result);
