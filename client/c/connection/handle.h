/* What buffers, textures, programs and shared memory have in common: an id, and a place in their
 * connection's list. A Handle is the first member of each. */
#pragma once

#include "client/c/include/clmux.h"

/* Other processes may be waiting for this much memory, so its release does not linger here. */
#define PROMPT_FREE_BYTES MIB(1)

typedef enum {
    HANDLE_BUFFER,
    HANDLE_SHM,
    HANDLE_PROGRAM,
    HANDLE_TEXTURE,
} HandleKind;

typedef struct Handle Handle;
struct Handle {
    clmux_connection *connection;
    Handle *newer, *older;
    void (*deinit)(Handle *handle); /* or NULL */
    HandleKind kind;
    uint32_t id;
    uint64_t serial;
    uint64_t bytes; /* what it counts against the connection's budget */
    bool absent;    /* the daemon never made the object; the id stays reserved all the same */
};

/* A zeroed HandleSet is empty. */
typedef struct {
    Handle *newest;
    uint64_t count, bytes;
    uint64_t last_serial;
    uint64_t settled_serial; /* up to here, `absent` is known to be right */

    uint32_t last_id;
    uint32_t *spare_ids; /* with room for every id, so that freeing cannot fail */
    size_t spare_count, spare_capacity;
} HandleSet;

/* A zeroed object of `size` bytes, or NULL with the connection's failure set. */
void *handle_new(clmux_connection *connection, HandleKind kind, size_t size, uint64_t bytes);
/* For an object whose size only the daemon's answer tells. */
void handle_set_bytes(Handle *handle, uint64_t bytes);
void handle_mark_absent(Handle *handle);
/* Also frees the daemon's object, if there is one. Accepts NULL. */
void handle_free(Handle *handle);
/* Tells the daemon nothing. */
void handle_set_deinit(HandleSet *set);

/* Whether `object` is a handle that this connection can use as the argument `role`. */
clmux_status handle_check(clmux_connection *connection, const void *object, HandleKind kind,
                          const char *role);
