/* Commands that move or set a buffer's bytes. Offsets and sizes are in bytes and already checked.
 */
#pragma once

#include "daemon/core/commands/work.h"
#include "daemon/opencl/box.h"

/* The host memory is pinned, or will be, and is held until the copy has finished. */
Step transfer_write(Work *work, Buffer *to, uint64_t offset, HostAddress from, uint64_t size);
Step transfer_read(Work *work, HostAddress to, Buffer *from, uint64_t offset, uint64_t size);
/* The pattern is as for stream_fill(). */
Step transfer_fill(Work *work, Buffer *to, uint64_t offset, Text pattern, uint64_t size);

typedef struct {
    Buffer *temporary; /* that overlapping ranges pass through */
} CopyProgress;

/* The ranges may overlap. */
Step transfer_copy(Work *work, Buffer *to, uint64_t to_offset, Buffer *from, uint64_t from_offset,
                   uint64_t size, CopyProgress *progress);
/* These move boxes, which start at the offsets. On the host, their rows are packed. */
Step transfer_move_box(Work *work, Buffer *buffer, uint64_t offset, const Box *box,
                       HostAddress host, bool to_device);
Step transfer_copy_box(Work *work, Buffer *to, uint64_t to_offset, const Box *to_box, Buffer *from,
                       uint64_t from_offset, const Box *from_box, CopyProgress *progress);
/* Gives the buffer its block, and if `with_contents` also brings those over. */
Step transfer_to_device(Work *work, Buffer *buffer, bool with_contents);

/* These enqueue one move inside an access that has begun. Host memory is already pinned. */
Step transfer_enqueue_write(Work *work, DeviceAddress to, HostAddress from, uint64_t size);
Step transfer_enqueue_read(Work *work, HostAddress to, DeviceAddress from, uint64_t size);
Step transfer_enqueue_copy(Work *work, DeviceAddress to, DeviceAddress from, uint64_t size);
Step transfer_enqueue_clear(Work *work, DeviceAddress to, uint64_t size);
