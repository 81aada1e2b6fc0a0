/* Moves ordinary memory to and from the device through memory shared with the daemon.
 *
 * The shared memory is cut into slots. While the device works on some, this process copies in the
 * others, on several threads if the array is large. A staging area serves one transfer at a time,
 * on any queue, so threads that transfer at once need one each. */
#pragma once

#include "client/c/transport/channel.h"

/* Up to here, an array travels faster inside its message. It is about what a socket holds. */
#define INLINE_BYTES_MAX KIB(256)

#define STAGING_BYTES_MIN MIB(2)
#define STAGING_BYTES_MAX MIB(32)

/* The mapping of an `shm.create` of at least STAGING_BYTES_MIN. */
typedef struct {
    uint32_t id;
    char *data;
    uint64_t bytes;
} StagingArea;

typedef struct {
    uint32_t queue, buffer;
    uint64_t offset;     /* in elements */
    size_t element_size; /* a power of two */
    char *array;
    uint64_t bytes;
    bool writes; /* from the array to the buffer */
} Transfer;

/* The best size of a staging area for a transfer, within `room` bytes; 0 if none fits. */
uint64_t staging_size_for(uint64_t transfer_bytes, uint64_t room);

typedef enum {
    MAPPING_FOR_CALLER,
    MAPPING_FOR_STAGING, /* faulted in at once, and not passed on to children */
} MappingUse;

/* Maps the memory that came with the answer to `shm.create`. Undo it with munmap(), but in a forked
 * child not for staging memory, since something else may lie there. */
clmux_status shared_memory_map(Request *request, uint64_t bytes, MappingUse use, char **data,
                               Failure *failure);

/* Moves the whole array and waits for it. On return no request of it is unanswered. The first error
 * goes to `failure`; if that is a halt's, the queue is still halted. */
clmux_status staged_move(Channel *channel, const StagingArea *area, const Transfer *transfer,
                         Failure *failure);
