/* The subscripts of NumPy's einsum, such as "ij,...jk->...ik". */
#pragma once

#include "daemon/ops/contraction.h"

/* Checks them against the shapes of the call's inputs. */
Step subscripts_parse(const OpCall *call, Text subscripts, Contraction *contraction);
