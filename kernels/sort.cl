/* A merge sort of every line of an array. Built with -DWIDE and -DTILE=records, a power of two.
 *
 * sort_tiles() makes sorted runs of a tile each, merge_runs() doubles their length until a line is
 * one run, and unpack() turns records into results. If only the start of each sorted line is
 * wanted, select_least() first discards most of the rest. Records lie as [lines, length]. */
#include "records.clh"

/* An array of [outer, length, inner]; `shape` has outer * inner, the length and inner. With a size
 * of 0 in its format, it holds records already, and inner is 1. flip.x is for key_of(), and
 * flip.y reverses the order of NaN too, but rules out unpacking the values. */
#define SOURCE global const uchar *in, ulong4 shape, uint2 format, ulong2 flip
#define LINES shape.x
#define LENGTH shape.y
#define INNER shape.z

INLINE ulong offset_in(ulong4 shape, ulong line, ulong index)
{
    return INNER == 1 ? line * LENGTH + index
                      : (line / INNER * LENGTH + index) * INNER + line % INNER;
}

INLINE Record record_of(SOURCE, ulong line, ulong index)
{
    ulong at = offset_in(shape, line, index);
    if (!format.x)
        return ((global const Record *)in)[at];
    return RECORD(key_of(bits_at(in, at, format.x), format, flip.x) ^ flip.y, index);
}

#define RECORD_AT(line, index) record_of(in, shape, format, flip, line, index)

/* A task sorts a tile of one line. On a GPU, lines that are short share a tile, with 2^shift
 * records for each. */
KERNEL void sort_tiles(global Record *out, SOURCE, ulong tasks, uint shift, SLICE)
{
    local Record tile[TILE_SLOTS];
    ulong pieces = divide_up(LENGTH, TILE);
    EACH_TASK (task, tasks) {
        ulong first = pieces == 1 ? 0 : task % pieces * TILE;
#if IS_SERIAL
        ulong line = pieces == 1 ? task : task / pieces;
        uint count = min(LENGTH - first, (ulong)TILE);
        for (uint i = 0; i < count; i++)
            tile[i] = RECORD_AT(line, first + i);
        sort_tile(tile, count);
        for (uint i = 0; i < count; i++)
            out[line * LENGTH + first + i] = tile[i];
#else
        ulong first_line = pieces == 1 ? task * (TILE >> shift) : task / pieces;
        uint span = 1 << shift;
#pragma unroll
        for (uint k = 0; k < RUN; k++) {
            uint i = k * GROUP + get_local_id(0);
            ulong line = first_line + (i >> shift), index = first + (i & (span - 1));
            tile[SLOT(i)] = line < LINES && index < LENGTH ? RECORD_AT(line, index) : PADDING;
        }
        sort_tile(tile, span);
        for (uint i = get_local_id(0); i < TILE; i += GROUP) {
            ulong line = first_line + (i >> shift), index = first + (i & (span - 1));
            if (line < LINES && index < LENGTH)
                out[line * LENGTH + index] = tile[SLOT(i)];
        }
#endif
    }
}

#if IS_SERIAL
DEFINE_MERGE(merge_global, global)
#else
#define PROBE_SHIFT (GROUP >= 32 ? 4 : 1)
#if GROUP < 4
#error "a group needs an item for each probe"
#endif

/* split_merge() in global memory, for two values of `taken`. Each step of a search waits for the
 * memory, so the group takes few: it probes 2^PROBE_SHIFT evenly spaced points at once. */
