/* The elementwise operations, each run as a formula of one call. */
#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/formula.h"
#include "daemon/ops/operands.h"

static Dtype boolean(Dtype dtype)
{
    (void)dtype;
    return DTYPE_U8;
}

static Dtype quotient(Dtype dtype)
{
    return dtypes_have(DTYPES_INTEGER, dtype) ? DTYPE_F64 : dtype;
}

/* For an integer, the smallest float that is wider. */
static Dtype floating(Dtype dtype)
{
    if (!dtypes_have(DTYPES_INTEGER, dtype))
        return dtype;
    return dtype_size(dtype) == 1 ? DTYPE_F16 : dtype_size(dtype) == 2 ? DTYPE_F32 : DTYPE_F64;
}

static Dtype paired(Dtype dtype)
{
    return dtype == DTYPE_F64 ? DTYPE_C128 : DTYPE_C64;
}

static Step run_function(OpCall *call)
{
    static const NodeId inputs[OP_OPERANDS_MAX] = {0, 1, 2};
    Formula formula;
    formula_init(&formula, call, operands_working_dtype(call));
    formula_add_call(&formula, call->op, inputs);
    TRY(formula_check_powers(&formula, call));
    return formula_run(&formula, call);
}

/* A formula converts its root to the result's dtype anyway. */
static Step run_cast(OpCall *call)
{
    Formula formula;
    formula_init(&formula, call, call->dtype);
    return formula_run(&formula, call);
}

static const Op ops[] = {
#include "kernels/elementwise.def"
};
OP_FAMILY(elementwise, ops);
