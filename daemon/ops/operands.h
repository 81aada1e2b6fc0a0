/* An operation's inputs: checked against its entry, given their common dtype, and copied where the
 * launch cannot take them as they are. */
#pragma once

#include "daemon/ops/op.h"

/* How the ids of a message become buffers. */
typedef struct {
    Message *message;
    /* NULL on failure, with a predicate as the call's error. */
    Buffer *(*find)(const Call *call, const Message *message, uint64_t id);
} BufferFinder;

/* After params_parse(). Sets `in`, `dtype` and the results' dtypes. `list` may be NULL, and so may
 * `out`, which is the existing buffer for the result. */
Step operands_parse(OpCall *call, const BufferFinder *finder, const Value *list, const Buffer *out);
/* That of the arithmetic and the scalars: the inputs', unless integers give a float, as in div. */
Dtype operands_working_dtype(const OpCall *call);

/* The rest replace an input by a copy. They may wait, and are safe to repeat. */

/* Makes the copies that the entry's `takes` calls for. */
Step operands_prepare(OpCall *call);
/* For a launch that takes strides, but not those of this input. */
Step op_make_contiguous(OpCall *call, size_t index);
