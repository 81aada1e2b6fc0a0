/* What the calls that make or name a buffer share. */
#pragma once

#include "client/c/memory/span.h"

/* Checks a caller's dtype and shape. The layout's `handle.bytes` is its size. */
clmux_status buffer_describe(clmux_connection *connection, clmux_dtype dtype, size_t rank,
                             const uint64_t *extents, clmux_buffer *layout);
/* A handle that counts the layout's `handle.bytes`, or NULL with the connection's failure set. */
clmux_buffer *buffer_new(clmux_connection *connection, const clmux_buffer *layout);
/* Gives `made` to the caller, or frees it if its creation failed. Returns that status. */
clmux_status buffer_hand_over(clmux_buffer *made, clmux_status creation, clmux_buffer **buffer);
uint64_t buffer_bytes(const clmux_buffer *buffer);

/* Begins a map with `id`, `dtype` and `shape`. */
MapWriter buffer_write_layout(const clmux_buffer *buffer, Writer *writer);
/* Begins a message with `id`. */
MapWriter buffer_begin(clmux_connection *connection, const clmux_buffer *buffer,
                       const char *method);

/* These take what the daemon has answered. A failure ends the connection. */
clmux_status buffer_adopt_layout(clmux_buffer *buffer, const Value *answer);
void buffer_note_version(clmux_buffer *buffer, const Value *answer);
