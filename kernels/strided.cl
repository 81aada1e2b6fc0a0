/* transpose and frame: the output is the input read with other strides. Built with -DBITS=a type
 * of the elements' size. Axes are listed from the innermost, and strides count elements. */
#include "share.clh"

#define TILE_AREA 1024

INLINE ulong offset_of(ulong index, ulong8 extents, ulong8 strides)
{
    ulong offset = 0;
#pragma unroll
    for (uint axis = 0; axis < 7; axis++) {
        if (index < extents.s0)
            break;
        offset += index % extents.s0 * strides.s0;
        index /= extents.s0;
        extents = extents.s12345677;
        strides = strides.s12345677;
    }
    return offset + index * strides.s0;
}

KERNEL void copy_strided(global BITS *restrict out, global const BITS *restrict in, ulong count,
                         ulong8 extents, ulong8 strides, SLICE)
{
    EACH_RUN (at, run, 0, count, extents.s0, ULONG_MAX) {
        ulong from = offset_of(at, extents, strides);
        for (ulong k = 0; k < run; k++)
            out[at + k] = in[from + k * strides.s0];
    }
}

/* For when axis x is contiguous in the input and axis y in the output. A task is a tile of
 * 2^shift.x by 2^shift.y elements; `tiles` counts them along x, y and then the other axes, and the
 * strides go from tile to tile. `pitch` is the stride of x in the output and of y in the input. */
KERNEL void copy_tiled(global BITS *restrict out, global const BITS *restrict in, ulong count,
                       ulong8 tiles, ulong8 in_strides, ulong8 out_strides, ulong2 extent,
                       ulong2 pitch, uint2 shift, SLICE)
{
    uint width = 1 << shift.x, height = 1 << shift.y;
#if !IS_SERIAL
    /* A spare column spreads each of the others over the memory banks. */
    local BITS tile[TILE_AREA + TILE_AREA / 2];
#endif
    EACH_TASK (task, count) {
        global const BITS *from = in + offset_of(task, tiles, in_strides);
        global BITS *to = out + offset_of(task, tiles, out_strides);
        uint columns = min((ulong)width, extent.x - task % tiles.s0 * width);
        uint rows = min((ulong)height, extent.y - task / tiles.s0 % tiles.s1 * height);
#if IS_SERIAL
        for (ulong x = 0; x < columns; x++)
            for (ulong y = 0; y < rows; y++)
                to[x * pitch.x + y] = from[y * pitch.y + x];
#else
#pragma unroll
        for (uint k = 0; k < TILE_AREA; k += GROUP) {
            uint i = k + get_local_id(0), x = i & (width - 1), y = i >> shift.x;
            if (x < columns && y < rows)
                tile[y * (width + 1) + x] = from[y * pitch.y + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint k = 0; k < TILE_AREA; k += GROUP) {
            uint i = k + get_local_id(0), y = i & (height - 1), x = i >> shift.y;
            if (x < columns && y < rows)
                to[x * pitch.x + y] = tile[y * (width + 1) + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
}
