/* The part of a buffer that a method works on: a run of elements, or a box of them. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/commands/transfer.h"

/* It has been checked against its buffer. */
typedef struct {
    uint64_t count;
    uint64_t offset_bytes, bytes;
    bool is_box; /* never if it is empty */
    Box box;
} Range;

/* `count` elements from `offset`, or with a NULL count all from there on. `prefix` starts the name
 * of the offset argument in an error. */
Step range_resolve(Call *call, const Buffer *buffer, const char *prefix, uint64_t offset,
                   const uint64_t *count, Range *range);
/* The same for a method that takes `box` and `pitch` in place of a count. */
Step range_resolve_box(Call *call, const Buffer *buffer, const char *prefix, uint64_t offset,
                       const uint64_t *count, const Arg *box, const Arg *pitch, Range *range);

Step range_write(Work *work, Buffer *to, const Range *range, HostAddress from);
Step range_read(Work *work, HostAddress to, Buffer *from, const Range *range);
