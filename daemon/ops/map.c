/* map: turns an expression into a formula, checking each call against the catalogue. */
#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/elementwise.h"
#include "daemon/ops/expression.h"
#include "daemon/ops/promotion.h"
#include "daemon/ops/sweep.h"
#include "proto/element.h"

/* Each number is an argument of the kernel, and a device has room for only so many. */
#define NUMBERS_MAX 64

_Static_assert(OP_INPUTS_MAX + NUMBERS_MAX <= FORMULA_SCALARS_MAX, "each number is a scalar");
_Static_assert(OP_INPUTS_MAX + 3 * EXPRESSION_TERMS_MAX + 1 <= FORMULA_NODES_MAX,
               "each term is a node, and is cast at most twice");

/* Node i of the formula is the call's input i. */
typedef struct {
    OpCall *call;
    Formula *formula;
    Text names[OP_INPUTS_MAX];
    size_t number_count, height;
    NodeId stack[EXPRESSION_TERMS_MAX];
} Translation;

static Step read_names(Translation *translation)
{
    const OpCall *call = translation->call;
    ValueList list = value_as_list(op_param(call, "names")->given);
    Text *names = translation->names;
    if (list.count != call->input_count)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "names has %zu items, but in has %zu",
                       list.count, call->input_count);
    for (size_t i = 0; i < list.count; i++) {
        if (!value_get_text(&list.items[i], &names[i]) || !expression_is_name(names[i]))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "names[%zu] must be a letter or _, then letters, digits or _, not %s", i,
                           value_describe(&list.items[i]).chars);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(names[earlier], names[i]))
                return op_fail(call, ERROR_INVALID_ARGUMENT, "names has %s twice",
                               text_quote(names[i]).chars);
    }
    return STEP_DONE;
}

static Step push(Translation *translation, NodeId id)
{
    translation->stack[translation->height++] = id;
    return STEP_DONE;
}

static Step translate_name(Translation *translation, Text name)
{
    const OpCall *call = translation->call;
    for (size_t i = 0; i < call->input_count; i++) {
        if (!text_equal(translation->names[i], name))
            continue;
        NodeId id = (NodeId)i;
        if (call->promotes && call->in[i].buffer)
            id = formula_add_cast(translation->formula, id, call->dtype);
        return push(translation, id);
    }
    return op_fail(translation->call, ERROR_INVALID_ARGUMENT, "expr uses %s, which is not in names",
                   text_quote(name).chars);
}

static Step translate_number(Translation *translation, const Value *number)
{
    const OpCall *call = translation->call;
    Dtype dtype = dtype_component(call->dtype);
    char element[DTYPE_SIZE_MAX];
    if (translation->number_count++ == NUMBERS_MAX)
        return op_fail(call, ERROR_TOO_LARGE, "expr has more than %d numbers; split it",
                       NUMBERS_MAX);
    if (!element_from_value(number, dtype, element, op_error(call)))
        return op_blame(call, "a number in expr ");
    return push(translation, formula_add_scalar(translation->formula, dtype, element));
}

static Step refuse_mask(const Translation *translation, NodeId id)
{
    const OpCall *call = translation->call;
    if (id >= call->input_count || !call->in[id].buffer || call->in[id].dtype == call->dtype)
        return STEP_DONE;
    return op_fail(call, ERROR_TYPE_MISMATCH,
                   "%s is %s among %s, so it can only be the condition of where; cast it",
                   text_quote(translation->names[id]).chars, dtype_name(call->in[id].dtype),
                   dtype_name(call->dtype));
}

/* The complex dtype of an argument, or else the real dtype of the expression. */
static Dtype dtype_of_call(const Translation *translation, const Op *function,
                           const NodeId *arguments)
{
    for (size_t i = 0; i < op_operand_count(function); i++) {
        Dtype dtype = formula_dtype(translation->formula, arguments[i]);
        if (dtype_is_complex(dtype) && !function->operands[i].dtypes)
            return dtype;
    }
    return dtype_component(translation->call->dtype);
}

