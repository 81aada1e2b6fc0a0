/* conv2d and gaussian_blur */
#include <inttypes.h>
#include <math.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* The weights are computed on the worker's loop. */
#define RADIUS_MAX 65536
/* In multiply-adds. Each launch has the kernel time-out to itself. */
#define LAUNCH_WORK (UINT64_C(1) << 35)
#define CPU_LAUNCH_WORK (UINT64_C(1) << 30)
#define WORK_MAX (UINT64_C(1) << 43)
/* One work-item adds all the products of a pixel, so more launches would not shorten that. */
#define TAPS_MAX (UINT64_C(1) << 24)

/* A long2 for the kernel. */
typedef struct {
    uint64_t width, height;
} Plane;

typedef struct {
    Kernel *kernel;
    Plane taps;
    uint64_t first_weight;
    const Binding *out, *images, *weights;
} Pass;

static Plane plane_of(const Shape *shape)
{
    return (Plane){shape->extents[shape->rank - 1], shape->extents[shape->rank - 2]};
}

static Step check_image(OpCall *call, uint64_t taps)
{
    const Layout *image = &call->in[0].buffer->layout;
    if (image->shape.rank < 2)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "image has the shape %s, but must end in [height, width]",
                       shape_describe(&image->shape).chars);
    if (image->count > WORK_MAX / taps)
        return op_fail(call, ERROR_TOO_LARGE,
                       "%" PRIu64 " pixels with %" PRIu64 " weights each are past the limit of "
                       "2^43 products; convolve by fft, or fewer images at a time",
                       image->count, taps);
    call->result_shape = image->shape;
    return STEP_DONE;
}

static Step find_kernel(const OpCall *call, Dtype images, Dtype weights, Dtype result, Pass *pass)
{
    return share_kernel(call, convolve_cl, "convolve", &pass->kernel, "-DT=%s -DW=%s -DR=%s",
                        dtype_name(images), dtype_name(weights), dtype_name(result));
}

static Step launch(const OpCall *call, Command *command, const Pass *pass)
{
    Plane size = plane_of(&call->result_shape);
    uint32_t address = op_param(call, "address")->choice;
    uint64_t first, count, total = call->out->layout.count;
    uint64_t taps = pass->taps.width * pass->taps.height;
    uint64_t work =
        work_device_info(call->work)->type == DEVICE_CPU ? CPU_LAUNCH_WORK : LAUNCH_WORK;
    Argument arguments[] = {ARGUMENT_BOUND(pass->out),
                            ARGUMENT_BOUND(pass->images),
                            ARGUMENT_BOUND(pass->weights),
                            ARGUMENT_OF(pass->first_weight),
                            ARGUMENT_OF(first),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(size),
                            ARGUMENT_OF(pass->taps),
                            ARGUMENT_OF(address)};
    uint64_t most = divide_up(work, taps), parts = divide_up(total, most);
    for (first = 0; first < total; first += count) {
        count = min_u64(total - first, most);
        TRY(share_launch_part(command, pass->kernel, arguments, count, count * taps, parts));
    }
    return STEP_DONE;
}

static Step apply_convolved(OpCall *call)
{
    const Layout *weights = &call->in[1].buffer->layout;
    if (weights->shape.rank != 2 || weights->count == 0)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "kernel has the shape %s, but must have two axes that are not empty",
                       shape_describe(&weights->shape).chars);
    if (weights->count > TAPS_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "kernel has the shape %s, past the limit of 2^24 weights; convolve by fft",
                       shape_describe(&weights->shape).chars);
    return check_image(call, weights->count);
}

static Step run_conv2d(OpCall *call)
{
    Pass pass = {.taps = plane_of(&call->in[1].buffer->layout.shape)};
    TRY(find_kernel(call, call->dtype, call->dtype, call->dtype, &pass));
    Command command;
    command_init(&command, call->work);
    pass.out = command_use(&command, call->out, ACCESS_REPLACE);
    pass.images = command_use(&command, call->in[0].buffer, ACCESS_READ);
    pass.weights = command_use(&command, call->in[1].buffer, ACCESS_READ);
    command.access.products = call->out->layout.count * pass.taps.width * pass.taps.height;
    TRY(command_begin(&command));
    TRY(launch(call, &command, &pass));
    return command_end(&command);
}

typedef struct {
    double sigma;
    uint64_t radius, taps;
} Bell;

