/* Moves an axis into the contiguous complex rows that VkFFT transforms, and back. Built with
 * -DT=c64 or -DT=c128.
 *
 * Both kernels turn planes of `rows` by `columns`, whose rows are `pitch` apart, into dense planes
 * of `columns` by `rows`. `first` is where this launch starts, and `items` where the last ends. */
#include "prelude.clh"

#define TILE 16

#define PARAMETERS                                                                                 \
    global VALUE(T) *to, global const PART(T) *from, int is_real, ulong rows, ulong columns,       \
        ulong pitch, ulong first, ulong items

VALUE(T) fetch(global const PART(T) *from, int is_real, ulong i)
{
    return is_real ? (VALUE(T))(from[i], 0) : vload2(i, from);
}

kernel void turn_thin(PARAMETERS)
{
    ulong i = first + get_global_id(0);
    if (i >= items)
        return;
    ulong line = i / rows, row = i - line * rows;
    ulong plane = line / columns, column = line - plane * columns;
    to[i] = fetch(from, is_real, (plane * rows + row) * pitch + column);
}

/* A work-group for each tile. */
kernel void turn_tiled(PARAMETERS)
{
    local VALUE(T) tile[TILE][TILE + 1];
    ulong across = (columns + TILE - 1) / TILE, down = (rows + TILE - 1) / TILE;
    ulong number = first / (TILE * TILE) + get_group_id(0), band = number / across;
    ulong plane = band / down;
    ulong top = (band - plane * down) * TILE, left = (number - band * across) * TILE;
    uint x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;

    if (top + y < rows && left + x < columns)
        tile[y][x] = fetch(from, is_real, (plane * rows + top + y) * pitch + left + x);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + x < rows && left + y < columns)
        to[(plane * columns + left + y) * rows + top + x] = tile[x][y];
}
