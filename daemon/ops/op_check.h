/* Checks an `op` message from dtypes and shapes alone, so it also works on a message whose inputs
 * have not been computed yet. */
#pragma once

#include "daemon/ops/operands.h"

/* The arguments of the method, whose positions in a message's `given` are OP_ARGUMENT_name. */
#define OP_ARGUMENTS(X)                                                                            \
    X(name, TEXT, REQUIRED)                                                                        \
    X(in, READ_IDS, OPTIONAL)                                                                      \
    X(out, OUTS, OPTIONAL) X(params, ANY, OPTIONAL) X(promote, FLAG, OPTIONAL)

#define OP_ARGUMENT_INDEX(name, kind, need) OP_ARGUMENT_##name,
enum {
    OP_ARGUMENTS(OP_ARGUMENT_INDEX) COMMON_ARGUMENTS(OP_ARGUMENT_INDEX)
};

/* Fills in a call whose `message`, `work`, `op` and `promotes` are set. `out` is the existing
 * buffer for the result, or NULL. */
Step op_check(OpCall *call, const BufferFinder *finder, Buffer *out);
/* Once the result's shape is known: whether this existing buffer can take it. */
Step op_check_out(const OpCall *call, const Buffer *out);
/* Whether writing to `out` might change an element of the input before it has been read. */
bool op_would_clobber(const Op *op, const Buffer *input, const Buffer *out);