/* Down the columns, then along the rows. */
static Step parse_bells(const OpCall *call, Bell bells[2])
{
    const Value *given = op_param(call, "sigma")->given;
    ValueList sigmas = value_as_list(given);
    double truncate = op_param(call, "truncate")->real;
    if (!(truncate >= 0) || isinf(truncate))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "truncate must be finite and at least 0, not %g", truncate);
    if (value_is_array(given) && sigmas.count != 2)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "sigma has %zu items, but must be one number or [vertical, horizontal]",
                       sigmas.count);
    for (size_t i = 0; i < 2; i++) {
        const Value *item = &sigmas.items[i % sigmas.count];
        double sigma;
        if (!value_get_double(item, &sigma) || !(sigma >= 0) || isinf(sigma))
            return op_fail(call, ERROR_INVALID_ARGUMENT,
                           "sigma must be finite and at least 0, not %s",
                           value_describe(item).chars);
        double radius = floor(truncate * sigma + 0.5);
        if (radius > RADIUS_MAX)
            return op_fail(call, ERROR_TOO_LARGE,
                           "sigma times truncate is a radius of %g, past the limit of %d", radius,
                           RADIUS_MAX);
        bells[i] = (Bell){sigma, (uint64_t)radius, 2 * (uint64_t)radius + 1};
    }
    return STEP_DONE;
}

static double bell_at(Bell bell, uint64_t tap)
{
    double deviations = tap == bell.radius ? 0 : ((double)tap - (double)bell.radius) / bell.sigma;
    return exp(-deviations * deviations / 2);
}

static void write_bell(Bell bell, Dtype dtype, void *weights)
{
    double sum = 0;
    for (uint64_t i = 0; i < bell.taps; i++)
        sum += bell_at(bell, i);
    for (uint64_t i = 0; i < bell.taps; i++) {
        if (dtype == DTYPE_F64)
            ((double *)weights)[i] = bell_at(bell, i) / sum;
        else
            ((float *)weights)[i] = (float)(bell_at(bell, i) / sum);
    }
}

static Step apply_blurred(OpCall *call)
{
    Bell bells[2];
    TRY(parse_bells(call, bells));
    return check_image(call, bells[0].taps + bells[1].taps);
}

typedef struct {
    Buffer *halfway; /* the images after the first pass */
    Lookup weights;
} BlurProgress;

static Step run_blur(OpCall *call)
{
    Bell bells[2];
    TRY(parse_bells(call, bells));
    Dtype between = call->dtype == DTYPE_F16 ? DTYPE_F32 : call->dtype;
    Dtype real = dtype_component(between);
    Pass passes[2] = {{.taps = {1, bells[0].taps}}, {.taps = {bells[1].taps, 1}}};
    BlurProgress *progress = OP_PROGRESS(call, BlurProgress);
    TRY(find_kernel(call, call->dtype, real, between, &passes[0]));
    TRY(find_kernel(call, between, real, call->dtype, &passes[1]));
    TRY(work_make_buffer(call->work, between, &call->result_shape, &progress->halfway));

    Command command;
    Lookup *lookup = &progress->weights;
    command_init(&command, call->work);
    passes[0].images = command_use(&command, call->in[0].buffer, ACCESS_READ);
    passes[0].out = passes[1].images = command_use(&command, progress->halfway, ACCESS_REPLACE);
    passes[1].out = command_use(&command, call->out, ACCESS_REPLACE);
    TRY(lookup_prepare(lookup, &command, real, bells[0].taps + bells[1].taps));
    command.access.products = call->out->layout.count * max_u64(bells[0].taps, bells[1].taps);
    TRY(command_begin(&command));

    passes[0].weights = passes[1].weights = lookup->binding;
    passes[1].first_weight = bells[0].taps;
    for (size_t i = 0; i < 2; i++)
        write_bell(bells[i], real,
                   lookup->staged.bytes + passes[i].first_weight * dtype_size(real));
    TRY(lookup_send(lookup, call->work));
    TRY(launch(call, &command, &passes[0]));
    TRY(launch(call, &command, &passes[1]));
    return command_end(&command);
}

static const ShapeRule convolved = {"that of image, [..., height, width]; kernel has two axes",
                                    .apply = apply_convolved};
static const ShapeRule blurred = {"that of image, [..., height, width]", .apply = apply_blurred};

static const Op ops[] = {
#include "kernels/convolve.def"
};
OP_FAMILY(convolve, ops);
