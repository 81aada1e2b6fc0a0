/* The handle of memory that this process shares with the daemon. */
#pragma once

#include "client/c/connection/connection.h"
#include "client/c/transport/staged.h"

struct clmux_shm {
    Handle handle;
    char *data;
    MappingUse use;
    clmux_shm *next_idle; /* among the staging areas */
};

/* In order: make the handle, call `shm.create` with these arguments, and attach its descriptor. */
clmux_shm *mapping_new(clmux_connection *connection, uint64_t bytes, MappingUse use);
void mapping_write_arguments(const clmux_shm *shm, Writer *writer);
clmux_status mapping_attach(clmux_shm *shm, Failure *failure);

/* Whether the caller's `shm` can be used, and has `bytes` at this offset. */
clmux_status mapping_check_range(clmux_connection *connection, const clmux_shm *shm,
                                 size_t shm_offset, uint64_t bytes);
