/* Random numbers. The daemon keeps no generator: a result follows from its parameters alone, so a
 * client advances by asking for another `stream`. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/launch.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* Every kernel starts with out, first, count, seed and stream. */
#define LEADING_ARGUMENTS 5
#define BLOCK_BYTES 16
/* With fewer bits than this, a Feistel network's permutations are far from uniform. */
#define PERMUTATION_WIDTH_MIN 8

enum {
    UNIFORM,
    NORMAL
};

/* Fills in the leading arguments, and launches a work-item for each `width` elements. */
static Step generate(OpCall *call, Argument *arguments, uint64_t width)
{
    Kernel *kernel;
    Dtype variant = call->dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    TRY(op_kernel(call, random_cl, variant, call->op->kernel, &kernel));

    Command command;
    command_init(&command, call->work);
    uint64_t first, count = call->out->layout.count;
    uint64_t seed = op_param(call, "seed")->count, stream = op_param(call, "stream")->count;
    arguments[0] = ARGUMENT_BOUND(command_use(&command, call->out, ACCESS_REPLACE));
    arguments[1] = ARGUMENT_OF(first);
    arguments[2] = ARGUMENT_OF(count);
    arguments[3] = ARGUMENT_OF(seed);
    arguments[4] = ARGUMENT_OF(stream);
    TRY(command_begin(&command));
    TRY(op_launch(&command, kernel, arguments, &first, divide_up(count, width)));
    return command_end(&command);
}

static Step apply_shape(OpCall *call)
{
    if (!shape_from_value(op_param(call, "shape")->given, &call->result_shape, op_error(call)))
        return op_blame(call, "shape ");
    return STEP_DONE;
}

static const ShapeRule of_bits = {"shape", .apply = apply_shape};

static Step run_bits(OpCall *call)
{
    uint64_t counter = op_param(call, "counter")->count;
    Argument arguments[] = {[LEADING_ARGUMENTS] = ARGUMENT_OF(counter)};
    return generate(call, arguments, BLOCK_BYTES / sizeof(uint32_t));
}

/* A float is `origin + factor * draw`. */
typedef struct {
    double origin, factor;
} Scaling;

static Scaling scaling_of(const OpCall *call)
{
    if (call->op->variant == NORMAL)
        return (Scaling){op_param(call, "loc")->real, op_param(call, "scale")->real};
    double low = op_param(call, "low")->real;
    return (Scaling){low, op_param(call, "high")->real - low};
}

static Step apply_floats(OpCall *call)
{
    Scaling scaling = scaling_of(call);
    double largest = call->dtype == DTYPE_F32 ? FLT_MAX : DBL_MAX;
    bool is_normal = call->op->variant == NORMAL;
    if (!(fabs(scaling.origin) <= largest && scaling.factor >= 0 && scaling.factor <= largest))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "%s is %g and %s is %g, but both must be finite in %s, and the second "
                       "must not be negative",
                       is_normal ? "loc" : "low", scaling.origin,
                       is_normal ? "scale" : "high - low", scaling.factor, dtype_name(call->dtype));
    return apply_shape(call);
}

static const ShapeRule of_floats = {"shape", .apply = apply_floats};

static Step run_floats(OpCall *call)
{
    Scaling scaling = scaling_of(call);
    float single[] = {(float)scaling.origin, (float)scaling.factor};
    bool is_single = call->dtype == DTYPE_F32;
    Argument arguments[] = {[LEADING_ARGUMENTS] =
                                is_single ? ARGUMENT_OF(single[0]) : ARGUMENT_OF(scaling.origin),
                            is_single ? ARGUMENT_OF(single[1]) : ARGUMENT_OF(scaling.factor)};
    return generate(call, arguments, BLOCK_BYTES / dtype_size(call->dtype));
}

/* The least and the greatest integer that may be drawn, in two's complement. */
typedef struct {
    uint64_t least, greatest;
} Interval;

