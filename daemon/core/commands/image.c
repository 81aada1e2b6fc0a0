#include "daemon/core/commands/image.h"

#include <stdlib.h>

#include "daemon/core/commands/access.h"
#include "daemon/core/commands/texel.h"

void image_destroy(Object *object)
{
    object_unref(((Image *)object)->memory);
    free(object);
}

const ObjectType image_object_type = {.name = "image", .destroy = image_destroy};

static uint64_t stored_bytes(const Image *image, const ImageRegion *region)
{
    return region_texels(region) * texel_bytes(image->format.texel);
}

static DeviceMemory *block_of(const Image *image)
{
    return image->memory->storage->block->memory;
}

/* A buffer for a region's texels as the image stores them. Its size is checked on the way. */
static Step make_stored(Work *work, const ImageFormat *format, const ImageRegion *region,
                        Buffer **buffer)
{
    uint32_t axes = image_type_axes(format->type);
    Shape shape = {.rank = axes + 1};
    for (uint32_t axis = 0; axis < axes; axis++)
        shape.extents[axes - 1 - axis] = region->extents[axis];
    shape.extents[axes] = texel_bytes(format->texel);
    return work_make_buffer(work, DTYPE_U8, &shape, buffer);
}

Image *image_new(const ObjectType *type, const ImageFormat *format, Buffer *memory)
{
    Image *image = malloc(sizeof *image);
    if (image) {
        *image = (Image){.format = *format, .memory = object_ref(memory)};
        object_init(&image->object, type);
    }
    return image;
}

Step image_make(Work *work, const ObjectType *type, const ImageFormat *format, Image **image)
{
    if (*image)
        return STEP_DONE;
    Buffer *memory = NULL;
    ImageRegion whole = image_whole(format);
    TRY(make_stored(work, format, &whole, &memory));
    memory->storage->image = *format;
    return work_keep(work, *image = image_new(type, format, memory));
}

Step image_make_over(Work *work, const ImageFormat *format, const Buffer *buffer, Image **image)
{
    if (*image)
        return STEP_DONE;
    uint64_t bytes = format->extents[0] * texel_bytes(format->texel);
    Layout layout = {DTYPE_U8, shape_flat(bytes), bytes, bytes, buffer->layout.offset};
    Buffer *memory = buffer_new(buffer->storage, &layout);
    TRY(work_keep(work, memory));
    return work_keep(work, *image = image_new(&image_object_type, format, memory));
}

/* Where a region of an IMAGE_1D_BUFFER lies in its buffer. */
static TexelPlace place_of(const Image *image, const ImageRegion *region)
{
    return (TexelPlace){image->memory,
                        .offset = region->origin[0] * texel_bytes(image->format.texel)};
}

/* Call it before access_begin() if the region is going to be copied to or from a buffer. */
static Step prepare_layer(Access *access, const Image *image, const ImageRegion *region,
                          TexelProgress *progress)
{
    const Device *device = access->work->task.runtime->device;
    ImageFormat format = image->format;
    if (format.type != IMAGE_1D_ARRAY ||
        !device_has_quirk(work_device_info(access->work), QUIRK_NO_1D_ARRAY_COPIES) ||
        !device_find_image_offer(device, IMAGE_1D, format.texel))
        return STEP_DONE;
    format.type = IMAGE_1D;
    format.extents[0] = (uint32_t)region->extents[0];
    format.extents[1] = 1;
    ImageRegion whole = image_whole(&format);
    TRY(make_stored(access->work, &format, &whole, &progress->layer));
    progress->layer->storage->image = format;
    access_add(access, progress->layer->storage, ACCESS_REPLACE, progress->layer->layout.bytes);
    return STEP_DONE;
}

