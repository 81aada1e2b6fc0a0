/* Every reduction; fold.h has the words. If lines have several parts, `reduce` leaves their folds in
 * `scratch`, and `merge` finishes.
 *
 * Which terms meet in which order follows from the Split, VECTOR and VECTORS, and never from where
 * the terms come from. So a fused chain gives the bits that its stored result would. */
#if GROUP == 1
#define WIDTH 16
#else
#define WIDTH 1
#endif
#include "terms.clh"

#define RESULTS global STORED(R) *out, global uchar *scratch, ulong8 packed_split

INLINE void deliver(global STORED(R) *out, global uchar *scratch, const Split *split, ulong line,
                    ulong part, const Partial *partial)
{
    if (split->parts > 1)
        ((global Partial *)scratch)[line * split->parts + part] = *partial;
    else
        fold_store(out, line, partial, split);
}

#if IS_SERIAL
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
/* Along a line, few enough terms at a time that memory is still being read while they are added. */
#define RUN (4 * FOLD_SERIAL_BLOCK)
#define TERMS_MAX (BLOCK * FOLD_STRIP)

#if HAS_INDEX
#define EACH_FIELD(X) UNROLLED for (uint v = 0; v < VALUES; v++) X(values[v], Part) X(index, ulong)
#else
#define EACH_FIELD(X) UNROLLED for (uint v = 0; v < VALUES; v++) X(values[v], Part)
#endif

INLINE void take_lane(Partial *partial, const Fold *fold, uint lane)
{
#define TAKE(field, type) partial->field = ((const type *)&fold->field)[lane];
    EACH_FIELD(TAKE)
}

/* Leaves the result in lane 0. Each round brings the odd lanes beside the even ones. */
INLINE void merge_lanes(Fold *fold)
{
    _Pragma("clang loop unroll(disable)") for (uint round = 0; round < 4; round++) {
        Fold odd;
#define HALVE(field, type)                                                                         \
    {                                                                                              \
        odd.field = fold->field.s13579bdf13579bdf;                                                 \
        fold->field = fold->field.s02468ace02468ace;                                               \
    }
        EACH_FIELD(HALVE)
        fold_merge(fold, &odd);
    }
}

/* Along a line, a vector's lanes take its terms in turn. Across lines, each lane has one line, and
 * a strip of them is walked together, so that memory is read in order. */
KERNEL void reduce(RESULTS, TERMS_PARAMETERS, SLICE)
{
    Split split = SPLIT_OF(packed_split);
    uint mode = split.mode;
    bool is_along = MODE_HAS(FOLD_WALKS_ALONG);
    ulong strip = is_along ? 1 : FOLD_STRIP, tiles = divide_up(split.lines, strip);
    Mask lane_places = is_along ? (Mask)(LANE_NUMBERS) : (Mask)0;
    Part terms[PARTS * TERMS_MAX] = {0};
    Fold folds[FOLD_STRIP / WIDTH];

    EACH_TASK (task, tiles * split.parts) {
        ulong part = split.parts > 1 ? task / tiles : 0, line = (task - part * tiles) * strip;
        ulong place = part * split.chunk, end = min(place + split.chunk, split.length);
        uint width = min(strip, split.lines - line), vectors = divide_up(width, WIDTH);
        for (uint k = 0; k < vectors; k++)
            fold_init(&folds[k]);

        for (uint count; (count = min(end - place, is_along ? (ulong)RUN : BLOCK)); place += count) {
            for (uint row = 0; row < (is_along ? 1 : count); row++)
                compute_run(terms + row * FOLD_STRIP, TERMS_MAX, line, place + row,
                            is_along ? count : width, is_along, TERMS);
            for (uint k = 0; k < (is_along ? divide_up(count, BLOCK * WIDTH) : vectors); k++) {
                uint done = is_along ? k * BLOCK * WIDTH : 0;
                const Part *from = terms + (is_along ? done : k * WIDTH);
                Block block;
                block.step = is_along ? WIDTH : 1;
                block.first = place + done + CONVERT_WIDE(ulong, lane_places);
                block.is_full = count - done >= BLOCK * block.step;
                EACH_TERM {
                    block.counts[i] = lane_places < (Mask)((int)(count - done - i * block.step));
                    EACH_PART block.terms[i][p] =
                        vload16(0, from + p * TERMS_MAX + i * (is_along ? WIDTH : FOLD_STRIP));
                }
                fold_add(&folds[is_along ? 0 : k], &block, mode);
            }
        }

        if (is_along)
            merge_lanes(&folds[0]);
        for (uint k = 0; k < width; k++) {
            Partial partial;
            take_lane(&partial, &folds[k / WIDTH], k % WIDTH);
            deliver(out, scratch, &split, line + k, part, &partial);
        }
    }
}

