#include "client/icd/core/buffer.h"

void write_sizes(MapWriter *map, const char *key, const size_t *sizes, size_t count)
{
    writer_array(map_key(map, key), count);
    for (size_t i = 0; i < count; i++)
        writer_u64(map->writer, sizes[i]);
}

static cl_int create(Memory *buffer, Link *link)
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), buffer->id);
    if (buffer->parent) {
        writer_u64(map_key(&map, "src"), buffer->parent->id);
        writer_u64(map_key(&map, "offset"), buffer->offset);
        writer_u64(map_key(&map, "count"), buffer->size);
    } else {
        writer_string(map_key(&map, "dtype"), "u8");
        writer_u64(map_key(&map, "shape"), buffer->size);
    }
    return link_allocate(link, message_of(buffer->parent ? "buffer.view" : "buffer.create", &map));
}

static void describe(const HostTransfer *box, MapWriter *map)
{
    writer_u64(map_key(map, "id"), box->memory->id);
    writer_u64(map_key(map, "offset"), rectangle_offset(box->origin, box->pitch));
    if (box->region[1] == 1 && box->region[2] == 1) {
        writer_u64(map_key(map, "count"), box->region[0]);
    } else {
        write_sizes(map, "box", box->region, 3);
        write_sizes(map, "pitch", box->pitch, 2);
    }
}

const MemoryType buffer_type = {create, "buffer.read", "buffer.write", describe};

static Memory *allocate(Context *context, Memory *parent, cl_mem_flags flags, size_t size)
{
    Memory *buffer = memory_new(context, &buffer_type, sizeof *buffer, parent);
    if (!buffer)
        return NULL;
    buffer->object_type = CL_MEM_OBJECT_BUFFER;
    buffer->flags = flags;
    buffer->size = buffer->extent[0] = size;
    buffer->element_size = buffer->extent[1] = buffer->extent[2] = 1;
    return buffer;
}

cl_int buffer_new(Context *context, cl_mem_flags flags, size_t size, void *host, Memory **made)
{
    Memory *buffer = *made = allocate(context, NULL, flags, size);
    if (!buffer)
        return CL_OUT_OF_HOST_MEMORY;
    buffer->host_pointer = flags & CL_MEM_USE_HOST_PTR ? host : NULL;
    HostTransfer contents = memory_whole(buffer, host, true);
    return memory_create(buffer, host ? &contents : NULL);
}

cl_int buffer_new_part(Memory *parent, cl_mem_flags flags, size_t offset, size_t size,
                       Memory **made)
{
    Memory *buffer = *made = allocate(parent->context, parent, flags, size);
    if (!buffer)
        return CL_OUT_OF_HOST_MEMORY;
    buffer->offset = offset;
    buffer->host_pointer = parent->host_pointer ? parent->host_pointer + offset : NULL;
    return memory_create(buffer, NULL);
}

cl_int buffer_copy(Command *command, const BufferBox *from, const BufferBox *to,
                   const size_t region[3])
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "src"), from->buffer->id);
    writer_u64(map_key(&map, "dst"), to->buffer->id);
    writer_u64(map_key(&map, "src_offset"), from->offset);
    writer_u64(map_key(&map, "dst_offset"), to->offset);
    if (region[1] == 1 && region[2] == 1) {
        writer_u64(map_key(&map, "count"), region[0]);
    } else {
        write_sizes(&map, "box", region, 3);
        write_sizes(&map, "src_pitch", from->pitch, 2);
        write_sizes(&map, "dst_pitch", to->pitch, 2);
    }
    Use uses[] = {{from->buffer, ACCESS_READ}, {to->buffer, ACCESS_WRITE}};
    return command_submit_message(command, message_of("buffer.copy", &map), uses, 2);
}

cl_int buffer_fill(Command *command, Memory *buffer, size_t offset, size_t size, Text pattern)
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), buffer->id);
    writer_bin(map_key(&map, "pattern"), pattern.chars, pattern.length);
    writer_u64(map_key(&map, "offset"), offset);
    writer_u64(map_key(&map, "count"), size);
    Use use = {buffer, ACCESS_WRITE};
    return command_submit_message(command, message_of("buffer.fill", &map), &use, 1);
}
