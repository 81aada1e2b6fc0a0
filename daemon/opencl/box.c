#include "daemon/opencl/box.h"

#include "daemon/opencl/driver.h"

/* One end of a copy: in `memory`, or else on the host. */
typedef struct {
    DeviceMemory *memory;
    char *host;
    size_t offset, row_pitch, slice_pitch;
} Side;

typedef struct {
    size_t at[3];
} Origin;

static Side device_side(DeviceAddress address, const Box *box)
{
    return (Side){address.memory, NULL, address.offset, box->row_pitch, box->slice_pitch};
}

static Origin origin_of(Side side)
{
    size_t within = side.offset % side.slice_pitch;
    return (Origin){
        {within % side.row_pitch, within / side.row_pitch, side.offset / side.slice_pitch}};
}

static bool enqueue(Stream *stream, Side to, Side from, const size_t region[3], Error *error)
{
    static const size_t start[3];
    Origin target = origin_of(to), source = origin_of(from);
    if (!from.memory)
        return driver_check(clEnqueueWriteBufferRect(stream->queue, to.memory, CL_FALSE, target.at,
                                                     start, region, to.row_pitch, to.slice_pitch, 0,
                                                     0, from.host + from.offset, 0, NULL, NULL),
                            "clEnqueueWriteBufferRect", error);
    if (!to.memory)
        return driver_check(clEnqueueReadBufferRect(stream->queue, from.memory, CL_FALSE, source.at,
                                                    start, region, from.row_pitch, from.slice_pitch,
                                                    0, 0, to.host + to.offset, 0, NULL, NULL),
                            "clEnqueueReadBufferRect", error);
    return driver_check(clEnqueueCopyBufferRect(stream->queue, from.memory, to.memory, source.at,
                                                target.at, region, from.row_pitch, from.slice_pitch,
                                                to.row_pitch, to.slice_pitch, 0, NULL, NULL),
                        "clEnqueueCopyBufferRect", error);
}

static bool has_room_for_slices(Side side, size_t depth)
{
    size_t size = 0;
    if (side.memory)
        clGetMemObjectInfo(side.memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    return !side.memory || side.offset + depth * side.slice_pitch <= size;
}

/* Moves a side on by some bytes, to a box of one slice with these many rows. */
static Side flatten(Side side, size_t skipped, size_t row_pitch, size_t rows)
{
    side.offset += skipped;
    side.row_pitch = row_pitch;
    side.slice_pitch = row_pitch * rows;
    return side;
}

static bool is_mistaken_for_contiguous(const Stream *stream, Side to, Side from, size_t rows)
{
    return device_has_quirk(&stream->device->info, QUIRK_SQUARE_BOX_COPY) && to.memory &&
           from.memory && rows > 1 && rows == to.row_pitch && rows == from.row_pitch;
}

/* A box that a driver would get wrong goes in parts. Each part passes through here again, since
 * cutting a box for one fault can give a part the shape of the other. */
/* NOLINTNEXTLINE(misc-no-recursion): each part is smaller than its box */
static bool copy(Stream *stream, Side to, Side from, const size_t region[3], Error *error)
{
    size_t width = region[0], height = region[1], depth = region[2];
    size_t slices = depth - 1, rows = height - 1;
    if (is_mistaken_for_contiguous(stream, to, from, height)) {
        if (!copy(stream, to, from, (size_t[]){width, 1, depth}, error))
            return false;
        to.offset += to.row_pitch;
        from.offset += from.row_pitch;
        return copy(stream, to, from, (size_t[]){width, rows, depth}, error);
    }
    if (has_room_for_slices(to, depth) && has_room_for_slices(from, depth))
        return enqueue(stream, to, from, region, error);

    /* NVIDIA refuses a box near the end of a buffer if the gap behind its last row or slice would
     * lie outside. The gaps of these three parts all lie inside: the slices before the last, the
     * rows of that before the last, and the last row. */
    if (slices && !copy(stream, to, from, (size_t[]){width, height, slices}, error))
        return false;
    to = flatten(to, slices * to.slice_pitch, to.row_pitch, rows);
    from = flatten(from, slices * from.slice_pitch, from.row_pitch, rows);
    if (rows && !copy(stream, to, from, (size_t[]){width, rows, 1}, error))
        return false;
    to = flatten(to, to.slice_pitch, width, 1);
    from = flatten(from, from.slice_pitch, width, 1);
    return enqueue(stream, to, from, (size_t[]){width, 1, 1}, error);
}

/* The extents are those of `to_box`. */
bool stream_copy_box(Stream *stream, DeviceAddress to, const Box *to_box, DeviceAddress from,
                     const Box *from_box, Error *error)
{
    const uint64_t *extents = to_box->extents;
    return copy(stream, device_side(to, to_box), device_side(from, from_box),
                (size_t[]){extents[0], extents[1], extents[2]}, error);
}

bool stream_move_box(Stream *stream, DeviceAddress device, const Box *box, void *host,
                     bool to_device, Error *error)
{
    Box packed = box_packed(box);
    Side on_host = {NULL, host, 0, packed.row_pitch, packed.slice_pitch};
    Side on_device = device_side(device, box);
    return copy(stream, to_device ? on_device : on_host, to_device ? on_host : on_device,
                (size_t[]){box->extents[0], box->extents[1], box->extents[2]}, error);
}
