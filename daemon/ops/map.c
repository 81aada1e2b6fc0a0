/* map: turns an expression into a formula, checking each call against the catalogue. */
#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/formula.h"
#include "proto/element.h"

typedef struct {
    OpCall *call;
    Formula *formula;
    Text names[OP_INPUTS_MAX];
    size_t height;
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
    for (size_t i = 0; i < translation->call->input_count; i++)
        if (text_equal(translation->names[i], name))
            return push(translation, (NodeId)i);
    return op_fail(translation->call, ERROR_INVALID_ARGUMENT, "expr uses %s, which is not in names",
                   text_quote(name).chars);
}

static Step translate_number(Translation *translation, const Value *number)
{
    const OpCall *call = translation->call;
    Dtype dtype = dtype_component(call->dtype);
    char element[DTYPE_SIZE_MAX];
    if (translation->formula->leaf_count == call->input_count + FORMULA_CONSTANTS_MAX)
        return op_fail(call, ERROR_TOO_LARGE, "expr has more than %d numbers; split it",
                       FORMULA_CONSTANTS_MAX);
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

static Step translate_call(Translation *translation, const Term *term)
{
    const OpCall *call = translation->call;
    Formula *formula = translation->formula;
    const Op *function = family_find(&elementwise_family, term->name);
    if (!function || function->params[0].name)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "expr calls %s, which is no elementwise operation without parameters",
                       text_quote(term->name).chars);
    if (term->argument_count != op_operand_count(function))
        return op_fail(call, ERROR_INVALID_ARGUMENT, "expr gives %s %u arguments, but it takes %zu",
                       function->name, term->argument_count, op_operand_count(function));

    translation->height -= term->argument_count;
    for (size_t i = 0; i < term->argument_count; i++)
        if (!function->operands[i].dtypes)
            TRY(refuse_mask(translation, translation->stack[translation->height + i]));
    NodeId id = formula_add_call(formula, function, translation->stack + translation->height);
    Dtype dtype = formula->code.nodes[id].dtype, result = formula_dtype(formula, id);
    if (!dtypes_have(function->dtypes, dtype))
        return op_fail(call, ERROR_TYPE_MISMATCH, "expr applies %s to %s, but it takes %s",
                       function->name, dtype_name(dtype), dtypes_describe(function->dtypes).chars);
    if (dtypes_have(DTYPES_INTEGER, dtype) && !dtypes_have(DTYPES_INTEGER, result))
        return op_fail(call, ERROR_TYPE_MISMATCH,
                       "expr applies %s to %s, which gives %s; cast the inputs first",
                       function->name, dtype_name(dtype), dtype_name(result));
    return push(translation, id);
}

static Step translate(OpCall *call, Formula *formula)
{
    Translation translation = {.call = call, .formula = formula};
    Expression expression;
    TRY(read_names(&translation));
    if (!expression_parse(op_param(call, "expr")->text, &expression, op_error(call)))
        return op_blame(call, "expr ");

    formula_init(formula, call, call->dtype);
    /* A plain number stays real among complex buffers, and so does abs(z) + eps. */
    for (size_t i = 0; i < call->input_count; i++)
        if (!call->in[i].buffer && value_is_number(call->in[i].given))
            formula->code.nodes[i].dtype = formula->code.real_dtype;
    for (const Term *term = expression.terms; term < expression.terms + expression.count; term++)
        TRY(term->kind == TERM_NAME     ? translate_name(&translation, term->name)
            : term->kind == TERM_NUMBER ? translate_number(&translation, &term->number)
                                        : translate_call(&translation, term));
    formula->code.root = translation.stack[0];
    TRY(refuse_mask(&translation, formula->code.root));
    return formula_check_powers(formula, call);
}

static Step apply_expression(OpCall *call)
{
    Formula formula;
    TRY(translate(call, &formula));
    call->result_dtype = formula_dtype(&formula, formula.code.root);
    return broadcast_rule.apply(call);
}

static const ShapeRule of_expression = {"the inputs' shapes, broadcast", apply_expression,
                                        .works_in_place = true};

static Step run_map(OpCall *call)
{
    Formula formula;
    TRY(translate(call, &formula));
    return formula_run(&formula, call);
}

static const Op ops[] = {
#include "kernels/map.def"
};
OP_FAMILY(map, ops);
