/* An operation's inputs, checked against its entry. */
#pragma once

#include "daemon/ops/op.h"

/* After params_parse(). Sets `in`, `dtype` and `result_dtype`. `list` and `out` may be NULL. */
Step operands_parse(OpCall *call, const Value *list, const Buffer *out);
/* That of the arithmetic and the scalars: the inputs', unless integers give a float, as in div. */
Dtype operands_working_dtype(const OpCall *call);
