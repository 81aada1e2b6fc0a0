/* Every method of the protocol. */
#pragma once

#include <stdio.h>

#include "daemon/clients/call.h"

/* Searched in this order, so the most frequent come first. */
#define METHODS(X)                                                                                 \
    X(dispatch)                                                                                    \
    X(op)                                                                                          \
    X(sync)                                                                                        \
    X(free)                                                                                        \
    X(buffer_create)                                                                               \
    X(buffer_read)                                                                                 \
    X(buffer_write)                                                                                \
    X(event_mark)                                                                                  \
    X(queue_wait)                                                                                  \
    X(event_info)                                                                                  \
    X(event_wait)                                                                                  \
    X(buffer_fill)                                                                                 \
    X(buffer_copy)                                                                                 \
    X(buffer_info)                                                                                 \
    X(buffer_map)                                                                                  \
    X(buffer_unmap)                                                                                \
    X(buffer_prefetch)                                                                             \
    X(buffer_freeze)                                                                               \
    X(buffer_view)                                                                                 \
    X(buffer_scratch)                                                                              \
    X(buffer_publish)                                                                              \
    X(buffer_open)                                                                                 \
    X(buffer_save)                                                                                 \
    X(buffer_wait)                                                                                 \
    X(buffer_list)                                                                                 \
    X(buffer_unlink)                                                                               \
    X(image_create)                                                                                \
    X(image_write)                                                                                 \
    X(image_read)                                                                                  \
    X(image_fill)                                                                                  \
    X(image_copy)                                                                                  \
    X(texture_create)                                                                              \
    X(texture_write)                                                                               \
    X(texture_read)                                                                                \
    X(texture_sample)                                                                              \
    X(shm_create)                                                                                  \
    X(program_build)                                                                               \
    X(program_compile)                                                                             \
    X(program_link)                                                                                \
    X(program_binary)                                                                              \
    X(program_load)                                                                                \
    X(output_read)                                                                                 \
    X(device_query)                                                                                \
    X(queue_create)                                                                                \
    X(op_list)                                                                                     \
    X(pool_trim)                                                                                   \
    X(ring_create)                                                                                 \
    X(ring_start)                                                                                  \
    X(client_priority)                                                                             \
    X(client_kill)                                                                                 \
    X(trace_start)                                                                                 \
    X(trace_read)                                                                                  \
    X(trace_stop)                                                                                  \
    X(hello)                                                                                       \
    X(upgrade)                                                                                     \
    X(devices)                                                                                     \
    X(status)

#define X(symbol) extern const Method method_##symbol;
METHODS(X)
#undef X

/* NULL, with unknown_method, if there is none of this name. `index` is its place in METHODS. */
const Method *method_find(Text name, size_t *index, Error *error);
/* A line for each method: its name and arguments, with a ? after optional ones. */
void methods_print(FILE *out);
