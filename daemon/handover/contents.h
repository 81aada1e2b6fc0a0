/* Brings the contents of a donor's buffers to host memory that the heir can map.
 *
 * A large storage is copied to a host copy of its own, which becomes the heir's without another
 * copy. Making and pinning those takes several times as long as filling them, so it is done before
 * the clients are paused. All that is small, or private to this process, goes into one *bundle*. So
 * do the large storages for which no descriptor can be spared.
 *
 * No storage's flags change here, so the donor can simply go on if the hand-over is called off. */
#pragma once

#include "daemon/handover/losses.h"

/* Makes the host copies that large storages will need, and starts to pin them. Fails, having made
 * none, if the host has no room for all contents. */
Step contents_reserve(Memory *memory, Task *task);
/* Waits until the host copies that are being pinned have been. */
Step contents_await_pins(Memory *memory, Task *task);
/* Drops what contents_reserve() has made. */
void contents_unreserve(Memory *memory);

/* A zeroed Contents has not begun. */
typedef struct {
    bool is_planned;
    uint64_t bundle_bytes, budgeted_bytes;
    HostMemory *bundle;
    size_t copied; /* items of the inventory */
} Contents;

/* Copies all that an assessment without losses has listed, through `queue` where it needs the
 * driver. The caller then waits for that queue. */
Step contents_copy(Contents *contents, Losses *losses, Queue *queue, Task *task);
void contents_deinit(Contents *contents);
/* How many bytes of a block or of host memory go to the heir. */
uint64_t contents_size(const Item *item);
