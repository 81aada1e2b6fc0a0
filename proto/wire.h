/* Constants that both ends of the socket agree on. docs/protocol.md explains them. */
#pragma once

#include <stdint.h>

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define GIB(n) ((uint64_t)(n) << 30)

#define WIRE_VERSION 1

enum {
    WIRE_REQUEST = 0,
    WIRE_RESPONSE = 1,
    WIRE_NOTIFICATION = 2,
};

/* Clients choose ids below this one; the daemon picks its own from here up. */
#define WIRE_FIRST_DAEMON_ID (UINT32_C(1) << 30)

/* A message may exceed its inline data by this much, for the envelope and the other arguments. */
#define WIRE_ENVELOPE_BYTES KIB(64)
#define WIRE_HELLO_BYTES KIB(4)
#define WIRE_NAME_BYTES 255

/* The paths that one build may ask a client about, and the largest file that a client reads. */
#define WIRE_HEADER_PATHS 16384
#define WIRE_HEADER_BYTES MIB(16)

/* msgpack-c gives up past 32 levels. */
#define WIRE_DEPTH_MAX 32

typedef enum {
    PRIORITY_LOW,
    PRIORITY_NORMAL,
    PRIORITY_HIGH,
    PRIORITY_COUNT
} Priority;

#define WIRE_SYSTEM_SOCKET "/run/clmux/socket"
#define WIRE_USER_SOCKET_SUFFIX "/clmux/socket"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "element data is used without swapping");
