/* A buffer's handle, and a range of its elements. */
#pragma once

#include "client/c/connection/rpc.h"
#include "proto/dtype.h"
#include "proto/shape.h"

/* The mmap of a buffer's host copy, which is kept from one mapping to the next. */
typedef struct {
    char *pages;
    size_t length;
    uint64_t memory; /* the daemon's number for the host copy */
    bool is_writable;
    bool is_lent; /* from clmux_buffer_map() to clmux_buffer_unmap() */
} Window;

struct clmux_buffer {
    Handle handle;
    Dtype dtype;
    Shape shape;
    uint64_t count;
    Window window;

    /* Atomic, since several threads may use one buffer, each on its own queue. */
    _Atomic uint64_t family;  /* the same for a buffer and all its views */
    atomic_bool is_aliased;   /* its memory may outlive this handle */
    atomic_bool is_named;     /* other clients may use its memory */
    _Atomic uint64_t version; /* the latest seen */
};

typedef struct {
    clmux_buffer *buffer;
    uint64_t offset, count;
} Span;

/* Starts a public call: the connection is usable, the buffer is its own, and the range fits. */
clmux_status span_enter(clmux_connection *connection, Span span, const char *role);

uint64_t span_bytes(Span span);
/* The part that starts `start` bytes in and has up to `bytes`, both whole elements. */
Span span_part(Span span, uint64_t start, uint64_t bytes);
/* Begins a message with the span's `id` and `offset`. */
MapWriter span_begin(clmux_connection *connection, Span span, const char *method);
