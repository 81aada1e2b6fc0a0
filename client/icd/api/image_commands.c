/* The commands on boxes of an image's texels. */
#include "client/icd/api/image.h"
#include "client/icd/core/mapping.h"
#include "proto/checked.h"

/* An image's extent is 1 along the axes that it lacks, so this also holds a box to 0 and 1 there.
 */
static cl_int check_box(const Command *command, ImageBox box, const size_t *region)
{
    const Image *image = image_of(box.image);
    REQUIRE(image, CL_INVALID_MEM_OBJECT);
    TRY(api_check_image_use(command, image, 0));
    REQUIRE(box.origin && region, CL_INVALID_VALUE);
    for (size_t axis = 0; axis < 3; axis++)
        REQUIRE(region[axis] && range_fits(box.origin[axis], region[axis], box.image->extent[axis]),
                CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static size_t packed_bytes(const Memory *image, const size_t *region)
{
    return image->element_size * region[0] * region[1] * region[2];
}

static HostTransfer transfer_of(ImageBox box, const size_t *region)
{
    return (HostTransfer){box.image, .origin = {box.origin[0], box.origin[1], box.origin[2]},
                          .region = {region[0], region[1], region[2]}};
}

static cl_int set_host_pitches(HostTransfer *transfer, size_t row_pitch, size_t slice_pitch)
{
    cl_mem_object_type type = transfer->memory->object_type;
    bool is_line_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    size_t row = transfer->region[0] * transfer->memory->element_size;
    uint64_t least_slice, span;
    REQUIRE(!slice_pitch || is_line_array || image_type_axes(type) == 3, CL_INVALID_VALUE);
    row_pitch = row_pitch ? row_pitch : row;
    REQUIRE(row_pitch >= row &&
                checked_mul(row_pitch, is_line_array ? 1 : transfer->region[1], &least_slice),
            CL_INVALID_VALUE);
    slice_pitch = slice_pitch ? slice_pitch : least_slice;
    REQUIRE(slice_pitch >= least_slice &&
                checked_mul(slice_pitch, transfer->region[is_line_array ? 1 : 2], &span),
            CL_INVALID_VALUE);
    transfer->host_pitch[0] = is_line_array ? slice_pitch : row_pitch;
    transfer->host_pitch[1] = is_line_array ? span : slice_pitch;
    return CL_SUCCESS;
}

static cl_int transfer(Command *command, ImageBox box, const size_t *region, size_t row_pitch,
                       size_t slice_pitch, void *host)
{
    bool is_write = command->type == CL_COMMAND_WRITE_IMAGE;
    TRY(check_box(command, box, region));
    REQUIRE(host, CL_INVALID_VALUE);
    command->transfer = transfer_of(box, region);
    command->transfer.is_write = is_write;
    command->transfer.host = host;
    TRY(set_host_pitches(&command->transfer, row_pitch, slice_pitch));
    TRY(api_check_host_access(box.image, !is_write, is_write));
    return command_submit(command);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row_pitch,
                          size_t slice_pitch, void *ptr, cl_uint wait_count, const cl_event *waits,
                          cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_READ_IMAGE, wait_count, waits, event));
    command.is_blocking = blocking;
    return transfer(&command, (ImageBox){image, origin}, region, row_pitch, slice_pitch, ptr);
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                           const size_t *origin, const size_t *region, size_t row_pitch,
                           size_t slice_pitch, const void *ptr, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_WRITE_IMAGE, wait_count, waits, event));
    command.is_blocking = blocking;
    return transfer(&command, (ImageBox){image, origin}, region, row_pitch, slice_pitch,
                    (void *)ptr);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *fill_color,
                          const size_t *origin, const size_t *region, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    ImageBox box = {image, origin};
    TRY(api_command(&command, queue, CL_COMMAND_FILL_IMAGE, wait_count, waits, event));
    TRY(check_box(&command, box, region));
    REQUIRE(fill_color, CL_INVALID_VALUE);
    return image_fill(&command, box, region, fill_color);
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem target,
                          const size_t *source_origin, const size_t *target_origin,
                          const size_t *region, cl_uint wait_count, const cl_event *waits,
                          cl_event *event)
{
    API_ENTER();
    Command command;
    ImageBox from = {source, source_origin}, to = {target, target_origin};
    TRY(api_command(&command, queue, CL_COMMAND_COPY_IMAGE, wait_count, waits, event));
    TRY(check_box(&command, from, region));
    TRY(check_box(&command, to, region));
    REQUIRE(formats_equal(((Image *)source)->format, ((Image *)target)->format),
            CL_IMAGE_FORMAT_MISMATCH);
    bool overlaps = source == target;
    for (size_t axis = 0; axis < 3; axis++)
        overlaps &= ranges_overlap(from.origin[axis], region[axis], to.origin[axis], region[axis]);
    REQUIRE(!overlaps, CL_MEM_COPY_OVERLAP);
    return image_copy(&command, from, to, region);
}

