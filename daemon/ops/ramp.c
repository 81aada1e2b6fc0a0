/* arange and linspace */
#include <math.h>
#include <stdio.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/launch.h"
#include "kernels/sources.h"
#include "proto/element.h"

typedef struct {
    uint64_t count;
    char start[DTYPE_SIZE_MAX], second[DTYPE_SIZE_MAX];
} Progression;

static void store_float(double number, Dtype dtype, void *element)
{
    Error unused;
    element_from_value(&(Value){MSGPACK_OBJECT_FLOAT64, {.f64 = number}}, dtype, element, &unused);
}

static Step plan_floats(const OpCall *call, Progression *progression)
{
    double start = op_param(call, "start")->real, stop = op_param(call, "stop")->real;
    double step = op_param(call, "step")->real, count = ceil((stop - start) / step);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "start, stop and step must be finite, not %g, %g and %g", start, stop, step);
    if (count >= 0x1p64)
        return op_fail(call, ERROR_TOO_LARGE, "%g to %g in steps of %g is %g elements", start, stop,
                       step, count);
    /* A quotient that underflows still stands for one element. */
    progression->count = (step > 0 ? start < stop : start > stop) ? (uint64_t)fmax(count, 1) : 0;
    store_float(start, call->dtype, progression->start);
    store_float(start + step, call->dtype, progression->second);
    return STEP_DONE;
}

static Step read_integer(const OpCall *call, const char *name, Integer *integer)
{
    const Value *given = op_param(call, name)->given;
    if (value_get_integer(given, integer))
        return STEP_DONE;
    return op_fail(call, ERROR_TYPE_MISMATCH, "%s is %s, but %s needs an integer", name,
                   value_describe(given).chars, dtype_name(call->dtype));
}

static uint64_t bits_of(Integer integer)
{
    return integer.negative ? 0 - integer.magnitude : integer.magnitude;
}

/* How far `to` is above `from`, or 0. False if that is 2^64 or more. */
static bool measure_rise(Integer from, Integer to, uint64_t *rise)
{
    if (from.negative && !to.negative)
        return checked_add(from.magnitude, to.magnitude, rise);
    bool rises = from.negative == to.negative && bits_of(to) > bits_of(from);
    *rise = rises ? bits_of(to) - bits_of(from) : 0;
    return true;
}

/* How far the dtype reaches from `start`, which it holds, in the direction of `step`. */
static uint64_t measure_room(Dtype dtype, Integer start, Integer step)
{
    bool is_signed = dtype_table[dtype].kind == NUMBER_SIGNED;
    uint64_t highest = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + is_signed);
    return step.negative ? bits_of(start) - (is_signed ? ~highest : 0) : highest - bits_of(start);
}

static Step plan_integers(const OpCall *call, Progression *progression)
{
    Integer start, stop, step;
    TRY(read_integer(call, "start", &start));
    TRY(read_integer(call, "stop", &stop));
    TRY(read_integer(call, "step", &step));
    uint64_t span;
    bool fits = measure_rise(step.negative ? stop : start, step.negative ? start : stop, &span);
    progression->count = span ? (span - 1) / step.magnitude + 1 : 0;
    if (fits && !span)
        return STEP_DONE;
    if (!element_from_value(op_param(call, "start")->given, call->dtype, progression->start,
                            op_error(call)))
        return op_blame(call, "start ");
    if (!fits || progression->count - 1 > measure_room(call->dtype, start, step) / step.magnitude)
        return op_fail(call, ERROR_OUT_OF_RANGE, "stop is %s, which is too far for %s",
                       value_describe(op_param(call, "stop")->given).chars,
                       dtype_name(call->dtype));
    uint64_t second = bits_of(start) + bits_of(step);
    memcpy(progression->second, &second, sizeof second);
    return STEP_DONE;
}

static Step plan(const OpCall *call, Progression *progression)
{
    if (op_param(call, "step")->real == 0)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "step must not be 0");
    return dtypes_have(DTYPES_INTEGER, call->dtype) ? plan_integers(call, progression)
                                                    : plan_floats(call, progression);
}

static Step apply_range(OpCall *call)
{
    Progression progression;
    TRY(plan(call, &progression));
    call->result_shape = shape_flat(progression.count);
    return STEP_DONE;
}

static const ShapeRule of_range = {"[ceil((stop - start) / step)]", .apply = apply_range};

static Step run_arange(OpCall *call)
{
    Progression progression;
    Kernel *kernel;
    TRY(plan(call, &progression));
    TRY(op_kernel(call, ramp_cl, call->dtype, "arange", &kernel));
    size_t size = dtype_size(call->dtype);
    Argument arguments[] = {[GENERATOR_ARGUMENTS] = {ARGUMENT_VALUE, progression.start, size, NULL},
                            {ARGUMENT_VALUE, progression.second, size, NULL}};
    return op_generate(call, kernel, arguments);
}

static Step apply_num(OpCall *call)
{
    call->result_shape = shape_flat(op_param(call, "num")->count);
    return STEP_DONE;
}

static const ShapeRule of_num = {"[num]", .apply = apply_num};

static Step run_linspace(OpCall *call)
{
    Dtype wide = work_device_info(call->work)->fp64 ? DTYPE_F64 : DTYPE_F32;
    char options[32];
    snprintf(options, sizeof options, "-DT=%s -DWIDE=%s", dtype_name(call->dtype),
             dtype_name(wide));
    Kernel *kernel;
    TRY(work_kernel(call->work, ramp_cl, options, "linspace", &kernel));

    double start = op_param(call, "start")->real, stop = op_param(call, "stop")->real;
    uint64_t count = call->out->layout.count;
    uint64_t steps = op_param(call, "endpoint")->flag && count > 1 ? count - 1 : count;
    char numbers[3][sizeof(double)];
    store_float(start, wide, numbers[0]);
    store_float((stop - start) / (double)steps, wide, numbers[1]);
    store_float(stop, wide, numbers[2]);
    size_t size = dtype_size(wide);
    Argument arguments[] = {[GENERATOR_ARGUMENTS] = {ARGUMENT_VALUE, numbers[0], size, NULL},
                            {ARGUMENT_VALUE, numbers[1], size, NULL},
                            {ARGUMENT_VALUE, numbers[2], size, NULL},
                            ARGUMENT_OF(steps)};
    return op_generate(call, kernel, arguments);
}

static const Op ops[] = {
#include "kernels/ramp.def"
};
OP_FAMILY(ramp, ops);
