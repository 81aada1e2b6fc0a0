/* This process's view of memory that it shares with the daemon. */
#pragma once

#include "client/c/connection/connection.h"

typedef enum {
    MAPPING_FOR_CALLER,
    MAPPING_FOR_STAGING, /* faulted in at once, and not passed on to children */
} MappingUse;

struct clmux_shm {
    Handle handle;
    char *data;
    MappingUse use;
};

/* In order: make the handle, send `shm.create` with these arguments, and attach its descriptor. */
clmux_shm *mapping_new(clmux_connection *connection, uint64_t bytes);
void mapping_write_arguments(const clmux_shm *shm, Writer *writer);
clmux_status mapping_attach(clmux_shm *shm, MappingUse use, Failure *failure);

/* Whether the caller's `shm` can be used, and has `bytes` at this offset. */
clmux_status mapping_check_range(clmux_connection *connection, const clmux_shm *shm,
                                 size_t shm_offset, uint64_t bytes);
