/* The reductions and scans: their shapes and dtypes, and which terms and fold make each of them. */
#include <math.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/reduction.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* An entry's variant is a mode, and above it the kind of fold. */
#define VARIANT(fold, mode) ((fold) << 8 | (mode))

/* How many consecutive terms a lane of scan.cl takes, which is limited by local memory. */
#define SCAN_BLOCK(dtype) (dtype_size(dtype) == 16 ? 3U : 7U)
/* On a CPU, a scan walks across lines if at least this many are side by side. */
#define SCAN_INNER_MIN 8

static bool is_exact(Dtype dtype)
{
    return dtypes_have(DTYPES_INTEGER | DTYPES_OF(BOOL), dtype);
}

static Dtype widened(Dtype dtype)
{
    if (!is_exact(dtype))
        return dtype;
    return dtype == DTYPE_BOOL || dtype_table[dtype].kind == NUMBER_SIGNED ? DTYPE_I64 : DTYPE_U64;
}

static Dtype magnitude(Dtype dtype)
{
    return dtype_component(inexact_dtype(dtype));
}

/* The dtype in which products of this one are formed. */
static Dtype at_least_single(Dtype dtype)
{
    return dtype == DTYPE_F16 ? DTYPE_F32 : dtype;
}

/* Also gives the number of terms in each result. */
static Step find_reduced_shape(OpCall *call, uint64_t *length)
{
    const Layout *layout = &call->in[0].buffer->layout;
    AxisSet axes;
    TRY(axes_of_call(call, &axes));
    Shape *result = &call->result_shape;
    *result = (Shape){0};
    *length = 1;
    for (uint32_t i = 0; i < layout->shape.rank; i++) {
        bool is_reduced = axes >> i & 1;
        *length *= is_reduced ? layout->shape.extents[i] : 1;
        if (!is_reduced || op_param(call, "keepdims")->flag)
            result->extents[result->rank++] = is_reduced ? 1 : layout->shape.extents[i];
    }
    return STEP_DONE;
}

static Step apply_reduced(OpCall *call)
{
    uint64_t length;
    return find_reduced_shape(call, &length);
}

static Step apply_chosen(OpCall *call)
{
    uint64_t length;
    TRY(find_reduced_shape(call, &length));
    if (length)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "there are no elements to choose from in the shape %s",
                   shape_describe(&call->in[0].buffer->layout.shape).chars);
}

static Step apply_paired(OpCall *call)
{
    const Shape *a = &call->in[0].buffer->layout.shape, *b = &call->in[1].buffer->layout.shape;
    if (!shape_equal(a, b))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "a has the shape %s, but b has %s; they must be equal",
                       shape_describe(a).chars, shape_describe(b).chars);
    return apply_reduced(call);
}

static Step apply_averaged(OpCall *call)
{
    if (is_exact(call->result_dtype))
        return op_fail(call, ERROR_TYPE_MISMATCH, "dtype must be a float or complex one, not %s",
                       dtype_name(call->result_dtype));
    return apply_reduced(call);
}

static Step apply_spread(OpCall *call)
{
    call->result_dtype = dtype_component(call->result_dtype);
    return apply_averaged(call);
}

static Step apply_norm(OpCall *call)
{
    double order = op_param(call, "ord")->real;
    if (isnan(order))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "ord must be a number or an infinity, not NaN");
    return order == -INFINITY ? apply_chosen(call) : apply_reduced(call);
}

static Step apply_scanned(OpCall *call)
{
    const Layout *layout = &call->in[0].buffer->layout;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    call->result_shape = axis == AXIS_NONE ? shape_flat(layout->count) : layout->shape;
    uint64_t *extent = &call->result_shape.extents[axis == AXIS_NONE ? 0 : axis];
    if (!checked_add(*extent, op_param(call, "include_initial")->flag, extent))
        return op_fail(call, ERROR_TOO_LARGE, "the axis is too long to have an initial element");
    return STEP_DONE;
}

#define WITHOUT_AXES "x without the axes, or [] if none are given"
static const ShapeRule reduced = {WITHOUT_AXES, .apply = apply_reduced};
static const ShapeRule averaged = {WITHOUT_AXES, .apply = apply_averaged};
static const ShapeRule spread = {WITHOUT_AXES, .apply = apply_spread};
static const ShapeRule normed = {WITHOUT_AXES, .apply = apply_norm};
static const ShapeRule chosen = {"x without the axes, which are not empty, or [] if none are given",
                                 .apply = apply_chosen};
static const ShapeRule paired = {"that of both a and b without the axes, or [] if none are given",
                                 .apply = apply_paired};
static const ShapeRule scanned = {
    "that of x, flattened without an axis, and one longer with include_initial",
    .apply = apply_scanned};

/* Starts on the terms, cast to the parameter `dtype` if it is given, and gives the entry's fold. */
static Folding start(const OpCall *call, Terms *terms)
{
    const Param *dtype = op_param(call, "dtype");
    terms_init(terms, call);
    if (dtype->given)
        terms_cast(terms, dtype->dtype);
    uint32_t variant = (uint32_t)call->op->variant;
    return (Folding){variant >> 8, variant & 0xff, call->result_dtype, 0};
}

/* Spares a GPU a program that would only repeat another. */
static void forget_nan_if_exact(const Terms *terms, Folding *folding)
{
    if (is_exact(terms_dtype(terms)))
        folding->mode &= ~(uint32_t)FOLD_SKIPS_NAN;
}

