#include "daemon/ops/elementwise.h"

#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/operands.h"
#include "daemon/ops/sweep.h"
#include "proto/element.h"

/* For an integer, the smallest float that is wider. */
static Dtype floating(Dtype dtype)
{
    return dtype_promote(dtype, DTYPE_F16);
}

static Dtype paired(Dtype dtype)
{
    return dtype_promote(dtype, DTYPE_C64);
}

/* The device's pow() is some ten times slower than a product or a root. NumPy has the same short
 * cuts, but for the cube. The root differs from pow() at -0 and -infinity, so only calls with
 * `promote` get it, and f16 would round the cube twice. */
static double simple_exponent(const OpCall *call)
{
    if (!(call->op->variant & FUNCTION_IS_POWER) || call->in[1].buffer ||
        !dtypes_have(DTYPES_FLOAT, call->dtype))
        return 0;
    double exponent = element_to_double(call->in[1].scalar, call->dtype);
    bool is_simple = exponent == 2 || (exponent == 3 && call->dtype != DTYPE_F16) ||
                     (exponent == 0.5 && call->promotes);
    return is_simple ? exponent : 0;
}

Elementwise elementwise_of(const OpCall *call)
{
    return (Elementwise){call->op, operands_working_dtype(call), call->result_dtype,
                         simple_exponent(call)};
}

static NodeId add_named(Formula *formula, const char *name, Dtype dtype, NodeId a, NodeId b,
                        NodeId c)
{
    return formula_add_call(formula, catalogue_find(text_of(name)), dtype, (NodeId[]){a, b, c});
}

static NodeId add_simple_power(Formula *formula, const Elementwise *step, NodeId base)
{
    NodeId value =
        add_named(formula, step->exponent < 1 ? "sqrt" : "square", step->computed, base, 0, 0);
    return step->exponent == 3 ? add_named(formula, "mul", step->computed, value, base, 0) : value;
}

/* Integers are compared exactly, though a signed one and u64 have only f64 in common. The signed
 * one is either negative, in which case it compares as it does with 0, or it fits u64. */
static NodeId add_comparison(Formula *formula, const Elementwise *step, const NodeId *inputs)
{
    static const int64_t zero = 0;
    Dtype a = formula_dtype(formula, inputs[0]), b = formula_dtype(formula, inputs[1]);
    Dtype common = dtype_promote(a, b);
    if (common != DTYPE_F64 || !dtypes_have(DTYPES_INTEGER, a) || !dtypes_have(DTYPES_INTEGER, b))
        return formula_add_call(formula, step->function, dtype_promote(common, step->computed),
                                inputs);
    size_t signed_one = a == DTYPE_U64;
    NodeId with_zero[] = {inputs[0], inputs[1]};
    with_zero[!signed_one] = formula_add_scalar(formula, DTYPE_I64, &zero);
    NodeId is_negative =
        add_named(formula, "lt", DTYPE_I64, inputs[signed_one], with_zero[!signed_one], 0);
    NodeId if_negative = formula_add_call(formula, step->function, DTYPE_I64, with_zero);
    NodeId otherwise = formula_add_call(formula, step->function, DTYPE_U64, inputs);
    return add_named(formula, "where", DTYPE_BOOL, is_negative, if_negative, otherwise);
}

NodeId elementwise_add(Formula *formula, const Elementwise *step, const NodeId *inputs)
{
    int variant = step->function->variant;
    NodeId value = inputs[0];
    if (step->exponent != 0)
        value = add_simple_power(formula, step, inputs[0]);
    else if (variant & FUNCTION_COMPARES)
        value = add_comparison(formula, step, inputs);
    else if (!(variant & FUNCTION_IS_CAST))
        value = formula_add_call(formula, step->function, step->computed, inputs);
    return formula_add_cast(formula, value, step->result);
}

Step elementwise_check_exponent(const OpCall *call, Dtype dtype, const char *exponent)
{
    bool has_top_bit = (unsigned char)exponent[dtype_size(dtype_component(dtype)) - 1] >> 7;
    if (dtype_table[dtype].kind != NUMBER_SIGNED || !has_top_bit)
        return STEP_DONE;
    return op_fail(call, ERROR_OUT_OF_RANGE,
                   "%s cannot hold a negative power; cast to a float dtype first",
                   dtype_name(dtype));
}

static Step apply_function(OpCall *call)
{
    if ((call->op->variant & FUNCTION_IS_POWER) && !call->in[1].buffer)
        TRY(elementwise_check_exponent(call, call->dtype, call->in[1].scalar));
    return broadcast_rule.apply(call);
}

static const ShapeRule of_function = {"the inputs' shapes, broadcast", apply_function,
                                      .works_in_place = true};

static Step run_function(OpCall *call)
{
    Formula formula;
    NodeId inputs[FORMULA_ARGUMENTS_MAX] = {0};
    Elementwise step = elementwise_of(call);
    formula_init(&formula);
    for (size_t i = 0; i < call->input_count; i++)
        inputs[i] = formula_add_input(&formula, call, i);
    return sweep_into(call->work, &formula, elementwise_add(&formula, &step, inputs), call->out);
}

static const Op ops[] = {
#include "kernels/elementwise.def"
};
OP_FAMILY(elementwise, ops);

_Static_assert(COUNT_OF(ops) <= UINT8_MAX, "a formula's node names its function in one byte");
