/* What all the caller's objects have in common: an id, and a place in their connection's list. A
 * Handle is the first member of each.
 *
 * A buffer is created by a notification, so its handle exists before the daemon has agreed. If a
 * halt later shows that the creation was refused or skipped, the handle is marked absent. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "client/c/include/clmux.h"

/* Other processes may be waiting for this much memory, so its release does not linger here. */
#define PROMPT_FREE_BYTES MIB(1)

/* The `sequence` of a handle whose creation may have been skipped, with no way to find out. */
#define SEQUENCE_IN_DOUBT UINT64_MAX

typedef enum {
    HANDLE_BUFFER,
    HANDLE_SHM,
    HANDLE_PROGRAM,
    HANDLE_TEXTURE,
    HANDLE_QUEUE,
    HANDLE_EVENT,
} HandleKind;

typedef struct Client Client;
typedef struct Handle Handle;
struct Handle {
    Client *client;
    void (*deinit)(Handle *handle); /* or NULL */
    HandleKind kind;
    uint32_t id;
    uint64_t serial;

    /* These change only under the client's lock. */
    Handle *newer, *older;
    clmux_connection *connection; /* the queue that created it, or queue 0 once that is freed */
    uint64_t bytes;               /* what it counts against the connection's budget */
    atomic_bool absent; /* the daemon never made the object; the id stays reserved all the same */

    _Atomic uint64_t sequence; /* of the notification that created it, or 0 if a request did */
};

/* A zeroed HandleSet is empty. */
typedef struct {
    Handle *newest;
    uint64_t count, bytes; /* of those that are not absent */
    uint64_t last_serial;

    uint32_t last_id;
    uint32_t *spare_ids; /* with room for every id, so that freeing cannot fail */
    size_t spare_count, spare_capacity;
} HandleSet;

/* A zeroed object of `size` bytes, or NULL with the connection's failure set. */
void *handle_new(clmux_connection *connection, HandleKind kind, size_t size, uint64_t bytes);
/* For an object whose size only the daemon's answer tells. */
void handle_set_bytes(Handle *handle, uint64_t bytes);
void handle_mark_absent(Handle *handle);
/* Also frees the daemon's object, if there is one. From any thread. Accepts NULL. */
void handle_free(Handle *handle);
/* The same, and if `is_urgent` the daemon hears of it at once. */
void handle_free_as(Handle *handle, bool is_urgent);
/* Frees a queue, once no other thread is sending a `free` on it. Its handles pass to queue 0. */
void handle_free_queue(clmux_connection *queue);
/* Tells the daemon nothing. */
void handle_set_deinit(HandleSet *set);

/* After a halt of this queue: the objects that it was to create from the message `sequence` on do
 * not exist. With SEQUENCE_IN_DOUBT, any that no answer has confirmed may not. */
void handles_note_halt(clmux_connection *connection, uint64_t sequence);

/* Whether `object` is a handle that this connection can use as the argument `role`. */
clmux_status handle_check(clmux_connection *connection, const void *object, HandleKind kind,
                          const char *role);