static Step translate_call(Translation *translation, const Term *term)
{
    const OpCall *call = translation->call;
    const Op *function = catalogue_find(term->name);
    if (!function || !op_is_elementwise(function) || (function->variant & FUNCTION_IS_CAST))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "expr calls %s, which is no elementwise operation without parameters",
                       text_quote(term->name).chars);
    if (term->argument_count != op_operand_count(function))
        return op_fail(call, ERROR_INVALID_ARGUMENT, "expr gives %s %u arguments, but it takes %zu",
                       function->name, term->argument_count, op_operand_count(function));

    translation->height -= term->argument_count;
    const NodeId *arguments = translation->stack + translation->height;
    for (size_t i = 0; i < term->argument_count; i++)
        if (!function->operands[i].dtypes)
            TRY(refuse_mask(translation, arguments[i]));
    Dtype dtype = dtype_of_call(translation, function, arguments);
    Dtype result = promotion_result(function->result, dtype, false);
    if (!dtypes_have(function->dtypes, dtype))
        return op_fail(call, ERROR_TYPE_MISMATCH, "expr applies %s to %s, but it takes %s",
                       function->name, dtype_name(dtype), dtypes_describe(function->dtypes).chars);
    if (dtypes_have(DTYPES_INTEGER, dtype) && !dtypes_have(DTYPES_INTEGER, result))
        return op_fail(call, ERROR_TYPE_MISMATCH,
                       "expr applies %s to %s, which gives %s; cast the inputs first",
                       function->name, dtype_name(dtype), dtype_name(result));
    if (function->variant & FUNCTION_IS_POWER) {
        const char *exponent = formula_scalar(translation->formula, arguments[1]);
        if (exponent)
            TRY(elementwise_check_exponent(call, dtype, exponent));
    }
    /* An expression in f16 is rounded only at its end. */
    if (dtype == DTYPE_F16 && !(function->variant & FUNCTION_STEPS))
        dtype = DTYPE_F32;
    return push(translation, formula_add_call(translation->formula, function, dtype, arguments));
}

static Step translate(OpCall *call, Formula *formula, NodeId *root)
{
    Translation translation = {.call = call, .formula = formula};
    Expression expression;
    TRY(read_names(&translation));
    if (!expression_parse(op_param(call, "expr")->text, &expression, op_error(call)))
        return op_blame(call, "expr ");

    formula_init(formula);
    for (size_t i = 0; i < call->input_count; i++) {
        const Operand *input = &call->in[i];
        /* A plain number stays real among complex buffers, and so does abs(z) + eps. */
        if (!input->buffer && value_is_number(input->given))
            formula_add_scalar(formula, dtype_component(input->dtype), input->scalar);
        else
            formula_add_input(formula, call, i);
    }
    for (const Term *term = expression.terms; term < expression.terms + expression.count; term++)
        TRY(term->kind == TERM_NAME     ? translate_name(&translation, term->name)
            : term->kind == TERM_NUMBER ? translate_number(&translation, &term->number)
                                        : translate_call(&translation, term));
    *root = translation.stack[0];
    return refuse_mask(&translation, *root);
}

static Step apply_expression(OpCall *call)
{
    Formula formula;
    NodeId root;
    TRY(translate(call, &formula, &root));
    Dtype dtype = formula_dtype(&formula, root);
    if (dtype == DTYPE_F32 && call->dtype == DTYPE_F16)
        dtype = DTYPE_F16;
    call->result_dtype = dtype == DTYPE_BOOL && !call->promotes ? DTYPE_U8 : dtype;
    return broadcast_rule.apply(call);
}

static const ShapeRule of_expression = {"the inputs' shapes, broadcast", apply_expression,
                                        .works_in_place = true};

static Step run_map(OpCall *call)
{
    Formula formula;
    NodeId root;
    TRY(translate(call, &formula, &root));
    return sweep_into(call->work, &formula, root, call->out);
}

static const Op ops[] = {
#include "kernels/map.def"
};
OP_FAMILY(map, ops);
