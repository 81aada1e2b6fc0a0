/* One interface to the device, through clmux or through OpenCL itself, so that a measure is written
 * once and both sides do the same work. Buffers hold 32-bit words. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tests/bench/bench.h"

typedef struct {
    uint32_t *words;
    size_t count;
    void *pinned; /* the side's handle; NULL for an ordinary array */
} HostMemory;

/* It holds a compiled job_source. Each side's own state follows these members. */
typedef struct Session Session;
struct Session {
    size_t group_size; /* of launches; 0 leaves it to the driver */

    /* Queued. */
    void *(*create)(Session *session, size_t count, uint32_t fill);
    void (*release)(Session *session, void *buffer);
    void (*launch)(Session *session, void *buffer, size_t count, uint32_t steps);

    /* These wait. */
    void (*finish)(Session *session);
    void (*write)(Session *session, void *buffer, HostMemory from);
    void (*read)(Session *session, void *buffer, size_t offset, HostMemory to);
    /* The fastest host memory that the side has. It lasts as long as the process. */
    HostMemory (*pin)(Session *session, size_t count);

    void (*close)(Session *session);
};

/* On bench.device. */
Session *session_direct(void);
/* Another queue in the same context, which can be closed in any order with the first. */
Session *session_direct_sibling(Session *session);
void session_direct_flush(Session *session);
Session *session_clmux(const char *socket, uint64_t flags);
/* No device at all: one buffer in another process, behind a Unix socket. It can only be created,
 * written and read whole. */
Session *session_socket(void);

/* What only a daemon can be asked. */
struct clmux_connection *session_clmux_connection(Session *session);
Device session_clmux_device(Session *session);
/* A number in the answer of `status`, or the length of a list there. */
uint64_t session_clmux_status(Session *session, const char *path);
/* Compiles and frees a program that must be new to the daemon. */
void session_clmux_compile(Session *session, const char *source);
