/* An error on its way to the caller. A zeroed Failure is none. */
#pragma once

#include "client/c/include/clmux.h"
#include "proto/value.h"

typedef struct {
    clmux_status status;
    char message[1024];
    clmux_value *details;
} Failure;

/* The `error` of a response, which points into that response. */
typedef struct {
    clmux_status status;
    Text code, message;
    const Value *details; /* a map, or NULL */
} WireError;

/* False if the value is no error. */
bool wire_error_read(const Value *value, WireError *error);

void failure_deinit(Failure *failure);
void failure_format(Failure *failure, clmux_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
void failure_from_wire(Failure *failure, const WireError *error);
/* Leaves `from` empty, and returns the status. */
clmux_status failure_move(Failure *to, Failure *from);

/* For `return failure_set(...)` with a constant status. A macro, so that analysis sees it. */
#define failure_set(failure, status, ...) (failure_format(failure, status, __VA_ARGS__), status)

#define failure_no_memory(failure)                                                                 \
    failure_set(failure, CLMUX_OUT_OF_MEMORY, "this process ran out of memory")

/* strerror(), but safe beside other threads. */
Phrase errno_describe(int number);
