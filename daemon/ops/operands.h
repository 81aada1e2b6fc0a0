/* An operation's inputs, checked against its entry. */
#pragma once

#include "daemon/ops/op.h"

/* After params_parse(). Sets `in`, `dtype` and `result_dtype`. `list` and `out` may be NULL. */
Step operands_parse(OpCall *call, const Value *list, const Buffer *out);
