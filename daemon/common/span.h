/* One stretch of time in a trace, as it travels from the worker that saw it to the one that asked.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most that one trace may have. They come to half of what a channel will hold back. */
#define SPANS_MAX 250000

#define SPAN_KINDS(X)                                                                              \
    X(CLIENT, "client") /* takes no time, and gives a client's name */                             \
    X(KERNEL, "kernel")                                                                            \
    X(TRANSFER, "transfer")                                                                        \
    X(SPILL, "spill")                                                                              \
    X(DEVICE_WAIT, "device_wait")                                                                  \
    X(LAUNCH_COMPILE, "launch_compile")                                                            \
    X(COMPILE, "compile")                                                                          \
    X(MEMORY_WAIT, "memory_wait")                                                                  \
    X(OTHER_WAIT, "other_wait")

typedef enum {
#define X(constant, name) SPAN_##constant,
    SPAN_KINDS(X)
#undef X
    SPAN_KIND_COUNT
} SpanKind;

typedef struct {
    uint64_t start_ns, end_ns; /* on the host's monotonic clock, which all workers share */
    uint64_t bytes;
    uint32_t client; /* its number in its worker, or 0 for the worker's own doing */
    uint32_t queue;
    int32_t pid;
    int32_t worker_pid; /* filled in by the supervisor */
    uint8_t kind;       /* a SpanKind */
    uint8_t priority;   /* a Priority */
    uint8_t is_unfinished;
    char name[85]; /* longer ones are cut short */
} Span;
