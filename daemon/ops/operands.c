#include "daemon/ops/operands.h"

#include "daemon/clients/view_argument.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/copy.h"
#include "daemon/ops/elementwise.h"
#include "daemon/ops/promotion.h"
#include "proto/element.h"

/* Whether the input has the call's dtype, rather than one of its own. */
static bool shares_dtype(const OpCall *call, size_t index)
{
    return !op_operand(call->op, index)->dtypes;
}

static Step check_count(const OpCall *call, size_t count)
{
    const Op *op = call->op;
    size_t wanted = op_operand_count(op);
    if (op->is_variadic ? count >= wanted && count <= OP_INPUTS_MAX : count == wanted)
        return STEP_DONE;
    if (op->is_variadic)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "in has %zu items, but must have %zu to %d",
                       count, wanted, OP_INPUTS_MAX);
    Phrase names = {""};
    for (size_t i = 0; i < wanted; i++)
        text_append(names.chars, sizeof names.chars, "%s%s", i ? ", " : "", op->operands[i].name);
    return op_fail(call, ERROR_INVALID_ARGUMENT, "in has %zu items, but must have %zu: [%s]", count,
                   wanted, names.chars);
}

static bool parse_scalar(Operand *operand, const Value *value, Error *error)
{
    const Value *dtype = value_find(value, "dtype");
    uint32_t key_count = 0;
    for (uint32_t i = 0; i < value->via.map.size; i++)
        key_count += !value_is_nil(&value->via.map.ptr[i].val);
    if (key_count > (dtype ? 2 : 1))
        return error_set(error, ERROR_INVALID_ARGUMENT, "may have only dtype beside scalar");
    operand->is_weak = !dtype;
    return !dtype || dtype_from_value(dtype, &operand->dtype, error) || error_wrap(error, "dtype ");
}

static bool parse_operand(OpCall *call, const BufferFinder *finder, size_t index,
                          const Value *value)
{
    Operand *operand = &call->in[index];
    bool may_be_scalar = op_operand(call->op, index)->may_be_scalar;
    Error *error = op_error(call);
    uint64_t id;
    *operand = (Operand){.given = value_find(value, "scalar")};
    if (operand->given)
        return may_be_scalar ? parse_scalar(operand, value, error)
                             : error_set(error, ERROR_INVALID_ARGUMENT,
                                         "must be a buffer id; a scalar will not do here");
    if (!value_to_u64(view_id(value), &id, error))
        return error_set(error, ERROR_INVALID_ARGUMENT, "must be a buffer id, a view%s, not %s",
                         may_be_scalar ? " or {\"scalar\": number}" : " of one",
                         value_describe(value).chars);
    Buffer *base = finder->find(call->message, finder->message, id);
    if (!base || !(operand->buffer = view_parse(&call->work->task, finder->message, value, base)))
        return false;
    operand->dtype = operand->buffer->layout.dtype;
    return true;
}

static Step check_dtype(const OpCall *call, Dtype dtype, DtypeSet allowed)
{
    if (!dtypes_have(allowed, dtype))
        return op_fail(call, ERROR_TYPE_MISMATCH, "the dtype is %s, but must be one of %s",
                       dtype_name(dtype), dtypes_describe(allowed).chars);
    /* An assignment may only move bits. If it does more, its kernel is refused. */
    return call->op->assigns ? STEP_DONE : op_check_precision(call, dtype);
}

static bool is_byte_mask(Dtype dtype)
{
    return dtype == DTYPE_U8 || dtype == DTYPE_BOOL;
}

/* In an expression, a mask beside another dtype may be a condition. Its translation checks that. */
static bool may_be_mask(const OpCall *call, const Operand *operand)
{
    if (!(call->op->takes & TAKES_MASKS) || call->promotes || !is_byte_mask(operand->dtype))
        return false;
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i].buffer && !is_byte_mask(call->in[i].dtype))
            return true;
    return false;
}

/* Floats go first. Otherwise u16 and i16 would need i32, and that with f32 would need f64. */
static Dtype promote_all(DtypeSet set)
{
    Dtype common = DTYPE_BOOL;
    for (Dtype dtype = DTYPE_BOOL; dtype--;)
        if (dtypes_have(set, dtype))
            common = dtype_promote(common, dtype);
    return common;
}

