/* A byte stream through shared memory, which spares two polling ends their system calls.
 *
 * Each direction is one ring with one writer and one reader. An end that is about to sleep says so,
 * and the other then wakes it, through the socket or a futex. Neither end trusts what the other has
 * written: each keeps its own position, and checks the other's. docs/protocol.md has the layout. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <time.h>

#include "proto/wire.h"

#define RING_BYTES KIB(256)
#define RING_HEADERS_BYTES KIB(4)
#define RING_MEMORY_BYTES (RING_HEADERS_BYTES + 2 * RING_BYTES)

/* Apart, so that a store to one does not take the others' cache lines from their readers. */
typedef struct {
    _Alignas(128) _Atomic uint32_t written;
    _Alignas(128) _Atomic uint32_t read;
    _Alignas(128) _Atomic uint32_t reader_sleeps;
    _Alignas(128) _Atomic uint32_t writer_sleeps;
} RingHeader;

typedef struct {
    RingHeader *header;
    char *data;
    uint32_t position;
    uint32_t room; /* for the writer: known to be free, as of its last look at the reader */
} RingEnd;

typedef struct {
    RingEnd in, out;
} Rings;

void rings_init(Rings *rings, void *memory, bool is_daemon);

/* The bytes that have arrived. More than RING_BYTES means a corrupt ring. */
uint32_t rings_unread(const Rings *rings);
/* These two are also true of a corrupt ring, so that the next call finds out. */
bool rings_can_read(const Rings *rings);
bool rings_can_write(const Rings *rings);

/* These return the bytes moved, or -1 for a corrupt ring. They set `must_wake` if the other end is
 * asleep and waiting for this. */
ssize_t rings_read(Rings *rings, char *bytes, size_t size, bool *must_wake);
ssize_t rings_write(Rings *rings, const struct iovec *parts, size_t count, bool *must_wake);
/* Says what this end will sleep for; two falses say that it is awake. Before sleeping, look at the
 * rings once more: the other end may have acted just before it could know. */
void rings_announce_sleep(Rings *rings, bool for_input, bool for_room);
/* The same for input alone, where another thread of this end may be napping for room. */
void rings_announce_reader(Rings *rings, bool sleeps);
/* Sleeps on a futex, which costs both ends less than the socket but does not notice the other's
 * death. Returns whether there is input. */
bool rings_nap(Rings *rings, const struct timespec *limit);
/* The same until there is room to write. */
bool rings_nap_for_room(Rings *rings, const struct timespec *limit);