KERNEL void merge(RESULTS, SLICE)
{
    Split split = SPLIT_OF(packed_split);
    EACH_TASK (line, split.lines) {
        Fold fold, other;
        Partial partial;
        fold_init(&fold);
        for (ulong part = 0; part < split.parts; part++) {
            partial = ((global const Partial *)scratch)[line * split.parts + part];
#define SPREAD(field, type) other.field = partial.field;
            EACH_FIELD(SPREAD)
            fold_merge(&fold, &other);
        }
        take_lane(&partial, &fold, 0);
        fold_store(out, line, &partial, &split);
    }
}
#else
/* Leaves the result in lane 0. */
INLINE void merge_lanes(Fold *fold, local Fold *shared, const Piece *piece, uint lanes)
{
    uint me = get_local_id(0);
    for (uint reach = lanes / 2; reach; reach /= 2) {
        if (piece->lane >= reach && piece->lane < 2 * reach)
            shared[me] = *fold;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (piece->lane < reach) {
            Fold other = shared[me + reach * piece->spacing];
            fold_merge(fold, &other);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL void reduce(RESULTS, TERMS_PARAMETERS, SLICE)
{
    local Fold shared[GROUP];
    Split split = SPLIT_OF(packed_split);
    uint mode = split.mode, step = split.lanes * VECTOR;
    EACH_TASK (task, tile_count(&split) * split.parts) {
        Piece piece;
        Cursor cursor;
        Fold fold;
        find_piece(&piece, &split, task, MODE_HAS(FOLD_WALKS_ALONG));
        cursor_start(&cursor, piece.line, TERMS);
        fold_init(&fold);
        _Pragma("unroll 1")
        for (uint done = piece.lane * VECTOR; done < piece.length; done += VECTORS * step) {
            Block block;
            block.first = piece.start + done;
            block.step = step;
            compute_block(&block, &cursor, piece.length - done, TERMS);
            fold_add(&fold, &block, mode);
        }
        merge_lanes(&fold, shared, &piece, split.lanes);
        if (piece.lane == 0 && piece.exists)
            deliver(out, scratch, &split, piece.line, piece.part, &fold);
    }
}

KERNEL void merge(RESULTS, SLICE)
{
    local Fold shared[GROUP];
    Split split = SPLIT_OF(packed_split), whole_lines = split;
    whole_lines.parts = 1;
    EACH_TASK (task, tile_count(&split)) {
        Piece piece;
        Fold fold;
        find_piece(&piece, &whole_lines, task, true);
        fold_init(&fold);
        global const Fold *partials = (global const Fold *)scratch + piece.line * split.parts;
        _Pragma("unroll 4")
        for (uint part = piece.lane; part < (piece.exists ? split.parts : 0); part += split.lanes) {
            Fold other = partials[part];
            fold_merge(&fold, &other);
        }
        merge_lanes(&fold, shared, &piece, split.lanes);
        if (piece.lane == 0 && piece.exists)
            fold_store(out, piece.line, &fold, &split);
    }
}
#endif
