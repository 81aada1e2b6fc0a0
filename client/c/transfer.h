/* Moves arrays to and from buffers, by the route that suits their size. Spans are checked. */
#pragma once

#include "client/c/span.h"

/* Whether so many bytes go in a single message. */
bool transfer_is_small(const clmux_connection *connection, uint64_t bytes);
clmux_status transfer_write(Span span, const void *data);
clmux_status transfer_read(Span span, void *data);

clmux_status transfer_queue_shm(Span span, RpcKind kind, const char *method, const clmux_shm *shm,
                                uint64_t shm_offset);
