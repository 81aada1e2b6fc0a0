/* NumPy 2's type rules, which a call asks for with `promote`. op.list hands them to clients as
 * tables, so that they know a result's dtype without asking. */
#pragma once

#include "daemon/ops/op.h"

/* A weak scalar has a kind but no size, as Python's numbers do. Later kinds win. */
typedef enum {
    KIND_BOOL,
    KIND_INT,
    KIND_FLOAT,
    KIND_COMPLEX,
} ScalarKind;

ScalarKind kind_of_dtype(Dtype dtype);
ScalarKind kind_of_value(const Value *value);
/* The dtype of a weak scalar that meets nothing else. */
Dtype kind_default(ScalarKind kind);

/* The common dtype of an array and a weak scalar. */
Dtype promotion_with_scalar(Dtype dtype, ScalarKind kind);
/* The dtype in which the operation takes inputs of this common one. If it cannot take them, the
 * answer is not among its dtypes. */
Dtype promotion_widen(const Op *op, Dtype common);
/* Applies an entry's `result`, which may be NULL. */
Dtype promotion_result(Dtype (*rule)(Dtype), Dtype dtype, bool promotes);
/* NumPy's rule "same_kind", by which a result may be stored in an `out` of another dtype. */
bool promotion_may_store(Dtype result, Dtype out);

/* The keys promotion, scalars and defaults of op.list. */
void promotion_write(MapWriter *map);
