/* Copies between buffers of any strides and dtypes. */
#pragma once

#include "daemon/core/commands/work.h"

/* One whole command, which may wait. `from` is broadcast to the shape of `to` and cast to its
 * dtype. The two do not overlap. The message may go on with another command. */
Step copy_elements(Work *work, Buffer *to, Buffer *from);

/* A contiguous copy of a view. It belongs in the handler's progress. */
typedef struct {
    Buffer *buffer;
    bool is_made;
} PackedCopy;

/* Makes that copy, which takes over the view's version too. It is safe to repeat. */
Step copy_packed(Work *work, Buffer *view, PackedCopy *copy);
