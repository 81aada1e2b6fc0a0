/* Pages of the host that the device copies to and from: shared memory, host copies and staging.
 *
 * The daemon makes all of them itself, and never maps memory that a client brings. It keeps the
 * descriptor of each that it shares, to be able to pass it to another worker. */
#pragma once

#include "daemon/core/memory/account.h"

typedef enum {
    PIN_NEEDED,
    PIN_UNDER_WAY,
    PIN_SETTLED,
} PinState;

typedef struct HostMemory {
    Object object;
    Budget *budget; /* the host's */
    char *bytes;
    uint64_t size;
    int fd;          /* a memfd with its size sealed, or -1 */
    uint64_t serial; /* tells a client whether its mapping is still of this memory */

    PinState pin_state;
    DeviceMemory *pin;
    List waiters;
    Job job;

    uint64_t budgeted; /* taken from the host budget */
    bool leaving;
    Charge charge;

    struct Staging *staging; /* the cache that it returns to, if it is staging memory */
    List cache_link;
    uint64_t idle_since_ns;
} HostMemory;

extern const ObjectType shm_type, rings_type;

/* Zeroed, and not yet counted against the budget. NULL on failure. */
HostMemory *host_memory_new(Budget *budget, const ObjectType *type, uint64_t size, bool shareable,
                            Error *error);
/* Shareable memory that the worker itself needs, so it may take a descriptor that clients cannot.
 */
HostMemory *host_memory_new_essential(Budget *budget, const ObjectType *type, uint64_t size,
                                      Error *error);
/* The same for a memfd that another worker has made, with what that holds. Takes over `fd`. */
HostMemory *host_memory_adopt(Budget *budget, const ObjectType *type, int fd, Error *error);
/* Counts it against the budget, which has just allowed that much. */
void host_memory_take_budget(HostMemory *memory);
/* The destructor, for any type of host memory. */
void host_memory_destroy(Object *object);
/* Its owner has let go; only commands in flight still hold it. */
void host_memory_disown(Object *object);

/* On a discrete GPU a copy of unpinned memory would block the loop, so this comes before any. */
Step host_memory_pin(HostMemory *memory, Task *task);
/* Starts to fault in all the pages, as pinning does, even for a device that needs no pinning.
 * host_memory_pin() waits for that. */
void host_memory_populate(HostMemory *memory, Task *task);
/* A new descriptor to send to a client, or -1. */
int host_memory_share(const HostMemory *memory, bool writable, Error *error);
