/* Images in OpenCL's own terms: axes in the order x, y, z, and texels as bytes. */
#include <inttypes.h>

#include "daemon/methods/buffer_support.h"
#include "daemon/methods/image_support.h"
#include "daemon/methods/table.h"
#include "proto/element.h"

#define COLOR_COMPONENTS 4

/* Takes a word's name or its number. */
static Step parse_word(Call *call, const char *name, const Arg *arg, const ImageWord *list,
                       uint32_t *number)
{
    Text text;
    Integer integer;
    bool is_text = value_get_text(arg->given, &text);
    bool is_number = value_get_integer(arg->given, &integer) && !integer.negative;
    for (const ImageWord *word = list; word->name; word++) {
        *number = word->number;
        if (is_text ? text_is_ignoring_case(text, word->name)
                    : is_number && integer.magnitude == word->number)
            return STEP_DONE;
    }
    Error *error = call->error;
    error_format(error, ERROR_INVALID_ARGUMENT, "%s cannot be %s; choose from", name,
                 value_describe(arg->given).chars);
    for (const ImageWord *word = list; word->name; word++)
        text_append(error->message, sizeof error->message, "%s %s", word == list ? "" : ",",
                    word->name);
    return STEP_FAILED;
}

/* Sets the numbers that are given, and leaves those of the other axes alone. */
static Step parse_axes(Call *call, const char *name, const Arg *arg, uint64_t *axes)
{
    Shape given = {0};
    if (arg->given && !shape_from_value(arg->given, &given, call->error))
        return call_blame(call, "%s ", name);
    if (given.rank > IMAGE_AXES_MAX)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "%s is %s, but there are only x, y and z",
                         name, shape_describe(&given).chars);
    memcpy(axes, given.extents, given.rank * sizeof *axes);
    return STEP_DONE;
}

static Shape shape_of(const uint64_t *axes, uint32_t count)
{
    Shape shape = {.rank = count};
    memcpy(shape.extents, axes, count * sizeof *axes);
    return shape;
}

static Phrase describe_axes(const uint64_t *axes)
{
    Shape shape = shape_of(axes, IMAGE_AXES_MAX);
    return shape_describe(&shape);
}

static Step check_region(Call *call, const char *origin_name, const Image *image,
                         const ImageRegion *region)
{
    ImageRegion whole = image_whole(&image->format);
    for (uint32_t axis = 0; axis < IMAGE_AXES_MAX; axis++)
        if (!range_fits(region->origin[axis], region->extents[axis], whole.extents[axis]))
            return call_fail(call, ERROR_OUT_OF_RANGE,
                             "%s %s and region %s pass the edge of the image, whose size is %s",
                             origin_name, describe_axes(region->origin).chars,
                             describe_axes(region->extents).chars,
                             describe_axes(whole.extents).chars);
    return STEP_DONE;
}

static Step resolve_region(Call *call, const Image *image, const char *origin_name,
                           const Arg *origin, const Arg *extents, ImageRegion *region)
{
    *region = image_whole(&image->format);
    TRY(parse_axes(call, origin_name, origin, region->origin));
    for (uint32_t axis = 0; axis < IMAGE_AXES_MAX; axis++) {
        uint64_t *extent = &region->extents[axis];
        *extent = extents->given ? 1 : *extent - min_u64(region->origin[axis], *extent);
    }
    TRY(parse_axes(call, "region", extents, region->extents));
    return check_region(call, origin_name, image, region);
}

static Step parse_size(Call *call, const Arg *arg, ImageFormat *format)
{
    uint64_t size[IMAGE_AXES_MAX] = {1, 1, 1}, largest[IMAGE_AXES_MAX] = {1, 1, 1};
    const char *type = image_word(image_types, format->type)->name;
    uint32_t axes = image_type_axes(format->type);
    TRY(parse_axes(call, "size", arg, size));
    bool fits = true;
    for (uint32_t axis = 0; axis < IMAGE_AXES_MAX; axis++) {
        if (size[axis] == 0 || (axis >= axes && size[axis] != 1))
            return call_fail(call, ERROR_INVALID_ARGUMENT,
                             "size is %s, but a %s image has %" PRIu32
                             " of those extents, each at least 1",
                             describe_axes(size).chars, type, axes);
        if (axis < axes)
            largest[axis] = device_image_limit(call->runtime->device, format->type, axis);
        fits &= size[axis] <= largest[axis];
        format->extents[axis] = (uint32_t)size[axis];
    }
    if (fits)
        return STEP_DONE;
    return call_fail(call, ERROR_TOO_LARGE, "size %s is past the device's largest %s image, %s",
                     describe_axes(size).chars, type, describe_axes(largest).chars);
}

