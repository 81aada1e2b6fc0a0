#include "daemon/ops/op.h"

const Param *op_param(const OpCall *call, const char *name)
{
    static const Param absent;
    for (size_t i = 0; i < OP_PARAMS_MAX && call->op->params[i].name; i++)
        if (strcmp(call->op->params[i].name, name) == 0)
            return &call->params[i];
    return &absent;
}

Phrase dtypes_describe(DtypeSet set)
{
    Phrase phrase = {""};
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes_have(set, dtype))
            text_append(phrase.chars, sizeof phrase.chars, "%s%s", phrase.chars[0] ? " " : "",
                        dtype_name(dtype));
    return phrase;
}

size_t op_operand_count(const Op *op)
{
    size_t count = 0;
    while (count < OP_OPERANDS_MAX && op->operands[count].name)
        count++;
    return count;
}

size_t op_more_result_count(const Op *op)
{
    size_t count = 0;
    while (count < OP_MORE_RESULTS_MAX && op->outputs[count].name)
        count++;
    return count;
}

const OperandSpec *op_operand(const Op *op, size_t index)
{
    return &op->operands[op->is_variadic ? min_u64(index, op_operand_count(op) - 1) : index];
}

Dtype always_bool(Dtype dtype)
{
    (void)dtype;
    return DTYPE_BOOL;
}

Dtype always_i64(Dtype dtype)
{
    (void)dtype;
    return DTYPE_I64;
}

Dtype inexact_dtype(Dtype dtype)
{
    return dtypes_have(DTYPES_FLOAT | DTYPES_COMPLEX, dtype) ? dtype : DTYPE_F64;
}

Step work_check_precision(Work *work, Dtype dtype)
{
    if (dtype_component(dtype) != DTYPE_F64 || work_device_info(work)->fp64)
        return STEP_DONE;
    return work_fail(work, ERROR_UNSUPPORTED,
                     "%s needs double precision, which this device lacks; use f32 or c64",
                     dtype_name(dtype));
}

Step op_check_precision(const OpCall *call, Dtype dtype)
{
    return work_check_precision(call->work, dtype);
}
