/* An error on its way to the caller. A zeroed Failure is none. */
#pragma once

#include "client/c/include/clmux.h"
#include "proto/value.h"

typedef struct {
    clmux_status status;
    char message[1024];
    clmux_value *details;
} Failure;

void failure_deinit(Failure *failure);
void failure_format(Failure *failure, clmux_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Takes the `error` of a response. */
void failure_from_wire(Failure *failure, const Value *error);
/* Leaves `from` empty, and returns the status. */
clmux_status failure_move(Failure *to, Failure *from);

/* For `return failure_set(...)` with a constant status. A macro, so that analysis sees it. */
#define failure_set(failure, status, ...) (failure_format(failure, status, __VA_ARGS__), status)

/* strerror(), but safe beside other threads. */
Phrase errno_describe(int number);