/* As stream_move_image(), but by way of the layer from prepare_layer() if there is one. */
static Step move_texels(Work *work, const Image *image, const ImageRegion *region, Texels texels,
                        bool to_image, const Buffer *layer)
{
    Stream *stream = work->queue->stream;
    Error *error = &work->task.error;
    DeviceMemory *block = block_of(image);
    if (!layer || image->format.type != IMAGE_1D_ARRAY) {
        REQUIRE(stream_move_image(stream, block, region, texels, to_image, error));
        queue_count(work->queue, NULL);
        return STEP_DONE;
    }

    DeviceMemory *middle = layer->storage->block->memory;
    ImageRegion whole = image_whole(&layer->storage->image), row = *region;
    row.extents[1] = 1;
    /* If the driver scales offsets, a layer is read to the start and copied on from there. So the
     * first layer, which stays at the start, has to come last. */
    bool scales = device_has_quirk(work_device_info(work), QUIRK_SCALED_IMAGE_OFFSET);
    for (uint64_t i = region->extents[1], bytes = layer->layout.bytes; i-- > 0;) {
        Texels own = texels;
        own.device.offset += i * bytes;
        row.origin[1] = region->origin[1] + i;
        bool is_enqueued =
            to_image ? stream_move_image(stream, middle, &whole, own, true, error) &&
                           stream_copy_image(stream, block, row.origin, middle, &whole, error)
                     : stream_copy_image(stream, middle, whole.origin, block, &row, error) &&
                           stream_move_image(stream, middle, &whole, scales ? texels : own, false,
                                             error);
        if (is_enqueued && !to_image && scales && i)
            is_enqueued = stream_copy(stream, own.device, texels.device, bytes, error);
        queue_count(work->queue, NULL);
        REQUIRE(is_enqueued);
    }
    return STEP_DONE;
}

typedef struct {
    Work *work;
    Image *image;
    const ImageRegion *region;
    TexelPlace place;
    bool to_image;
    TexelProgress *progress;
} Move;

static Step enqueue(const Move *move)
{
    const ImageFormat *format = &move->image->format;
    const Buffer *temporary = move->progress->copy.temporary;
    Queue *queue = move->work->queue;
    Error *error = &move->work->task.error;
    uint64_t count = region_texels(move->region);
    Texels packed = {.host = move->place.host.bytes};
    if (move->place.buffer)
        packed.device = buffer_address(move->place.buffer, move->place.offset);
    Texels stored = temporary ? (Texels){.device = buffer_address(temporary, 0)} : packed;

    if (temporary && move->to_image) {
        bool is_enqueued = stream_pad_texels(move->work->task.runtime->device, queue->stream,
                                             format, stored.device.memory, packed, count, error);
        queue_count(queue, NULL);
        REQUIRE(is_enqueued);
    }
    TRY(move_texels(move->work, move->image, move->region, stored, move->to_image,
                    move->progress->layer));
    if (temporary && !move->to_image) {
        REQUIRE(
            stream_unpad_texels(queue->stream, format, packed, stored.device.memory, count, error));
        queue_count(queue, NULL);
    }
    return STEP_DONE;
}

static Step transfer(const Move *move)
{
    Work *work = move->work;
    const ImageFormat *format = &move->image->format;
    const TexelPlace *place = &move->place;
    uint64_t packed_bytes = region_texels(move->region) * texel_bytes(format->packed);
    if (packed_bytes == 0)
        return STEP_DONE;

    Access access;
    access_init(&access, work);
    access_add(&access, move->image->memory->storage, move->to_image ? ACCESS_REPLACE : ACCESS_READ,
               stored_bytes(move->image, move->region));
    if (place->buffer)
        access_add(&access, place->buffer->storage, move->to_image ? ACCESS_READ : ACCESS_REPLACE,
                   packed_bytes);
    else
        TRY(host_memory_pin(place->host.memory, &work->task));
    uint64_t offset = place->buffer ? place->buffer->layout.offset + place->offset : 0;
    if (image_needs_temporary(work->task.runtime->device, format, move->to_image, offset)) {
        Buffer **temporary = &move->progress->copy.temporary;
        TRY(make_stored(work, format, move->region, temporary));
        access_add(&access, (*temporary)->storage, ACCESS_REPLACE, (*temporary)->layout.bytes);
    }
    if (place->buffer)
        TRY(prepare_layer(&access, move->image, move->region, move->progress));
    TRY(access_begin(&access));

    if (!place->buffer)
        TRY(queue_hold(work->queue, &work->task, place->host.memory));
    TRY(enqueue(move));
    if (!place->buffer)
        queue_count_moved(work->queue, move->to_image, packed_bytes);
    if (!place->buffer && move->to_image)
        work_count_upload(work, place->host.memory, packed_bytes);
    access_commit(&access);
    return STEP_DONE;
}

