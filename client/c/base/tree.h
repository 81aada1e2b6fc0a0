/* Answers as the caller sees them: one allocation that owes nothing to the connection. */
#pragma once

#include "client/c/include/clmux.h"
#include "proto/value.h"

/* NULL if memory ran out. */
clmux_value *tree_new(const Value *value);
