/* The shared memory through which ordinary arrays travel.
 *
 * It counts against the connection's budget though the caller never asked for it, so it gives way
 * to anything that the caller does ask for. */
#pragma once

#include "client/c/connection/connection.h"

#define STAGING_BYTES_MIN MIB(2)
#define STAGING_BYTES_MAX MIB(32)

/* Sizes `connection->staging` for a transfer. It may succeed and leave that NULL. */
clmux_status staging_prepare(clmux_connection *connection, uint64_t transfer_bytes);
/* Makes it hold all of a transfer at once, or else succeeds with the reason in `refusal`. */
clmux_status staging_prepare_whole(clmux_connection *connection, uint64_t bytes, Failure *refusal);
clmux_status staging_drop(clmux_connection *connection);
/* Drops it if the connection's handles are past a limit. Call it before creating a new handle's
 * object by notification. */
clmux_status staging_give_way(clmux_connection *connection);
/* Whether a command that allocates an amount unknown here must go by staging_call(). */
bool staging_may_be_in_the_way(const clmux_connection *connection);

/* A request that may allocate: it is tried again without the staging memory if that could help. */
clmux_status staging_call(clmux_connection *connection, const char *method, Text arguments,
                          const Value **answer);
/* The same, and frees the writer that holds the arguments. */
clmux_status staging_call_written(clmux_connection *connection, const char *method,
                                  Writer *arguments, const Value **answer);
