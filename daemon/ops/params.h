/* An operation's parameters, checked against its entry. */
#pragma once

#include "daemon/ops/op.h"

/* `map` may be NULL. */
Step params_parse(OpCall *call, const Value *map);
void params_write(const Op *op, Writer *writer);
