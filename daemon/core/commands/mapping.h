/* Lends a buffer's host copy to a client. */
#pragma once

#include "daemon/core/commands/access.h"

/* The host copy is the client's once the queue has caught up. `fd` is the caller's to
 * close. ACCESS_REPLACE skips bringing the contents over, if the buffer is a whole storage. */
Step mapping_begin(Work *work, Buffer *buffer, AccessMode mode, int *fd);
void mapping_end(Buffer *buffer);
/* Enqueues whatever makes the host copy current, so that a later mapping finds it so. */
Step mapping_prefetch(Work *work, Buffer *buffer);
