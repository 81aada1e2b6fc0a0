/* Creating textures, and moving their contents. */
#include <inttypes.h>

#include "daemon/methods/buffer_support.h"
#include "daemon/methods/image_support.h"
#include "daemon/methods/table.h"
#include "daemon/methods/texture_support.h"
#include "proto/element.h"

/* A checked region, and its texels as an array. */
typedef struct {
    ImageRegion region;
    Dtype dtype;
    Shape shape; /* ends with the channels, if there are several */
    uint64_t count, bytes;
} Patch;

static Patch patch_of(const ImageFormat *format, ImageRegion region)
{
    uint32_t axes = image_type_axes(format->type), channels = texture_channels(format);
    Patch patch = {.region = region, .dtype = texture_dtype(format), .shape.rank = axes};
    for (uint32_t axis = 0; axis < axes; axis++)
        patch.shape.extents[axes - 1 - axis] = region.extents[axis];
    if (channels > 1)
        patch.shape.extents[patch.shape.rank++] = channels;
    patch.count = region_texels(&region) * channels;
    patch.bytes = patch.count * dtype_size(patch.dtype);
    return patch;
}

static Shape shape_without_channels(const ImageFormat *format)
{
    Shape shape = patch_of(format, image_whole(format)).shape;
    shape.rank = image_type_axes(format->type);
    return shape;
}

static Step parse_axes(Call *call, const char *name, const Arg *arg, uint32_t rank, Shape *axes)
{
    *axes = (Shape){.rank = rank};
    if (arg->given && !shape_from_value(arg->given, axes, call->error))
        return call_blame(call, "%s ", name);
    if (axes->rank == rank)
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT,
                     "%s is %s, but needs one number for each of the texture's %" PRIu32 " axes",
                     name, shape_describe(axes).chars, rank);
}

static Step patch_resolve(Call *call, const Image *texture, const Arg *offset_arg,
                          const Arg *shape_arg, Patch *patch)
{
    const ImageFormat *format = &texture->format;
    Shape whole = shape_without_channels(format), offset, shape;
    TRY(parse_axes(call, "offset", offset_arg, whole.rank, &offset));
    TRY(parse_axes(call, "shape", shape_arg, whole.rank, &shape));
    ImageRegion region = {.extents = {1, 1, 1}};
    bool fits = true;
    for (uint32_t i = 0; i < whole.rank; i++) {
        if (!shape_arg->given)
            shape.extents[i] = whole.extents[i] - min_u64(offset.extents[i], whole.extents[i]);
        fits &= range_fits(offset.extents[i], shape.extents[i], whole.extents[i]);
        region.origin[whole.rank - 1 - i] = offset.extents[i];
        region.extents[whole.rank - 1 - i] = shape.extents[i];
    }
    if (!fits)
        return call_fail(call, ERROR_OUT_OF_RANGE,
                         "offset %s and shape %s pass the edge of the texture, whose shape is %s",
                         shape_describe(&offset).chars, shape_describe(&shape).chars,
                         shape_describe(&whole).chars);
    *patch = patch_of(format, region);
    return STEP_DONE;
}

static Step check_count(Call *call, const char *name, uint64_t count, const Patch *patch)
{
    if (count == patch->count)
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT,
                     "%s has %" PRIu64 " elements, but the texels are %s of %s, which is %" PRIu64,
                     name, count, shape_describe(&patch->shape).chars, dtype_name(patch->dtype),
                     patch->count);
}

static Step place_in_buffer(Call *call, Buffer *buffer, const Patch *patch, TexelPlace *place)
{
    *place = (TexelPlace){.buffer = buffer};
    if (buffer->layout.dtype != patch->dtype)
        return call_fail(call, ERROR_TYPE_MISMATCH,
                         "buffer holds %s, but the texture holds %s; a copy does not convert",
                         dtype_name(buffer->layout.dtype), dtype_name(patch->dtype));
    return check_count(call, "buffer", buffer->layout.count, patch);
}

