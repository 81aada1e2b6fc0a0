/* Moves arrays to and from buffers, by the route that suits their size. Spans are checked. */
#pragma once

#include "client/c/memory/span.h"

/* Whether so many bytes go in a single message. */
bool transfer_is_small(const clmux_connection *connection, uint64_t bytes);
/* The most that one message carries of an array which travels through the socket. */
uint64_t transfer_inline_chunk_bytes(const clmux_connection *connection);
/* Copies out the `data` of a read's answer, which must have this many bytes. */
clmux_status transfer_take_data(clmux_connection *connection, const Value *answer, char *array,
                                uint64_t bytes);
clmux_status transfer_write(clmux_connection *connection, Span span, const void *data);
clmux_status transfer_read(clmux_connection *connection, Span span, void *data);

/* Writes the whole message that moves a span to or from shared memory. The caller ends it. */
void transfer_begin_shm(clmux_connection *connection, Span span, const char *method,
                        const clmux_shm *shm, uint64_t shm_offset);
