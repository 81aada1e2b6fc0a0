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

/* NVIDIA refuses a box near the end of a buffer if the gap behind its last row or slice would lie
 * outside. Such a box goes in three parts, whose gaps all lie inside: the slices before the last,
 * the rows of that before the last, and the last row. */
static bool copy(Stream *stream, Side to, Side from, const Box *box, Error *error)
{
    size_t width = box->extents[0], height = box->extents[1], depth = box->extents[2];
    if (has_room_for_slices(to, depth) && has_room_for_slices(from, depth))
        return enqueue(stream, to, from, (size_t[]){width, height, depth}, error);

    size_t slices = depth - 1, rows = height - 1;
    if (slices && !enqueue(stream, to, from, (size_t[]){width, height, slices}, error))
        return false;
    to = flatten(to, slices * to.slice_pitch, to.row_pitch, rows);
    from = flatten(from, slices * from.slice_pitch, from.row_pitch, rows);
    if (rows && !enqueue(stream, to, from, (size_t[]){width, rows, 1}, error))
        return false;
    to = flatten(to, to.slice_pitch, width, 1);
    from = flatten(from, from.slice_pitch, width, 1);
    return enqueue(stream, to, from, (size_t[]){width, 1, 1}, error);
}

/* The extents are those of `to_box`. */
static bool copy_box(Stream *stream, DeviceAddress to, const Box *to_box, DeviceAddress from,
                     const Box *from_box, Error *error)
{
    return copy(stream, device_side(to, to_box), device_side(from, from_box), to_box, error);
}

bool stream_copy_box(Stream *stream, DeviceAddress to, const Box *to_box, DeviceAddress from,
                     const Box *from_box, Error *error)
{
    uint64_t rows = to_box->extents[1];
    if (!device_has_quirk(&stream->device->info, QUIRK_SQUARE_BOX_COPY) || rows == 1 ||
        rows != to_box->row_pitch || rows != from_box->row_pitch)
        return copy_box(stream, to, to_box, from, from_box, error);

    Box first_row = *to_box, other_rows = *to_box;
    first_row.extents[1] = 1;
    other_rows.extents[1] = rows - 1;
    DeviceAddress to_rest = {to.memory, to.offset + to_box->row_pitch};
    DeviceAddress from_rest = {from.memory, from.offset + from_box->row_pitch};
    return copy_box(stream, to, &first_row, from, from_box, error) &&
           copy_box(stream, to_rest, &other_rows, from_rest, from_box, error);
}

bool stream_move_box(Stream *stream, DeviceAddress device, const Box *box, void *host,
                     bool to_device, Error *error)
{
    Box packed = box_packed(box);
    Side on_host = {NULL, host, 0, packed.row_pitch, packed.slice_pitch};
    Side on_device = device_side(device, box);
    return copy(stream, to_device ? on_device : on_host, to_device ? on_host : on_device, box,
                error);
}
