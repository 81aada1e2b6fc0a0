/* texture.sample */
#include <inttypes.h>

#include "daemon/core/commands/command.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"
#include "daemon/methods/texture_support.h"
#include "kernels/sources.h"

/* Always the same, since some drivers compile a kernel again for each size. */
#define GROUP_SIZE 128

static Step shape_output(Call *call, const ImageFormat *format, const Layout *coordinates,
                         Shape *shape)
{
    uint32_t axes = image_type_axes(format->type), channels = texture_channels(format);
    *shape = coordinates->shape;
    if (coordinates->dtype != DTYPE_F32)
        return call_fail(call, ERROR_TYPE_MISMATCH, "coordinates must hold f32, not %s",
                         dtype_name(coordinates->dtype));
    if (axes > 1) {
        if (shape->rank == 0 || shape->extents[shape->rank - 1] != axes)
            return call_fail(call, ERROR_INVALID_ARGUMENT,
                             "coordinates has the shape %s, but for a %" PRIu32
                             "-D texture its last extent must be %" PRIu32,
                             shape_describe(shape).chars, axes, axes);
        shape->rank--;
    }
    if (channels == 1)
        return STEP_DONE;
    if (shape->rank == SHAPE_RANK_MAX)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "coordinates has %d extents, which leaves none for the channels",
                         SHAPE_RANK_MAX);
    shape->extents[shape->rank++] = channels;
    return STEP_DONE;
}

static Step check_output(Call *call, const Layout *out, const Shape *shape)
{
    if (out->dtype != DTYPE_F32)
        return call_fail(call, ERROR_TYPE_MISMATCH, "out must hold f32, not %s",
                         dtype_name(out->dtype));
    if (!shape_equal(&out->shape, shape))
        return call_fail(call, ERROR_INVALID_ARGUMENT, "out has the shape %s, but the output is %s",
                         shape_describe(&out->shape).chars, shape_describe(shape).chars);
    return STEP_DONE;
}

/* Writing in place is harmless, since each work-item reads its own point first. */
static bool would_clobber(const Buffer *out, const Buffer *coordinates)
{
    return buffers_overlap(out, coordinates) && (out->layout.offset != coordinates->layout.offset ||
                                                 out->layout.bytes != coordinates->layout.bytes);
}

static Step launch(Call *call, const Image *texture, Sampling sampling, Buffer *coordinates,
                   Buffer *out)
{
    static const char *const names[] = {"sample_1d", "sample_2d", "sample_3d"};
    const ImageFormat *format = &texture->format;
    Kernel *kernel;
    TRY(work_kernel(call->work, texture_cl, "", names[image_type_axes(format->type) - 1], &kernel));

    uint64_t count = coordinates->layout.count / image_type_axes(format->type);
    _Alignas(16) uint32_t size[4] = {format->extents[0], format->extents[1], format->extents[2]};
    int32_t channels = (int32_t)texture_channels(format), address = (int32_t)sampling.address,
            linear = sampling.is_linear, normalized = sampling.is_normalized;
    Command command;
    command_init(&command, call->work);
    Argument arguments[] = {
        ARGUMENT_BOUND(command_use_image(&command, texture, ACCESS_READ)),
        ARGUMENT_BOUND(command_use(&command, coordinates, ACCESS_READ)),
        ARGUMENT_BOUND(command_use(&command, out, ACCESS_REPLACE)),
        ARGUMENT_OF(count),
        ARGUMENT_OF(size),
        ARGUMENT_OF(channels),
        ARGUMENT_OF(address),
        ARGUMENT_OF(linear),
        ARGUMENT_OF(normalized),
    };
    uint64_t group = min_u64(GROUP_SIZE, kernel->limits.max_group_size);
    Grid grid = {.dimensions = 1, .global = {round_up(count, group)}, .local = {group}};
    TRY(command_begin(&command));
    TRY(command_launch(&command, kernel, arguments, &grid));
    return command_end(&command);
}

#define SAMPLE_ARGUMENTS(X)                                                                        \
    X(texture, TEXTURE, REQUIRED)                                                                  \
    X(coordinates, BUFFER, REQUIRED) X(out, OUT, OPTIONAL) SAMPLING_ARGUMENTS(X)

METHOD(texture_sample, "texture.sample", SAMPLE_ARGUMENTS, 0)
{
    const Image *texture = args->texture.object;
    Buffer *coordinates = args->coordinates.object;
    Output *output = CALL_PROGRESS(call, Output);
    Sampling sampling = texture->sampling;
    Shape shape;
    TRY(sampling_override(call, &args->address, &args->filter, &args->normalized, &sampling));
    TRY(shape_output(call, &texture->format, &coordinates->layout, &shape));
    TRY(output_resolve(call, &args->out, output));
    const Buffer *existing = output->existing;
    if (existing)
        TRY(check_output(call, &existing->layout, &shape));

    Buffer *out;
    TRY(output_prepare(call, output, existing && would_clobber(existing, coordinates), DTYPE_F32,
                       &shape, &out));
    if (out->layout.count)
        TRY(launch(call, texture, sampling, coordinates, out));
    output_describe(call, &args->out, output);
    return STEP_DONE;
}