/* Finds the dtypes of the buffers and strong scalars that have a say in the call's. */
static Step gather_dtypes(const OpCall *call, DtypeSet *set)
{
    const Operand *first = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        const Operand *operand = &call->in[i];
        const OperandSpec *spec = op_operand(call->op, i);
        if (spec->dtypes && operand->buffer &&
            check_dtype(call, operand->dtype, spec->dtypes) != STEP_DONE)
            return op_blame(call, "in[%zu] (%s): ", i, spec->name);
        if (spec->dtypes || operand->is_weak || may_be_mask(call, operand))
            continue;
        if (first && operand->dtype != first->dtype && !call->promotes)
            return op_fail(call, ERROR_TYPE_MISMATCH,
                           "in[%td] is %s, but in[%zu] is %s; cast one of them, or set promote",
                           first - call->in, dtype_name(first->dtype), i,
                           dtype_name(operand->dtype));
        first = first ? first : operand;
        *set |= 1U << operand->dtype;
    }
    return STEP_DONE;
}

/* For when no input has a say: one that gives the dtype of `out`, or else f32. */
static Dtype dtype_for_scalars(const Op *op, const Buffer *out)
{
    if (!out)
        return DTYPE_F32;
    Dtype wanted = out->layout.dtype;
    if (!op->result)
        return wanted;
    const Dtype candidates[] = {DTYPE_F32, wanted, dtype_component(wanted)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (dtypes_have(op->dtypes, candidates[i]) &&
            promotion_result(op->result, candidates[i], false) == wanted)
            return candidates[i];
    return DTYPE_F32;
}

static Dtype promote_with_scalars(const OpCall *call, DtypeSet strong, const Buffer *out)
{
    /* A number that is assigned goes straight to the dtype of its place, if it is of that kind. */
    if (!strong && out && call->op->assigns)
        strong = 1U << out->layout.dtype;
    Dtype common = promote_all(strong);
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i].is_weak && shares_dtype(call, i))
            common = promotion_with_scalar(common, kind_of_value(call->in[i].given));
    return common;
}

static bool has_weak_input(const OpCall *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i].is_weak && shares_dtype(call, i))
            return true;
    return false;
}

static Step choose_dtype(OpCall *call, const Buffer *out)
{
    const Param *chosen = op_param(call, "dtype");
    DtypeSet strong = 0;
    TRY(gather_dtypes(call, &strong));
    if (call->op->updates && !out)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "out must be the existing buffer to change");
    if (call->op->updates)
        call->dtype = out->layout.dtype;
    else if (call->promotes && (strong || has_weak_input(call)))
        call->dtype = promotion_widen(call->op, promote_with_scalars(call, strong, out));
    else if (strong)
        call->dtype = promote_all(strong);
    else
        call->dtype = chosen->given ? chosen->dtype : dtype_for_scalars(call->op, out);
    return check_dtype(call, call->dtype, call->op->dtypes);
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
    bool becomes_float = dtypes_have(DTYPES_INTEGER, call->dtype) &&
                         dtypes_have(DTYPES_FLOAT | DTYPES_COMPLEX, call->result_dtype);
    return becomes_float ? call->result_dtype : call->dtype;
}

/* A strong scalar is first rounded to its own dtype. `parts` is room for a complex one. */
static bool round_strong(const Operand *operand, Value *number, Value parts[2], Error *error)
{
    char element[DTYPE_SIZE_MAX];
    Dtype part = dtype_component(operand->dtype);
    if (!element_from_value(number, operand->dtype, element, error))
        return false;
    if (!dtypes_have(DTYPES_FLOAT, part))
        return true;
    for (size_t i = 0; i < dtype_size(operand->dtype) / dtype_size(part); i++)
        parts[i] = (Value){MSGPACK_OBJECT_FLOAT64,
                           {.f64 = element_to_double(element + i * dtype_size(part), part)}};
    *number =
        part == operand->dtype ? parts[0] : (Value){MSGPACK_OBJECT_ARRAY, {.array = {2, parts}}};
    return true;
}

