/* The pieces of OpenCL C that formula_emit() is made of, for other programs over the same
 * functions. Only numbers and the catalogue's own names are written, never a client's text. */
#pragma once

#include "daemon/ops/formula.h"

/* kernels/share.clh, and every elementwise function for each of these dtypes, as NAME_DTYPE(). */
void formula_emit_functions(DtypeSet dtypes, Writer *program);
/* An expression of STORED(to), from one of VALUE(from) that is safe to repeat. */
void formula_emit_cast(const char *value, Dtype from, Dtype to, Writer *program);
