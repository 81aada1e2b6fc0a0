#include "client/c/memory/span.h"

#include <inttypes.h>

#include "proto/checked.h"

clmux_status span_enter(clmux_connection *connection, Span span, const char *role)
{
    clmux_status status = connection_enter(connection);
    if (status || (status = handle_check(connection, span.buffer, HANDLE_BUFFER, role)))
        return status;
    if (!range_fits(span.offset, span.count, span.buffer->count))
        return connection_fail(connection, CLMUX_OUT_OF_RANGE,
                               "%" PRIu64 " elements at offset %" PRIu64
                               " pass the end of %s, which has %" PRIu64,
                               span.count, span.offset, role, span.buffer->count);
    return CLMUX_OK;
}

uint64_t span_bytes(Span span)
{
    return span.count * dtype_size(span.buffer->dtype);
}

Span span_part(Span span, uint64_t start, uint64_t bytes)
{
    size_t size = dtype_size(span.buffer->dtype);
    uint64_t skipped = start / size;
    return (Span){span.buffer, span.offset + skipped, min_u64(bytes / size, span.count - skipped)};
}

MapWriter span_begin(clmux_connection *connection, Span span, const char *method)
{
    MapWriter map = map_begin(rpc_begin(connection, method));
    writer_u64(map_key(&map, "id"), span.buffer->handle.id);
    writer_u64(map_key(&map, "offset"), span.offset);
    return map;
}
