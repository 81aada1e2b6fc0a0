/* The table is [outer, length, inner] and the output [outer, picks, inner]. Built with -DBITS=a
 * type of the elements' size. */
#include "share.clh"

enum {
    RAISE,
    WRAP,
    CLIP,
};

/* Every index gives a position inside the table, even one that the host has ruled out. */
INLINE ulong position_of(global const uchar *indices, ulong i, uint bytes, uint has_sign, uint mode,
                         ulong length)
{
    ulong index = bytes == 1   ? indices[i]
                  : bytes == 2 ? ((global const ushort *)indices)[i]
                  : bytes == 4 ? ((global const uint *)indices)[i]
                               : ((global const ulong *)indices)[i];
    ulong sign_bit = (ulong)has_sign << (8 * bytes - 1);
    if (index & sign_bit) {
        ulong from_end = ~index & (sign_bit - 1);
        if (mode == CLIP)
            return 0;
        return length - 1 - (from_end < length ? from_end : from_end % length);
    }
    if (index < length)
        return index;
    return mode == WRAP ? index % length : length - 1;
}

KERNEL void take(global BITS *restrict out, global const BITS *restrict table,
                 global const uchar *restrict indices, ulong count, ulong length, ulong picks,
                 ulong inner, uint index_bytes, uint has_sign, uint mode, SLICE)
{
    EACH_RUN (at, run, 0, count, inner == 1 ? picks : inner, ULONG_MAX) {
        ulong row = at / inner, pick = row % picks;
        global const BITS *slab = table + row / picks * length * inner + at % inner;
        if (inner == 1) {
            for (ulong k = 0; k < run; k++)
                out[at + k] =
                    slab[position_of(indices, pick + k, index_bytes, has_sign, mode, length)];
        } else {
            slab += position_of(indices, pick, index_bytes, has_sign, mode, length) * inner;
            for (ulong k = 0; k < run; k++)
                out[at + k] = slab[k];
        }
    }
}