INLINE ulong2 split_together(global const Record *runs, ulong begin, ulong middle, ulong end,
                             ulong2 taken, local uint *passed)
{
    ulong2 low = taken - min(taken, (ulong2)(end - middle));
    uint me = get_local_id(0), side = me % 2;
    ulong mine = side ? taken.y : taken.x, high = min(mine, middle - begin);
    for (int shift = (63 - clz(middle - begin)) / PROBE_SHIFT * PROBE_SHIFT; shift >= 0;
         shift -= PROBE_SHIFT) {
        if (me < 2)
            passed[me] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        ulong probe = (side ? low.y : low.x) + ((ulong)(me / 2 + 1) << shift) - 1;
        if (me < 2 << PROBE_SHIFT && probe < high &&
            !precedes(runs[middle + mine - 1 - probe], runs[begin + probe]))
            atomic_inc(passed + side);
        barrier(CLK_LOCAL_MEM_FENCE);
        low.x += (ulong)passed[0] << shift;
        low.y += (ulong)passed[1] << shift;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return low;
}
#endif

/* Merges pairs of runs of `width` records, a power of two. A task makes one tile of the result.
 * On a GPU `out` may be null, and the records' indices then go to `indices`. */
KERNEL void merge_runs(global Record *restrict out, global long *restrict indices,
                       global const Record *restrict in, ulong tasks, ulong length, ulong width,
                       SLICE)
{
#if !IS_SERIAL
    local Record tile[TILE_SLOTS];
    local uint passed[2];
#endif
    ulong pieces = divide_up(length, TILE);
    EACH_TASK (task, tasks) {
        ulong line = task / pieces * length, first = task % pieces * TILE;
        ulong begin = first & -(2 * width), middle = min(begin + width, length);
        ulong end = min(middle + width, length);
        uint count = min(end - first, (ulong)TILE);
        /* How much of the merge comes before this tile, and before the next one. */
        ulong2 taken = (ulong2)(first - begin, first - begin + count);
#if IS_SERIAL
        ulong2 splits = (ulong2)(split_merge(in + line, begin, middle, end, taken.x),
                                 split_merge(in + line, begin, middle, end, taken.y));
#else
        ulong2 splits = split_together(in + line, begin, middle, end, taken, passed);
#endif
        ulong a = line + begin + splits.x, b = line + middle + taken.x - splits.x;
        uint from_a = splits.y - splits.x;
#if IS_SERIAL
        merge_global(out + line + first, in, a, a + from_a, b, b + count - from_a);
#else
#pragma unroll
        for (uint k = 0; k < RUN; k++) {
            uint i = k * GROUP + get_local_id(0);
            tile[SLOT(i)] = i < count ? in[i < from_a ? a + i : b + i - from_a] : PADDING;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        merge_in_tile(tile, 0, from_a, count);
        for (uint i = get_local_id(0); i < count; i += GROUP) {
            Record record = tile[SLOT(i)];
            if (out)
                out[line + first + i] = record;
            else
                indices[line + first + i] = INDEX(record);
        }
#endif
    }
}

/* A task finds the `keep` least records of a chunk of a line, and keep is at most TILE / 4.
 *
 * It collects candidates in the tile. Whenever they grow many it sorts them and keeps the least,
 * and the last of those becomes the bar that later candidates must pass. Soon very few do. */
KERNEL void select_least(global Record *out, SOURCE, ulong chunk, uint keep, SLICE)
{
    local Record tile[TILE_SLOTS];
#if !IS_SERIAL
    local uint filled;
#endif
    uint me = get_local_id(0);
    ulong pieces = divide_up(LENGTH, chunk);
    EACH_TASK (task, LINES * pieces) {
        ulong line = task / pieces, first = task % pieces * chunk, end = min(first + chunk, LENGTH);
        Record bar = PADDING;
        uint count = 0;
#if IS_SERIAL
        for (ulong index = first; index < end;) {
            for (; index < end && count < 2 * keep + 8; index++) {
                Record record = RECORD_AT(line, index);
                if (precedes(record, bar))
                    tile[count++] = record;
            }
            sort_tile(tile, count);
            count = min(count, keep);
            bar = count == keep ? tile[keep - 1] : PADDING;
        }
#else
        if (me == 0)
            filled = 0;
        for (ulong round = first; round < end; round += TILE / 2) {
            Record mine[RUN / 2];
#pragma unroll
            for (uint k = 0; k < RUN / 2; k++) {
                ulong index = round + k * GROUP + me;
                mine[k] = index < end ? RECORD_AT(line, index) : PADDING;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
            for (uint k = 0; k < RUN / 2; k++) {
                if (precedes(mine[k], bar)) {
                    uint at = atomic_inc(&filled);
                    tile[SLOT(at)] = mine[k];
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            count = filled;
            /* The tile must always have room for a round in which every record passes. */
            if (count > TILE / 2 || round + TILE / 2 >= end) {
                for (uint i = count + me; i < TILE; i += GROUP)
                    tile[SLOT(i)] = PADDING;
                sort_tile(tile, max(1u << (32 - clz(count - 1)), (uint)RUN));
                count = min(count, keep);
                bar = count == keep ? tile[SLOT(keep - 1)] : PADDING;
                if (me == 0)
                    filled = count;
            }
        }
#endif
        for (uint i = me; i < keep; i += GROUP)
            out[task * keep + i] = i < count ? tile[SLOT(i)] : PADDING;
    }
}

/* Undoes key_of(). A key does not tell which zero or NaN it was made from, so those are read again.
 */
INLINE ulong bits_of(Record record, SOURCE, ulong line)
{
    ulong sign = sign_bit_of(format), key = KEY(record) ^ flip.x;
    if (format.y != FLOAT)
        return key ^ (format.y == SIGNED ? sign : 0);
    if (key == sign || KEY(record) == last_key(format))
        return bits_at(in, offset_in(shape, line, INDEX(record)), format.x);
    return key > sign ? key ^ sign : key ^ last_key(format);
}

/* Writes the first `keep` of each line's `pitch` records as [outer, keep, inner]. Either result may
 * be null. */
KERNEL void unpack(global uchar *values, global long *indices, global const Record *records, SOURCE,
                   ulong pitch, ulong keep, SLICE)
{
    EACH_RUN (first, run, 0, LINES * keep, INNER == 1 ? keep : INNER, ULONG_MAX) {
        ulong row = INNER == 1 ? first : first / INNER;
        ulong line = row / keep * INNER + first - row * INNER, rank = row % keep;
        for (ulong at = first; at < first + run; at++, rank += INNER == 1, line += INNER != 1) {
            Record record = records[line * pitch + rank];
            if (indices)
                indices[at] = INDEX(record);
            if (values)
                bits_put(values, at, format.x, bits_of(record, in, shape, format, flip, line));
        }
    }
}