/* As in NumPy, an integer can be compared with a number that its dtype does not hold. */
static bool convert_compared(Operand *operand, const Value *number, Error *error)
{
    operand->dtype = number->type == MSGPACK_OBJECT_POSITIVE_INTEGER && number->via.u64 > INT64_MAX
                         ? DTYPE_U64
                         : DTYPE_I64;
    return element_from_value(number, operand->dtype, operand->scalar, error);
}

static bool convert_number(const OpCall *call, Operand *operand)
{
    Error *error = op_error(call);
    Value number = *operand->given, parts[2];
    if (number.type == MSGPACK_OBJECT_BOOLEAN && call->promotes)
        number = (Value){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = number.via.boolean}};
    if (!operand->is_weak && !round_strong(operand, &number, parts, error))
        return false;

    bool is_compared = call->promotes && op_is_elementwise(call->op) &&
                       (call->op->variant & FUNCTION_COMPARES) &&
                       kind_of_value(&number) == KIND_INT;
    /* elementwise.c compares integers exactly even if their common dtype is f64. */
    if (is_compared && !operand->is_weak && dtypes_have(DTYPES_INTEGER, operand->dtype))
        return element_from_value(&number, operand->dtype, operand->scalar, error);
    operand->dtype = operands_working_dtype(call);
    if (element_from_value(&number, operand->dtype, operand->scalar, error))
        return true;
    return is_compared && convert_compared(operand, &number, error);
}

static Step convert_scalars(OpCall *call)
{
    for (size_t i = 0; i < call->input_count; i++) {
        Operand *operand = &call->in[i];
        if (operand->buffer)
            continue;
        if (!shares_dtype(call, i))
            operand->dtype = DTYPE_U8;
        if (shares_dtype(call, i) ? !convert_number(call, operand)
                                  : !convert_truth(operand->given, operand->scalar, op_error(call)))
            return op_blame(call, "the scalar in[%zu] ", i);
    }
    return STEP_DONE;
}

Step operands_parse(OpCall *call, const BufferFinder *finder, const Value *list, const Buffer *out)
{
    const Op *op = call->op;
    ValueList items = list ? value_as_list(list) : (ValueList){0};
    TRY(check_count(call, items.count));
    call->input_count = items.count;
    for (size_t i = 0; i < items.count; i++)
        if (!parse_operand(call, finder, i, &items.items[i]))
            return op_blame(call, "in[%zu] ", i);

    TRY(choose_dtype(call, out));
    const Param *chosen = op_param(call, "dtype");
    call->result_dtype =
        chosen->given ? chosen->dtype : promotion_result(op->result, call->dtype, call->promotes);
    for (size_t i = 0; i < op_more_result_count(op); i++)
        call->more[i].dtype = promotion_result(op->outputs[i].result, call->dtype, call->promotes);
    return convert_scalars(call);
}

static Step replace_by_copy(OpCall *call, Operand *operand, Dtype dtype)
{
    TRY(work_make_buffer(call->work, dtype, &operand->buffer->layout.shape, &operand->copy));
    TRY(copy_elements(call->work, operand->copy, operand->buffer));
    *operand = (Operand){.buffer = operand->copy, .dtype = dtype};
    return STEP_DONE;
}

Step op_make_contiguous(OpCall *call, size_t index)
{
    Operand *operand = &call->in[index];
    return operand->buffer->is_strided ? replace_by_copy(call, operand, operand->dtype) : STEP_DONE;
}

Step operands_prepare(OpCall *call)
{
    const Op *op = call->op;
    for (size_t i = 0; i < call->input_count; i++) {
        Operand *operand = &call->in[i];
        if (!operand->buffer)
            continue;
        bool keeps_dtype = (op->takes & TAKES_DTYPES) || !shares_dtype(call, i);
        Dtype dtype = keeps_dtype ? operand->dtype : call->dtype;
        if (dtype != operand->dtype ||
            (operand->buffer->is_strided && !(op->takes & TAKES_STRIDES)) ||
            (op->updates && buffers_overlap(operand->buffer, call->out)))
            TRY(replace_by_copy(call, operand, dtype));
    }
    return STEP_DONE;
}
