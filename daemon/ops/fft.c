/* NumPy's Fourier transforms: their parameters and shapes, and the launch of fft_plan.c's steps. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/fft_plan.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* An entry's variant is the FftKind of its last axis, and these. */
enum {
    KIND_BITS = 3,
    INVERSE = 4,
};

/* In the order of the parameter's choices. */
enum {
    NORM_BACKWARD,
    NORM_ORTHO,
    NORM_FORWARD,
};

#define LAUNCH_GROUPS_MAX (UINT64_C(1) << 18)

/* What a call asks for, in the order in which the axes are transformed. */
typedef struct {
    size_t count;
    FftAxis axes[SHAPE_RANK_MAX];
    Shape result;
} Request;

typedef struct {
    size_t count;
    int64_t items[SHAPE_RANK_MAX];
} Integers;

static Dtype complex_of(Dtype dtype)
{
    return dtype_component(dtype) == DTYPE_F64 ? DTYPE_C128 : DTYPE_C64;
}

/* Reads the parameter of one axis or that of several, whichever the operation has. */
static Step read_integers(const OpCall *call, const char *one, const char *several, Integers *list,
                          bool *is_given)
{
    const Param *single = op_param(call, one), *plural = op_param(call, several);
    *list = (Integers){single->given != NULL, {single->integer}};
    *is_given = single->given || plural->given;
    ValueList values = plural->given ? value_as_list(plural->given) : (ValueList){0};
    if (values.count > SHAPE_RANK_MAX)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "%s has %zu items, but may have at most %d",
                       several, (size_t)values.count, SHAPE_RANK_MAX);
    for (size_t i = 0; i < values.count; i++)
        if (!value_to_i64(&values.items[i], &list->items[list->count++], op_error(call)))
            return op_blame(call, "%s[%zu] ", several, i);
    return STEP_DONE;
}

/* Gives every transformed axis its length, in the caller's order. */
static Step read_lengths(const OpCall *call, Integers *axes, Integers *lengths)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    bool has_axes, has_lengths, from_half = (call->op->variant & KIND_BITS) == FFT_FROM_HALF;
    TRY(read_integers(call, "axis", "axes", axes, &has_axes));
    TRY(read_integers(call, "n", "s", lengths, &has_lengths));
    for (size_t count = has_lengths ? lengths->count : shape->rank;
         !has_axes && axes->count < count; axes->count++)
        axes->items[axes->count] = (int64_t)axes->count - (int64_t)count;
    if (has_lengths && lengths->count != axes->count)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "s has %zu items, but axes has %zu",
                       lengths->count, axes->count);
    if (axes->count == 0)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "x has shape %s, and no axis is chosen to transform along",
                       shape_describe(shape).chars);

    for (size_t i = 0; i < axes->count; i++) {
        uint32_t axis;
        TRY(axis_resolve(call, shape, axes->items[i], &axis));
        int64_t extent = (int64_t)shape->extents[axis], *length = &lengths->items[i];
        if (!has_lengths)
            *length = from_half && i + 1 == axes->count ? 2 * (extent - 1) : extent;
        else if (*length == -1 && op_param(call, "s")->given)
            *length = extent;
        if (*length < 1)
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "x has shape %s, but a transform needs at least one point along axis "
                           "%" PRId64 ", not %" PRId64,
                           shape_describe(shape).chars, axes->items[i], *length);
        axes->items[i] = axis;
    }
    return STEP_DONE;
}

static double scale_of(const OpCall *call, uint64_t points)
{
    unsigned norm = op_param(call, "norm")->choice;
    if (norm == NORM_ORTHO)
        return 1 / sqrt((double)points);
    return (norm == NORM_BACKWARD) == !!(call->op->variant & INVERSE) ? 1 / (double)points : 1;
}

/* The last axis is the real one, so it comes first on the way to a spectrum and last from one. */
static Step read_request(const OpCall *call, Request *request)
{
    Integers axes, lengths;
    TRY(read_lengths(call, &axes, &lengths));
    FftKind kind = (FftKind)(call->op->variant & KIND_BITS);
    Layout layout = call->in[0].buffer->layout;
    for (request->count = 0; request->count < axes.count; request->count++) {
        size_t i = kind == FFT_FROM_HALF ? request->count : axes.count - 1 - request->count;
        uint64_t points = (uint64_t)lengths.items[i];
        FftAxis *axis = &request->axes[request->count];
        *axis = (FftAxis){.kind = i + 1 == axes.count ? kind : FFT_COMPLEX,
                          .is_inverse = call->op->variant & INVERSE,
                          .has_real_input = request->count == 0 && !dtype_is_complex(call->dtype),
                          .input = lines_of(&layout, (uint32_t)axes.items[i]),
                          .points = points,
                          .scale = scale_of(call, points)};
        layout.shape.extents[axes.items[i]] = axis->kind == FFT_TO_HALF ? points / 2 + 1 : points;
        if (!shape_count(&layout.shape, &layout.count) || layout.count > UINT64_MAX / 8)
            return op_fail(call, ERROR_TOO_LARGE, "the shape %s has too many elements",
                           shape_describe(&layout.shape).chars);
    }
    request->result = layout.shape;
    return STEP_DONE;
}

