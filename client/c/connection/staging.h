/* The shared memory through which ordinary arrays travel.
 *
 * A transfer takes a staging area and puts it back afterwards, so a connection keeps as many as it
 * has had transfers at once. They count against its budget though the caller never asked for them,
 * so idle ones give way to anything that the caller does ask for. */
#pragma once

#include "client/c/connection/rpc.h"

/* An area that suits a transfer in chunks. It may succeed and leave `*area` NULL. */
clmux_status staging_take(clmux_connection *connection, uint64_t transfer_bytes, clmux_shm **area);
/* One that holds all of a transfer at once, or else NULL with the reason in `refusal`. */
clmux_status staging_take_whole(clmux_connection *connection, uint64_t bytes, clmux_shm **area,
                                Failure *refusal);
/* No request that names it may be unanswered. Accepts NULL. */
void staging_put_back(clmux_shm *area);

/* Frees the idle areas. */
clmux_status staging_drop(clmux_connection *connection);
/* Drops them if the connection's handles are past a limit. Call it before creating a new handle's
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