static Step place_data(Call *call, const Value *data, const Patch *patch, TexelPlace *place)
{
    uint64_t count;
    TRY(data_count(call, data, patch->dtype, &count));
    TRY(check_count(call, "data", count, patch));
    HostAddress *staged = &CALL_PROGRESS(call, ImageProgress)->staged;
    TRY(data_stage(call, data, patch->dtype, patch->bytes, staged));
    place->host = *staged;
    return STEP_DONE;
}

#define CREATE_ARGUMENTS(X)                                                                        \
    X(id, NEW_TEXTURE, OPTIONAL)                                                                   \
    X(dtype, DTYPE, OPTIONAL)                                                                      \
    X(shape, ANY, OPTIONAL)                                                                        \
    X(channels, COUNT, OPTIONAL)                                                                   \
    X(data, ANY, OPTIONAL) X(buffer, BUFFER, OPTIONAL) SAMPLING_ARGUMENTS(X)

static Step shape_of_buffer(Call *call, const Buffer *buffer, uint64_t channels, Shape *shape)
{
    *shape = buffer->layout.shape;
    if (channels == 1)
        return STEP_DONE;
    if (shape->rank < 2 || shape->extents[shape->rank - 1] != channels)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "the buffer's shape %s does not end with the %" PRIu64
                         " channels; give the texture's shape",
                         shape_describe(shape).chars, channels);
    shape->rank--;
    return STEP_DONE;
}

static void describe(Call *call, uint32_t id, const Image *texture)
{
    const ImageFormat *format = &texture->format;
    Shape shape = shape_without_channels(format);
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), id);
    writer_string(map_key(&map, "dtype"), dtype_name(texture_dtype(format)));
    shape_write(&shape, map_key(&map, "shape"));
    writer_u64(map_key(&map, "channels"), texture_channels(format));
    writer_u64(map_key(&map, "bytes"), texture->memory->layout.bytes);
    sampling_write(texture->sampling, &map);
}

METHOD(texture_create, "texture.create", CREATE_ARGUMENTS, 0)
{
    Work *work = call->work;
    Buffer *buffer = args->buffer.object;
    if (buffer && args->data.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give data or buffer, not both");
    if (!buffer && !(args->dtype.given && args->shape.given))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "texture.create needs dtype and shape, or a buffer to take them from");
    Dtype dtype = buffer && !args->dtype.given ? buffer->layout.dtype : args->dtype.dtype;
    uint64_t channels = args->channels.given ? args->channels.number : 1;
    Shape shape;
    Sampling sampling = {0};
    ImageFormat format;
    TRY(buffer && !args->shape.given ? shape_of_buffer(call, buffer, channels, &shape)
                                     : arg_shape(call, &args->shape, &shape));
    TRY(sampling_override(call, &args->address, &args->filter, &args->normalized, &sampling));
    REQUIRE(texture_format_init(&format, call->runtime, dtype, &shape, channels, call->error));

    ImageProgress *progress = CALL_PROGRESS(call, ImageProgress);
    Patch patch = patch_of(&format, image_whole(&format));
    TexelPlace from = {0};
    TRY(image_make(work, &texture_type, &format, &progress->created));
    Image *texture = progress->created;
    if (buffer || args->data.given) {
        TRY(buffer ? place_in_buffer(call, buffer, &patch, &from)
                   : place_data(call, args->data.given, &patch, &from));
        TRY(image_write(work, texture, &patch.region, from, &progress->texels));
    } else {
        TRY(transfer_to_device(work, texture->memory, false));
    }
    texture->sampling = sampling;
    describe(call, call_add(call, args->id.number, texture)->id, texture);
    return STEP_DONE;
}