static Step check_buffer_range(Call *call, const Buffer *buffer, uint64_t offset, uint64_t bytes)
{
    if (range_fits(offset, bytes, buffer->layout.bytes))
        return STEP_DONE;
    return call_fail(call, ERROR_OUT_OF_RANGE,
                     "%" PRIu64 " bytes of texels from byte %" PRIu64
                     " on pass the end of the buffer, which has %" PRIu64 " bytes",
                     bytes, offset, buffer->layout.bytes);
}

static Step check_shared_buffer(Call *call, const Buffer *buffer, const ImageFormat *format)
{
    size_t texel = texel_bytes(format->texel);
    if (buffer->layout.offset % texel)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "buffer is a view that starts at byte %" PRIu64
                         ", but these texels need a multiple of %zu",
                         buffer->layout.offset, texel);
    return check_buffer_range(call, buffer, 0, format->extents[0] * texel);
}

#define CREATE_ARGUMENTS(X)                                                                        \
    X(id, NEW_IMAGE, OPTIONAL)                                                                     \
    X(type, ANY, REQUIRED)                                                                         \
    X(channel_order, ANY, REQUIRED)                                                                \
    X(channel_type, ANY, REQUIRED) X(size, ANY, REQUIRED) X(buffer, VIEWED_BUFFER, OPTIONAL)

METHOD(image_create, "image.create", CREATE_ARGUMENTS, 0)
{
    uint32_t type, order, channel_type;
    TRY(parse_word(call, "type", &args->type, image_types, &type));
    TRY(parse_word(call, "channel_order", &args->channel_order, channel_orders, &order));
    TRY(parse_word(call, "channel_type", &args->channel_type, channel_types, &channel_type));
    TexelFormat texel = {order, channel_type};
    ImageFormat format = {type, .texel = texel, .packed = texel};
    const Buffer *buffer = args->buffer.object;
    if (!buffer != (type != IMAGE_1D_BUFFER))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "an image of the type 1d_buffer needs a buffer, and no other takes one");
    if (!device_find_image_offer(call->runtime->device, type, texel))
        return call_fail(call, ERROR_UNSUPPORTED, "%s has no %s; device.query lists those it has",
                         call->runtime->info->name, image_describe(&format).chars);
    TRY(parse_size(call, &args->size, &format));

    Image **image = &CALL_PROGRESS(call, ImageProgress)->created;
    Slot *source = buffer ? call_find_slot(call, args->buffer.number) : NULL;
    if (buffer) {
        TRY(check_shared_buffer(call, buffer, &format));
        TRY(image_make_over(call->work, &format, buffer, image));
        if (!slot_family(source))
            return task_out_of_memory(call->task);
    } else {
        TRY(image_make(call->work, &image_object_type, &format, image));
        TRY(transfer_to_device(call->work, (*image)->memory, false));
    }
    Slot *slot = call_add(call, args->id.number, *image);
    if (source)
        slot_join_family(slot, source);

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), slot->id);
    writer_u64(map_key(&map, "texel_bytes"), texel_bytes(texel));
    writer_u64(map_key(&map, "bytes"), (*image)->memory->layout.bytes);
    return STEP_DONE;
}

#define REGION_ARGUMENTS(X, IMAGE_KIND)                                                            \
    X(id, IMAGE_KIND, REQUIRED) X(origin, ANY, OPTIONAL) X(region, ANY, OPTIONAL)
#define PLACE_ARGUMENTS(X, BUFFER_KIND)                                                            \
    X(buffer, BUFFER_KIND, OPTIONAL)                                                               \
    X(buffer_offset, COUNT, OPTIONAL) X(shm, SHM, OPTIONAL) X(shm_offset, COUNT, OPTIONAL)

/* Leaves the place empty if neither a buffer nor shared memory is given. */
static Step resolve_place(Call *call, const Arg *buffer, const Arg *buffer_offset, const Arg *shm,
                          const Arg *shm_offset, uint64_t bytes, TexelPlace *place)
{
    *place = (TexelPlace){buffer->object, .offset = buffer_offset->number};
    if (shm_offset->given && !shm->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "shm_offset needs shm");
    if (buffer_offset->given && !buffer->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "buffer_offset needs buffer");
    if (shm->given)
        return shm_resolve(call, shm, shm_offset, bytes, &place->host);
    return buffer->given ? check_buffer_range(call, place->buffer, place->offset, bytes)
                         : STEP_DONE;
}

static Step stage_data(Call *call, const Arg *data, uint64_t bytes, HostAddress *staged)
{
    if (data->text.length != bytes)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "data has %zu bytes, but the region's texels take %" PRIu64,
                         data->text.length, bytes);
    return data_stage(call, data->given, DTYPE_U8, bytes, staged);
}