Step image_write(Work *work, Image *image, const ImageRegion *region, TexelPlace from,
                 TexelProgress *progress)
{
    if (!image_is_over_buffer(image))
        return transfer(&(Move){work, image, region, from, true, progress});
    uint64_t offset = place_of(image, region).offset, bytes = stored_bytes(image, region);
    return from.buffer ? transfer_copy(work, image->memory, offset, from.buffer, from.offset, bytes,
                                       &progress->copy)
                       : transfer_write(work, image->memory, offset, from.host, bytes);
}

Step image_read(Work *work, Image *image, const ImageRegion *region, TexelPlace to,
                TexelProgress *progress)
{
    if (!image_is_over_buffer(image))
        return transfer(&(Move){work, image, region, to, false, progress});
    uint64_t offset = place_of(image, region).offset, bytes = stored_bytes(image, region);
    return to.buffer ? transfer_copy(work, to.buffer, to.offset, image->memory, offset, bytes,
                                     &progress->copy)
                     : transfer_read(work, to.host, image->memory, offset, bytes);
}

/* OpenCL refuses regions of one image that overlap, and drivers judge that only roughly. Nor do
 * they agree that the layers of a 1-D array can be copied to the rows of another type. */
static bool needs_temporary(const Image *to, const Image *from, const ImageRegion *region)
{
    bool mixes_layers_and_rows =
        (to->format.type == IMAGE_1D_ARRAY) != (from->format.type == IMAGE_1D_ARRAY);
    return to == from || (mixes_layers_and_rows && region->extents[1] > 1);
}

Step image_copy(Work *work, Image *to, const ImageRegion *to_region, Image *from,
                const ImageRegion *from_region, TexelProgress *progress)
{
    if (image_is_over_buffer(from))
        return image_write(work, to, to_region, place_of(from, from_region), progress);
    if (image_is_over_buffer(to))
        return image_read(work, from, from_region, place_of(to, to_region), progress);
    uint64_t bytes = stored_bytes(from, from_region);
    if (bytes == 0)
        return STEP_DONE;

    Access access;
    access_init(&access, work);
    access_add(&access, from->memory->storage, ACCESS_READ, bytes);
    access_add(&access, to->memory->storage, ACCESS_REPLACE, bytes);
    if (needs_temporary(to, from, from_region)) {
        TRY(make_stored(work, &from->format, from_region, &progress->copy.temporary));
        access_add(&access, progress->copy.temporary->storage, ACCESS_REPLACE, bytes);
        TRY(prepare_layer(&access, from->format.type == IMAGE_1D_ARRAY ? from : to, from_region,
                          progress));
    }
    TRY(access_begin(&access));

    if (progress->copy.temporary) {
        Texels middle = {.device = buffer_address(progress->copy.temporary, 0)};
        TRY(move_texels(work, from, from_region, middle, false, progress->layer));
        TRY(move_texels(work, to, to_region, middle, true, progress->layer));
    } else {
        REQUIRE(stream_copy_image(work->queue->stream, block_of(to), to_region->origin,
                                  block_of(from), from_region, &work->task.error));
        queue_count(work->queue, NULL);
    }
    access_commit(&access);
    return STEP_DONE;
}

Step image_fill(Work *work, Image *image, const ImageRegion *region, const void *color)
{
    uint64_t bytes = stored_bytes(image, region);
    /* This is a buffer's fill, which needs no overlay. PoCL 3 crashes if asked to fill one. */
    if (image_is_over_buffer(image)) {
        char texel[TEXEL_BYTES_MAX];
        texel_encode(image->format.texel, color, texel);
        return transfer_fill(work, image->memory, place_of(image, region).offset,
                             (Text){texel, texel_bytes(image->format.texel)}, bytes);
    }
    if (bytes == 0)
        return STEP_DONE;

    Access access;
    access_init(&access, work);
    access_add(&access, image->memory->storage, ACCESS_REPLACE, bytes);
    TRY(access_begin(&access));
    REQUIRE(
        stream_fill_image(work->queue->stream, block_of(image), region, color, &work->task.error));
    queue_count(work->queue, NULL);
    access_commit(&access);
    return STEP_DONE;
}
