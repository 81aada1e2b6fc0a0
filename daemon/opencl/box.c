#include "daemon/opencl/box.h"

#include "daemon/opencl/driver.h"

typedef struct {
    size_t values[3];
} Triple;

static Triple region_of(const Box *box)
{
    return (Triple){{box->extents[0], box->extents[1], box->extents[2]}};
}

static Triple origin_of(uint64_t offset, const Box *box)
{
    uint64_t within = offset % box->slice_pitch;
    return (Triple){{within % box->row_pitch, within / box->row_pitch, offset / box->slice_pitch}};
}

/* The extents are those of `to_box`. */
static bool copy_box(Stream *stream, DeviceAddress to, const Box *to_box, DeviceAddress from,
                     const Box *from_box, Error *error)
{
    Triple source = origin_of(from.offset, from_box), target = origin_of(to.offset, to_box);
    Triple region = region_of(to_box);
    return driver_check(
        clEnqueueCopyBufferRect(stream->queue, from.memory, to.memory, source.values, target.values,
                                region.values, from_box->row_pitch, from_box->slice_pitch,
                                to_box->row_pitch, to_box->slice_pitch, 0, NULL, NULL),
        "clEnqueueCopyBufferRect", error);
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
    static const size_t start[3];
    Triple origin = origin_of(device.offset, box), region = region_of(box);
    if (to_device)
        return driver_check(clEnqueueWriteBufferRect(stream->queue, device.memory, CL_FALSE,
                                                     origin.values, start, region.values,
                                                     box->row_pitch, box->slice_pitch, 0, 0, host,
                                                     0, NULL, NULL),
                            "clEnqueueWriteBufferRect", error);
    return driver_check(clEnqueueReadBufferRect(stream->queue, device.memory, CL_FALSE,
                                                origin.values, start, region.values, box->row_pitch,
                                                box->slice_pitch, 0, 0, host, 0, NULL, NULL),
                        "clEnqueueReadBufferRect", error);
}