static cl_int copy_with_buffer(Command *command, ImageBox box, const size_t *region, Memory *buffer,
                               size_t offset)
{
    REQUIRE(is_buffer(buffer), CL_INVALID_MEM_OBJECT);
    TRY(check_box(command, box, region));
    REQUIRE(box.image->parent != buffer, CL_INVALID_MEM_OBJECT);
    TRY(api_check_use(command, buffer));
    REQUIRE(range_fits(offset, packed_bytes(box.image, region), buffer->size), CL_INVALID_VALUE);
    return image_copy_with_buffer(command, box, region, buffer, offset,
                                  command->type == CL_COMMAND_COPY_BUFFER_TO_IMAGE);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                  const size_t *origin, const size_t *region, size_t offset,
                                  cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, wait_count, waits, event));
    return copy_with_buffer(&command, (ImageBox){image, origin}, region, buffer, offset);
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                  size_t offset, const size_t *origin, const size_t *region,
                                  cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, wait_count, waits, event));
    return copy_with_buffer(&command, (ImageBox){image, origin}, region, buffer, offset);
}

static cl_int map(Command *command, cl_map_flags flags, ImageBox box, const size_t *region,
                  size_t *row_pitch, size_t *slice_pitch, void **pointer)
{
    TRY(check_box(command, box, region));
    const Image *image = (Image *)box.image;
    REQUIRE(row_pitch && (slice_pitch || !image_slice_pitch(image)), CL_INVALID_VALUE);
    TRY(api_check_map_flags(box.image, flags));
    char *base = mapping_base(box.image, command->queue->link, packed_bytes(box.image, region));
    REQUIRE(base, CL_MAP_FAILURE);

    HostTransfer mapped = transfer_of(box, region);
    memcpy(mapped.host_pitch, image->pitch, sizeof mapped.host_pitch);
    mapped.host = base + box.origin[0] * box.image->element_size + box.origin[1] * image->pitch[0] +
                  box.origin[2] * image->pitch[1];
    *row_pitch = image->row_pitch;
    if (slice_pitch)
        *slice_pitch = image_slice_pitch(image);
    *pointer = mapped.host;
    return mapping_begin(command, &mapped, flags);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                        cl_map_flags map_flags, const size_t *origin, const size_t *region,
                        size_t *row_pitch, size_t *slice_pitch, cl_uint wait_count,
                        const cl_event *waits, cl_event *event, cl_int *errcode_ret)
{
    API_ENTER();
    Command command;
    void *pointer = NULL;
    cl_int status = api_command(&command, queue, CL_COMMAND_MAP_IMAGE, wait_count, waits, event);
    command.is_blocking = blocking;
    if (!status)
        status = map(&command, map_flags, (ImageBox){image, origin}, region, row_pitch, slice_pitch,
                     &pointer);
    if (errcode_ret)
        *errcode_ret = status;
    return status ? NULL : pointer;
}
