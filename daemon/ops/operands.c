#include "daemon/ops/operands.h"

#include "proto/element.h"

static const OperandSpec *spec_of(const OpCall *call, size_t index)
{
    return &call->op->operands[call->op->is_variadic ? 0 : index];
}

static Step check_count(const OpCall *call, size_t count)
{
    const Op *op = call->op;
    size_t wanted = op_operand_count(op);
    if (op->is_variadic ? count >= 1 && count <= OP_INPUTS_MAX : count == wanted)
        return STEP_DONE;
    if (op->is_variadic)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "in has %zu items, but must have 1 to %d",
                       count, OP_INPUTS_MAX);
    Phrase names = {""};
    for (size_t i = 0; i < wanted; i++)
        text_append(names.chars, sizeof names.chars, "%s%s", i ? ", " : "", op->operands[i].name);
    return op_fail(call, ERROR_INVALID_ARGUMENT, "in has %zu items, but must have %zu: [%s]", count,
                   wanted, names.chars);
}

static bool parse_operand(OpCall *call, size_t index, const Value *value)
{
    Operand *operand = &call->in[index];
    bool may_be_scalar = spec_of(call, index)->may_be_scalar;
    Error *error = op_error(call);
    uint64_t id;
    *operand = (Operand){.given = value_unwrap(value, "scalar")};
    if (operand->given)
        return may_be_scalar || error_set(error, ERROR_INVALID_ARGUMENT,
                                          "must be a buffer id; a scalar will not do here");
    if (!value_to_u64(value, &id, error))
        return error_set(error, ERROR_INVALID_ARGUMENT, "must be a buffer id%s, not %s",
                         may_be_scalar ? " or {\"scalar\": number}" : "",
                         value_describe(value).chars);
    if (!(operand->buffer = call_find(call->message, id, &buffer_type)))
        return false;
    operand->dtype = operand->buffer->layout.dtype;
    return true;
}

static Step check_dtype(const OpCall *call, Dtype dtype, DtypeSet allowed)
{
    if (dtypes_have(allowed, dtype))
        return op_check_precision(call, dtype);
    return op_fail(call, ERROR_TYPE_MISMATCH, "the dtype is %s, but must be one of %s",
                   dtype_name(dtype), dtypes_describe(allowed).chars);
}

/* In an expression, u8 beside another dtype may be a condition. Its translation checks that. */
static bool may_be_mask(const OpCall *call, const Operand *operand)
{
    if (!call->op->is_variadic || operand->dtype != DTYPE_U8)
        return false;
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i].buffer && call->in[i].dtype != DTYPE_U8)
            return true;
    return false;
}

/* Leaves call->dtype alone if no buffer has a say in it. */
static Step unify_buffers(OpCall *call)
{
    const Operand *first = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        const Operand *operand = &call->in[i];
        DtypeSet own = spec_of(call, i)->dtypes;
        if (!operand->buffer || may_be_mask(call, operand))
            continue;
        if (own) {
            if (check_dtype(call, operand->dtype, own) != STEP_DONE)
                return op_blame(call, "in[%zu] (%s): ", i, spec_of(call, i)->name);
        } else if (!first) {
            first = operand;
            call->dtype = operand->dtype;
        } else if (operand->dtype != first->dtype) {
            return op_fail(call, ERROR_TYPE_MISMATCH,
                           "in[%td] is %s, but in[%zu] is %s; cast one of them", first - call->in,
                           dtype_name(first->dtype), i, dtype_name(operand->dtype));
        }
    }
    return STEP_DONE;
}

static bool convert_truth(const Value *given, char *truth, Error *error)
{
    double parts[2] = {0};
    if (given->type == MSGPACK_OBJECT_BOOLEAN)
        parts[0] = given->via.boolean;
    else if (!element_from_value(given, DTYPE_C128, parts, error))
        return false;
    *truth = (char)(parts[0] != 0 || parts[1] != 0);
    return true;
}

Dtype operands_working_dtype(const OpCall *call)
{
    bool promotes = dtypes_have(DTYPES_INTEGER, call->dtype) &&
                    !dtypes_have(DTYPES_INTEGER, call->result_dtype);
    return promotes ? call->result_dtype : call->dtype;
}

static Step convert_scalars(OpCall *call)
{
    Dtype dtype = operands_working_dtype(call);
    for (size_t i = 0; i < call->input_count; i++) {
        Operand *operand = &call->in[i];
        bool is_condition = spec_of(call, i)->dtypes;
        Error *error = op_error(call);
        if (operand->buffer)
            continue;
        operand->dtype = is_condition ? DTYPE_U8 : dtype;
        if (is_condition ? !convert_truth(operand->given, operand->scalar, error)
                         : !element_from_value(operand->given, dtype, operand->scalar, error))
            return op_blame(call, "the scalar in[%zu] ", i);
    }
    return STEP_DONE;
}

/* For when no buffer has a say: one that gives the dtype of `out`, or else f32. */
static Dtype dtype_for_scalars(const Op *op, const Buffer *out)
{
    if (!out)
        return DTYPE_F32;
    Dtype wanted = out->layout.dtype;
    if (!op->result)
        return wanted;
    const Dtype candidates[] = {DTYPE_F32, wanted, dtype_component(wanted)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (dtypes_have(op->dtypes, candidates[i]) && op->result(candidates[i]) == wanted)
            return candidates[i];
    return DTYPE_F32;
}

Step operands_parse(OpCall *call, const Value *list, const Buffer *out)
{
    const Op *op = call->op;
    ValueList items = list ? value_as_list(list) : (ValueList){0};
    TRY(check_count(call, items.count));
    call->input_count = items.count;
    for (size_t i = 0; i < items.count; i++)
        if (!parse_operand(call, i, &items.items[i]))
            return op_blame(call, "in[%zu] ", i);

    const Param *chosen = op_param(call, "dtype");
    call->dtype = chosen->given ? chosen->dtype : dtype_for_scalars(op, out);
    TRY(unify_buffers(call));
    TRY(check_dtype(call, call->dtype, op->dtypes));
    if (chosen->given)
        call->result_dtype = chosen->dtype;
    else
        call->result_dtype = op->result ? op->result(call->dtype) : call->dtype;
    return convert_scalars(call);
}
