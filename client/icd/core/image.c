#include "client/icd/core/image.h"

#include <string.h>

#include "client/icd/core/buffer.h"
#include "proto/checked.h"

static cl_int create(Memory *memory, Link *link)
{
    const Image *image = (Image *)memory;
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), memory->id);
    writer_u64(map_key(&map, "type"), memory->object_type);
    writer_u64(map_key(&map, "channel_order"), image->format.image_channel_order);
    writer_u64(map_key(&map, "channel_type"), image->format.image_channel_data_type);
    write_sizes(&map, "size", memory->extent, 3);
    if (memory->parent)
        writer_u64(map_key(&map, "buffer"), memory->parent->id);
    return link_allocate(link, message_of("image.create", &map));
}

static void write_box(MapWriter *map, ImageBox box, const size_t region[3])
{
    writer_u64(map_key(map, "id"), box.image->id);
    write_sizes(map, "origin", box.origin, 3);
    write_sizes(map, "region", region, 3);
}

static void describe(const HostTransfer *box, MapWriter *map)
{
    write_box(map, (ImageBox){box->memory, box->origin}, box->region);
}

static const MemoryType image_type = {create, "image.read", "image.write", describe};

cl_int image_new(Context *context, const ImagePlan *plan, Memory **made)
{
    Memory *memory = *made = memory_new(context, &image_type, sizeof(Image), plan->buffer);
    if (!memory)
        return CL_OUT_OF_HOST_MEMORY;
    Image *image = (Image *)memory;
    image->format = plan->format;
    image->row_pitch = plan->row_pitch;
    memcpy(image->pitch, plan->pitch, sizeof image->pitch);
    memory->object_type = plan->type;
    memory->flags = plan->flags;
    memory->size = plan->bytes;
    memory->element_size = format_bytes(plan->format);
    memcpy(memory->extent, plan->extent, sizeof memory->extent);
    if (plan->flags & CL_MEM_USE_HOST_PTR)
        memory->host_pointer = plan->buffer ? plan->buffer->host_pointer : plan->host;

    HostTransfer contents = memory_whole(memory, plan->host, true);
    memcpy(contents.host_pitch, plan->pitch, sizeof contents.host_pitch);
    return memory_create(memory, plan->host ? &contents : NULL);
}

cl_mem_flags device_image_access(const Device *device, cl_mem_object_type type,
                                 cl_image_format format)
{
    for (size_t i = 0; i < device->format_count; i++)
        if (device->formats[i].type == type && formats_equal(device->formats[i].format, format))
            return device->formats[i].access;
    return 0;
}

static cl_device_info limit_of(cl_mem_object_type type, uint32_t axis)
{
    static const cl_device_info of_3d[] = {
        CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH};
    if (type == CL_MEM_OBJECT_IMAGE3D)
        return of_3d[axis];
    if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
    if (axis == (type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : 2))
        return CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
    return axis == 0 ? CL_DEVICE_IMAGE2D_MAX_WIDTH : CL_DEVICE_IMAGE2D_MAX_HEIGHT;
}

bool device_fits_image(const Device *device, cl_mem_object_type type, const size_t extent[3])
{
    for (uint32_t axis = 0; axis < min_u64(image_type_axes(type), IMAGE_AXES_MAX); axis++)
        if (extent[axis] > min_u64(device_number(device, limit_of(type, axis)), INT32_MAX))
            return false;
    return true;
}

cl_int image_copy(Command *command, ImageBox from, ImageBox to, const size_t region[3])
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "src"), from.image->id);
    writer_u64(map_key(&map, "dst"), to.image->id);
    write_sizes(&map, "src_origin", from.origin, 3);
    write_sizes(&map, "dst_origin", to.origin, 3);
    write_sizes(&map, "region", region, 3);
    Use uses[] = {{from.image, ACCESS_READ}, {to.image, ACCESS_WRITE}};
    return command_submit_message(command, message_of("image.copy", &map), uses, 2);
}

cl_int image_copy_with_buffer(Command *command, ImageBox box, const size_t region[3],
                              Memory *buffer, size_t offset, bool to_image)
{
    MapWriter map = arguments_begin();
    write_box(&map, box, region);
    writer_u64(map_key(&map, "buffer"), buffer->id);
    writer_u64(map_key(&map, "buffer_offset"), offset);
    Use uses[] = {{to_image ? buffer : box.image, ACCESS_READ},
                  {to_image ? box.image : buffer, ACCESS_WRITE}};
    return command_submit_message(
        command, message_of(to_image ? "image.write" : "image.read", &map), uses, 2);
}

cl_int image_fill(Command *command, ImageBox box, const size_t region[3], const void *color)
{
    MapWriter map = arguments_begin();
    write_box(&map, box, region);
    writer_bin(map_key(&map, "color"), color, sizeof(cl_float4));
    Use use = {box.image, ACCESS_WRITE};
    return command_submit_message(command, message_of("image.fill", &map), &use, 1);
}