static Step apply_transformed(OpCall *call)
{
    Request request;
    TRY(read_request(call, &request));
    call->result_shape = request.result;
    return STEP_DONE;
}

static const ShapeRule same_points = {"that of x, with n or s along the transformed axes",
                                      .apply = apply_transformed, .works_in_place = true};
static const ShapeRule half_points = {"as for fft, but with n / 2 + 1 along the last of those axes",
                                      .apply = apply_transformed};
static const ShapeRule twice_points = {
    "as for fft, where the last length is 2 * (extent - 1) unless it is given",
    .apply = apply_transformed};

static Step make_plan(const OpCall *call, FftPlan *plan)
{
    Request request;
    TRY(read_request(call, &request));
    fft_plan_init(plan, share_group_size(call), work_device_info(call->work)->local_memory_bytes,
                  complex_of(call->dtype));
    for (FftAxis *axis = request.axes; axis < request.axes + request.count; axis++) {
        /* The input is empty along an axis that is padded later. That one then reads nothing. */
        if (axis->input.outer == 0 || axis->input.inner == 0)
            continue;
        if (!fft_plan_add(plan, axis))
            return op_fail(call, ERROR_TOO_LARGE,
                           "a transform of %" PRIu64 " points is too long; the most is 2^31, or "
                           "2^30 with a prime factor above 13",
                           axis->points);
    }
    fft_plan_finish(plan, buffers_overlap(call->in[0].buffer, call->out));
    return STEP_DONE;
}

static Step find_kernel(const OpCall *call, const FftStep *step, Kernel **kernel)
{
    char options[128];
    int length = snprintf(options, sizeof options, "-DT=%s -DGROUP=%u",
                          dtype_name(complex_of(call->dtype)), step->group);
    if (step->group > 1)
        snprintf(options + length, sizeof options - (size_t)length,
                 " -DITEMS=%u -DMODE=%" PRIu64 " -DLENGTH=%" PRIu64 " -DRADICES=0x%" PRIx64,
                 step->items, step->pass.mode, step->pass.length, step->pass.radices);
    return work_kernel(call->work, fft_cl, options, "fft", kernel);
}

static Step launch_step(Command *command, Kernel *kernel, const FftStep *step, bool is_double,
                        const Binding *const *arrays)
{
    const FftPass *pass = &step->pass;
    float singles[] = {(float)step->factors[0], (float)step->factors[1], (float)step->factors[2],
                       0};
    uint64_t first;
    Argument arguments[] = {ARGUMENT_BOUND(arrays[step->to]),
                            ARGUMENT_BOUND(arrays[step->from]),
                            ARGUMENT_BOUND(arrays[FFT_FILTER_A]),
                            ARGUMENT_OF(*pass),
                            is_double ? ARGUMENT_OF(step->factors) : ARGUMENT_OF(singles),
                            ARGUMENT_OF(first)};
    if (step->group == 1)
        return share_launch_tasks(command, kernel, arguments,
                                  divide_up(pass->lines, FFT_SERIAL_LINES),
                                  pass->lines * pass->length * (log2_up(pass->length) + 1));

    /* A group takes one set of lines. In a loop, the compiler would hoard twiddle factors. */
    uint64_t groups = divide_up(pass->lines, step->group / step->items);
    uint64_t chunk = min_u64(divide_up(groups, command->slice_count), LAUNCH_GROUPS_MAX);
    for (first = 0; first < groups; first += chunk) {
        Grid grid = {.dimensions = 1,
                     .global = {min_u64(groups - first, chunk) * step->group},
                     .local = {step->group}};
        TRY(command_launch(command, kernel, arguments, &grid));
    }
    return STEP_DONE;
}

typedef struct {
    Buffer *temporaries[FFT_ARRAY_COUNT];
} FftProgress;

static Step run_transform(OpCall *call)
{
    FftPlan plan;
    TRY(make_plan(call, &plan));
    Dtype dtype = complex_of(call->dtype);
    Command command;
    command_init(&command, call->work);
    const Binding *arrays[FFT_ARRAY_COUNT] = {
        [FFT_IN] = command_use(&command, call->in[0].buffer, ACCESS_READ)};
    arrays[FFT_OUT] = command_use(&command, call->out, ACCESS_REPLACE);
    for (FftArray array = FFT_TEMPORARY_A; array < FFT_ARRAY_COUNT; array++) {
        Buffer **buffer = &OP_PROGRESS(call, FftProgress)->temporaries[array];
        Shape shape = shape_flat(plan.counts[array]);
        if (plan.counts[array]) {
            TRY(work_make_buffer(call->work, dtype, &shape, buffer));
            arrays[array] = command_use(&command, *buffer, ACCESS_REPLACE);
        }
    }
    Kernel *kernels[FFT_STEPS_MAX];
    for (size_t i = 0; i < plan.step_count; i++)
        TRY(find_kernel(call, &plan.steps[i], &kernels[i]));

    TRY(command_begin(&command));
    for (size_t i = 0; i < plan.step_count; i++)
        TRY(launch_step(&command, kernels[i], &plan.steps[i], dtype == DTYPE_C128, arrays));
    return command_end(&command);
}

static const Op ops[] = {
#include "kernels/fft.def"
};
OP_FAMILY(fft, ops);