static uint64_t highest_of(Dtype dtype)
{
    return UINT64_MAX >> (64 - 8 * dtype_size(dtype) + (dtype_table[dtype].kind == NUMBER_SIGNED));
}

/* Reads the parameter, takes `excess` (0 or 1) from it, and checks that the dtype holds that. */
static Step read_bound(const OpCall *call, const char *name, bool excess, uint64_t *bound)
{
    const Value *given = op_param(call, name)->given;
    Integer integer;
    if (!value_get_integer(given, &integer))
        return op_fail(call, ERROR_TYPE_MISMATCH, "%s is %s, but must be an integer", name,
                       value_describe(given).chars);
    bool is_signed = dtype_table[call->dtype].kind == NUMBER_SIGNED;
    uint64_t highest = highest_of(call->dtype);
    bool fits = integer.negative || integer.magnitude < excess
                    ? is_signed && integer.magnitude <= highest + 1 - excess
                    : integer.magnitude - excess <= highest;
    if (!fits)
        return op_fail(call, ERROR_OUT_OF_RANGE, "%s is %s, which is out of bounds for %s", name,
                       value_describe(given).chars, dtype_name(call->dtype));
    *bound = (integer.negative ? 0 - integer.magnitude : integer.magnitude) - excess;
    return STEP_DONE;
}

static Step read_interval(const OpCall *call, Interval *interval)
{
    TRY(read_bound(call, "low", false, &interval->least));
    TRY(read_bound(call, "high", !op_param(call, "endpoint")->flag, &interval->greatest));
    bool is_empty = dtype_table[call->dtype].kind == NUMBER_SIGNED
                        ? (int64_t)interval->greatest < (int64_t)interval->least
                        : interval->greatest < interval->least;
    if (is_empty)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "low is %s and high is %s, which leaves nothing to draw",
                       value_describe(op_param(call, "low")->given).chars,
                       value_describe(op_param(call, "high")->given).chars);
    return STEP_DONE;
}

static Step apply_integers(OpCall *call)
{
    Interval interval = {0};
    TRY(read_interval(call, &interval));
    return apply_shape(call);
}

static const ShapeRule of_integers = {"shape", .apply = apply_integers};

static Step run_integers(OpCall *call)
{
    Interval interval = {0};
    TRY(read_interval(call, &interval));
    uint32_t bytes = (uint32_t)dtype_size(call->dtype);
    uint64_t choices = interval.greatest - interval.least + 1;
    Argument arguments[] = {[LEADING_ARGUMENTS] = ARGUMENT_OF(bytes),
                            ARGUMENT_OF(interval.least),
                            ARGUMENT_OF(choices)};
    return generate(call, arguments, 1);
}

static Step apply_permutation(OpCall *call)
{
    uint64_t n = op_param(call, "n")->count;
    const Param *count = op_param(call, "count");
    if (n && n - 1 > highest_of(call->dtype))
        return op_fail(call, ERROR_OUT_OF_RANGE, "n is %" PRIu64 ", which is too many for %s", n,
                       dtype_name(call->dtype));
    if (count->count > n)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "count is %" PRIu64 ", but must be at most n, which is %" PRIu64,
                       count->count, n);
    call->result_shape = shape_flat(count->given ? count->count : n);
    return STEP_DONE;
}

static const ShapeRule of_permutation = {"[count], by default [n]", .apply = apply_permutation};

static Step run_permutation(OpCall *call)
{
    uint64_t n = op_param(call, "n")->count;
    uint32_t bytes = (uint32_t)dtype_size(call->dtype);
    uint32_t width = (uint32_t)max_u64(log2_up(n), PERMUTATION_WIDTH_MIN);
    Argument arguments[] = {
        [LEADING_ARGUMENTS] = ARGUMENT_OF(bytes), ARGUMENT_OF(n), ARGUMENT_OF(width)};
    return generate(call, arguments, 1);
}

static const Op ops[] = {
#include "kernels/random.def"
};
OP_FAMILY(random, ops);