#define WRITE_ARGUMENTS(X)                                                                         \
    REGION_ARGUMENTS(X, WRITTEN_IMAGE) X(data, TEXT, OPTIONAL) PLACE_ARGUMENTS(X, BUFFER)

METHOD(image_write, "image.write", WRITE_ARGUMENTS, 0)
{
    if (!!args->data.given + !!args->buffer.given + !!args->shm.given != 1)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give one of data, buffer and shm");
    ImageProgress *progress = CALL_PROGRESS(call, ImageProgress);
    Image *image = args->id.object;
    ImageRegion region;
    TexelPlace from;
    TRY(resolve_region(call, image, "origin", &args->origin, &args->region, &region));
    uint64_t bytes = region_texels(&region) * texel_bytes(image->format.packed);
    TRY(resolve_place(call, &args->buffer, &args->buffer_offset, &args->shm, &args->shm_offset,
                      bytes, &from));
    if (args->data.given) {
        TRY(stage_data(call, &args->data, bytes, &progress->staged));
        from.host = progress->staged;
    }
    return image_write(call->work, image, &region, from, &progress->texels);
}

#define READ_ARGUMENTS(X) REGION_ARGUMENTS(X, IMAGE) PLACE_ARGUMENTS(X, WRITTEN_BUFFER)

METHOD(image_read, "image.read", READ_ARGUMENTS, 0)
{
    if (args->buffer.given && args->shm.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "give buffer or shm, not both");
    Image *image = args->id.object;
    ImageRegion region;
    TexelPlace to;
    TRY(resolve_region(call, image, "origin", &args->origin, &args->region, &region));
    uint64_t bytes = region_texels(&region) * texel_bytes(image->format.packed);
    TRY(resolve_place(call, &args->buffer, &args->buffer_offset, &args->shm, &args->shm_offset,
                      bytes, &to));

    MapWriter map = map_begin(call->result);
    Shape extents = shape_of(region.extents, image_type_axes(image->format.type));
    shape_write(&extents, map_key(&map, "region"));
    if (args->buffer.given || args->shm.given)
        return image_read(call->work, image, &region, to,
                          &CALL_PROGRESS(call, ImageProgress)->texels);
    map_key(&map, "data");
    return texels_answer(call, image, &region);
}

static Step parse_color(Call *call, const Value *given, Dtype dtype, void *color)
{
    Text bytes;
    if (value_get_text(given, &bytes) && bytes.length == COLOR_COMPONENTS * dtype_size(dtype)) {
        memcpy(color, bytes.chars, bytes.length);
        return STEP_DONE;
    }
    if (!value_is_array(given) || given->via.array.size != COLOR_COMPONENTS)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "color must be red, green, blue and alpha, as four %s or their 16 bytes, "
                         "not %s",
                         dtype_name(dtype), value_describe(given).chars);
    return elements_from_list(value_as_list(given), dtype, color, call->error)
               ? STEP_DONE
               : call_blame(call, "color ");
}

#define FILL_ARGUMENTS(X) REGION_ARGUMENTS(X, WRITTEN_IMAGE) X(color, ANY, REQUIRED)

METHOD(image_fill, "image.fill", FILL_ARGUMENTS, 0)
{
    Image *image = args->id.object;
    ImageRegion region;
    uint32_t color[COLOR_COMPONENTS];
    TRY(resolve_region(call, image, "origin", &args->origin, &args->region, &region));
    TRY(parse_color(call, args->color.given, color_dtype(image->format.texel.type), color));
    return image_fill(call->work, image, &region, color);
}

#define COPY_ARGUMENTS(X)                                                                          \
    X(src, IMAGE, REQUIRED)                                                                        \
    X(dst, WRITTEN_IMAGE, REQUIRED)                                                                \
    X(src_origin, ANY, OPTIONAL) X(dst_origin, ANY, OPTIONAL) X(region, ANY, OPTIONAL)

METHOD(image_copy, "image.copy", COPY_ARGUMENTS, 0)
{
    Image *src = args->src.object, *dst = args->dst.object;
    if (!texel_formats_equal(src->format.texel, dst->format.texel))
        return call_fail(call, ERROR_TYPE_MISMATCH,
                         "a copy does not convert, so it cannot go from %s to %s",
                         image_describe(&src->format).chars, image_describe(&dst->format).chars);
    ImageRegion from, to = {0};
    TRY(resolve_region(call, src, "src_origin", &args->src_origin, &args->region, &from));
    memcpy(to.extents, from.extents, sizeof to.extents);
    TRY(parse_axes(call, "dst_origin", &args->dst_origin, to.origin));
    TRY(check_region(call, "dst_origin", dst, &to));
    return image_copy(call->work, dst, &to, src, &from,
                      &CALL_PROGRESS(call, ImageProgress)->texels);
}
