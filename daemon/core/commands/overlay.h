/* The driver's image for an IMAGE_1D_BUFFER, laid over the block that holds its bytes.
 *
 * A buffer gets another block each time that it comes back from spilling, and an overlay keeps its
 * block's memory from being released. So an overlay belongs to the block, which keeps the last one
 * that was used, and drops it when the buffer lets the block go. */
#pragma once

#include "daemon/core/commands/work.h"

/* Whether an overlay can start at this byte of a block. */
bool overlay_can_start_at(const Work *work, uint64_t offset);
/* An image over all of a view that starts at such a byte, for a command whose access has begun. It
 * lasts until that command has finished. */
Step overlay_obtain(Work *work, const Buffer *view, const ImageFormat *format,
                    DeviceMemory **image);