static Step finish(OpCall *call, Reduction *reduction, Folding folding)
{
    AxisSet axes;
    TRY(axes_of_call(call, &axes));
    forget_nan_if_exact(&reduction->terms, &folding);
    terms_arrange(&reduction->terms, axes, !(folding.mode & FOLD_FINDS_INDEX));
    reduction_plan(reduction, call, folding);
    TRY(reduction_prepare(reduction, call, OP_PROGRESS(call, Buffer *)));

    Command command;
    command_init(&command, call->work);
    reduction_bind(reduction, &command, call->out);
    TRY(command_begin(&command));
    TRY(reduction_launch(reduction, &command));
    return command_end(&command);
}

static Step run_total(OpCall *call)
{
    Reduction reduction;
    return finish(call, &reduction, start(call, &reduction.terms));
}

static Step run_average(OpCall *call)
{
    Reduction reduction;
    Folding folding = start(call, &reduction.terms);
    terms_cast(&reduction.terms, inexact_dtype(terms_dtype(&reduction.terms)));
    folding.parameter = op_param(call, "correction")->real;
    return finish(call, &reduction, folding);
}

static Step run_extreme(OpCall *call)
{
    Reduction reduction;
    Folding folding = start(call, &reduction.terms);
    folding.result = call->dtype; /* so that on a CPU, one program gives values and indices */
    return finish(call, &reduction, folding);
}

static Step run_count(OpCall *call)
{
    Reduction reduction;
    Folding folding = start(call, &reduction.terms);
    terms_cast(&reduction.terms, DTYPE_BOOL);
    if (dtype_size(folding.result) == 1)
        folding.result = DTYPE_BOOL; /* which a call without `promote` sees as u8 */
    return finish(call, &reduction, folding);
}

static Step run_dot(OpCall *call)
{
    Reduction reduction;
    Terms *terms = &reduction.terms;
    Folding folding = start(call, terms);
    NodeId b = formula_add_input(&terms->formula, call, 1);
    terms->operand_dtype = call->dtype;
    terms_cast(terms, call->dtype);
    terms_cast(terms, at_least_single(call->dtype));
    terms_apply(terms, "mul", formula_add_cast(&terms->formula, b, call->dtype));
    return finish(call, &reduction, folding);
}

static void raise_to_power(Terms *terms, double order)
{
    float single = (float)order;
    Dtype dtype = terms_dtype(terms);
    const void *element = dtype == DTYPE_F64 ? (const void *)&order : &single;
    if (order == 2)
        terms_apply(terms, "square", 0);
    else
        terms_apply(terms, "pow", formula_add_scalar(&terms->formula, dtype, element));
}

static Step run_norm(OpCall *call)
{
    Reduction reduction;
    Terms *terms = &reduction.terms;
    Folding folding = start(call, terms);
    double order = op_param(call, "ord")->real;
    if (order == 0)
        terms_cast(terms, DTYPE_BOOL);
    terms_cast(terms, order == 0 ? call->result_dtype : inexact_dtype(call->dtype));
    terms_apply(terms, "abs", 0);

    /* The greatest magnitude of no elements is 0, like their sum. */
    if (isinf(order) && call->in[0].buffer->layout.count) {
        folding.fold = FOLD_EXTREME;
        folding.mode = order < 0 ? FOLD_FINDS_LEAST : 0;
    } else if (isfinite(order) && order != 0 && order != 1) {
        terms_cast(terms, at_least_single(call->result_dtype));
        raise_to_power(terms, order);
        folding.mode = FOLD_TAKES_ROOT;
        folding.parameter = order;
    }
    return finish(call, &reduction, folding);
}

/* A scan keeps the reduction's parts. On a CPU its tasks are strips of lines that are side by side
 * in the result, or else single lines. */
static uint64_t plan_scan(const Reduction *reduction, Split *split)
{
    *split = reduction->split;
    if (reduction->group > 1)
        return reduction_tiles(reduction) * split->parts;
    bool is_along = split->inner < SCAN_INNER_MIN;
    uint64_t band = is_along ? 1 : split->inner;
    split->mode = (split->mode & ~(uint64_t)FOLD_WALKS_ALONG) | (is_along ? FOLD_WALKS_ALONG : 0);
    return split->lines / band * divide_up(band, FOLD_STRIP) * split->parts;
}

/* Long lines are read twice: for the folds of their parts, and then to scan each part. */
static Step run_scan(OpCall *call)
{
    Reduction reduction;
    Terms *terms = &reduction.terms;
    Folding folding = start(call, terms);
    forget_nan_if_exact(terms, &folding);
    folding.mode |= op_param(call, "include_initial")->flag ? FOLD_ADDS_INITIAL : 0;
    uint32_t axis;
    TRY(axis_of_call(call, &axis));
    terms_arrange(terms, axis == AXIS_NONE ? AXES_ALL : 1U << axis, false);
    terms->inner = lines_of(&call->in[0].buffer->layout, axis).inner;
    reduction_plan(&reduction, call, folding);

    Split split;
    Kernel *kernel;
    uint64_t tasks = plan_scan(&reduction, &split);
    folding.mode = (uint32_t)split.mode;
    TRY(terms_kernel(terms, call, &folding, (Blocking){1, SCAN_BLOCK(terms_dtype(terms))}, scan_cl,
                     "scan", &kernel));
    if (split.parts > 1)
        TRY(reduction_prepare(&reduction, call, OP_PROGRESS(call, Buffer *)));

    Command command;
    command_init(&command, call->work);
    reduction_bind(&reduction, &command, call->out);
    TRY(command_begin(&command));
    if (split.parts > 1)
        TRY(reduction_launch_parts(&reduction, &command));
    TRY(reduction_launch_like(&reduction, &command, kernel, &split, tasks));
    return command_end(&command);
}

static const Op ops[] = {
#include "kernels/reduce.def"
};
OP_FAMILY(reduce, ops);