#define TRANSFER_ARGUMENTS(X, TEXTURE_KIND, BUFFER_KIND)                                           \
    X(id, TEXTURE_KIND, REQUIRED)                                                                  \
    X(offset, ANY, OPTIONAL)                                                                       \
    X(shape, ANY, OPTIONAL)                                                                        \
    X(buffer, BUFFER_KIND, OPTIONAL) X(shm, SHM, OPTIONAL) X(shm_offset, COUNT, OPTIONAL)

/* Leaves the place empty if neither a buffer nor shared memory is given. */
static Step place_resolve(Call *call, const Arg *buffer, const Arg *shm, const Arg *shm_offset,
                          const Patch *patch, TexelPlace *place)
{
    *place = (TexelPlace){0};
    if (shm->given)
        return shm_resolve(call, shm, shm_offset, patch->bytes, &place->host);
    if (shm_offset->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "shm_offset needs shm");
    return buffer->given ? place_in_buffer(call, buffer->object, patch, place) : STEP_DONE;
}

#define WRITE_ARGUMENTS(X) TRANSFER_ARGUMENTS(X, WRITTEN_TEXTURE, BUFFER) X(data, ANY, OPTIONAL)

METHOD(texture_write, "texture.write", WRITE_ARGUMENTS, 0)
{
    if (!!args->data.given + !!args->buffer.given + !!args->shm.given != 1)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give one of data, buffer and shm");
    Patch patch;
    TexelPlace from;
    TRY(patch_resolve(call, args->id.object, &args->offset, &args->shape, &patch));
    TRY(place_resolve(call, &args->buffer, &args->shm, &args->shm_offset, &patch, &from));
    if (args->data.given)
        TRY(place_data(call, args->data.given, &patch, &from));
    return image_write(call->work, args->id.object, &patch.region, from,
                       &CALL_PROGRESS(call, ImageProgress)->texels);
}

static Step read_as_list(Call *call, Image *texture, const Patch *patch)
{
    Work *work = call->work;
    TRY(texels_check_answer(call, patch->count, settings_message_values(&call->runtime->settings),
                            "numbers"));
    ImageProgress *progress = CALL_PROGRESS(call, ImageProgress);
    if (!progress->is_enqueued) {
        TRY(work_make_staging(work, patch->bytes, &progress->staged));
        TRY(image_read(work, texture, &patch->region, (TexelPlace){.host = progress->staged},
                       &progress->texels));
        progress->is_enqueued = true;
    }
    TRY(queue_drain(work->queue, call->task));
    elements_write_list(progress->staged.bytes, patch->count, patch->dtype, call->result);
    return STEP_DONE;
}

#define READ_ARGUMENTS(X) TRANSFER_ARGUMENTS(X, TEXTURE, WRITTEN_BUFFER) X(as, TEXT, OPTIONAL)

METHOD(texture_read, "texture.read", READ_ARGUMENTS, 0)
{
    static const char *const forms[] = {"bin", "list", NULL};
    Image *texture = args->id.object;
    unsigned as_list;
    TRY(arg_choice(call, "as", &args->as, forms, &as_list));
    if (as_list + !!args->buffer.given + !!args->shm.given > 1)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "give at most one of as \"list\", buffer and shm");
    Patch patch;
    TexelPlace to;
    TRY(patch_resolve(call, texture, &args->offset, &args->shape, &patch));
    TRY(place_resolve(call, &args->buffer, &args->shm, &args->shm_offset, &patch, &to));

    MapWriter map = map_begin(call->result);
    writer_string(map_key(&map, "dtype"), dtype_name(patch.dtype));
    shape_write(&patch.shape, map_key(&map, "shape"));
    if (args->buffer.given || args->shm.given)
        return image_read(call->work, texture, &patch.region, to,
                          &CALL_PROGRESS(call, ImageProgress)->texels);
    map_key(&map, "data");
    return as_list ? read_as_list(call, texture, &patch)
                   : texels_answer(call, texture, &patch.region);
}
