/* A range of a buffer's elements. */
#pragma once

#include "client/c/rpc.h"
#include "proto/dtype.h"
#include "proto/shape.h"

struct clmux_buffer {
    Handle handle;
    Dtype dtype;
    Shape shape;
    uint64_t count;
};

typedef struct {
    const clmux_buffer *buffer;
    uint64_t offset, count;
} Span;

/* Starts a public call: the connection is usable, the buffer is its own, and the range fits. */
clmux_status span_enter(clmux_connection *connection, Span span, const char *role);

uint64_t span_bytes(Span span);
/* The part that starts `start` bytes in and has up to `bytes`, both whole elements. */
Span span_part(Span span, uint64_t start, uint64_t bytes);
/* Begins a message with the span's `id` and `offset`. */
MapWriter span_begin(Span span, RpcKind kind, const char *method);
