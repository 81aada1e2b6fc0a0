/* Writes the macros that make kernels/formula.clh compute one formula. */
#pragma once

#include "daemon/ops/formula.h"

/* A Recipe's `compose`, for a variant that is the used part of a FormulaCode. */
void formula_compose(const char *source, Text variant, Writer *program);

const Op *node_function(const Node *node);
Dtype node_dtype(const Node *node);
