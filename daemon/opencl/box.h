/* Copies of a box: rows of bytes that lie at regular distances in a buffer. */
#pragma once

#include "daemon/opencl/stream.h"

/* In bytes. No extent is 0. A row is no longer than `row_pitch`, and `slice_pitch` is a multiple of
 * that with room for all rows. */
typedef struct {
    uint64_t extents[3]; /* of a row, in rows, and in slices */
    uint64_t row_pitch, slice_pitch;
} Box;

static inline uint64_t box_bytes(const Box *box)
{
    return box->extents[0] * box->extents[1] * box->extents[2];
}

/* The same extents, with nothing between the rows. */
static inline Box box_packed(const Box *box)
{
    Box packed = *box;
    packed.row_pitch = box->extents[0];
    packed.slice_pitch = box->extents[0] * box->extents[1];
    return packed;
}

/* The boxes have the same extents, and lie in different memory objects. */
bool stream_copy_box(Stream *stream, DeviceAddress to, const Box *to_box, DeviceAddress from,
                     const Box *from_box, Error *error);
/* Between a box on the device and packed rows on the host. */
bool stream_move_box(Stream *stream, DeviceAddress device, const Box *box, void *host,
                     bool to_device, Error *error);
