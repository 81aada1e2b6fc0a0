/* Every reduction; fold.h has the words. If lines have several parts, `reduce` leaves their folds
 * in `scratch`, and `merge` finishes.
 *
 * Which terms meet in which order follows from the Split, VECTOR and VECTORS, and never from where
 * the terms come from. So a fused chain gives the bits that its stored result would. */
#if GROUP == 1
#define WIDTH FOLD_WIDTH
#else
#define WIDTH 1
#endif
#include "terms.clh"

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
/* How many terms are computed at a time along lines. Several short lines can share a run. */
#define RUN (8 * FOLD_SERIAL_BLOCK)
#define TERMS_MAX (BLOCK * FOLD_STRIP)

#if HAS_INDEX
#define EACH_FIELD(X)                                                                              \
    UNROLLED for (uint v = 0; v < VALUES; v++) X(values[v], PART_TYPE) X(index, ulong)
#else
#define EACH_FIELD(X) UNROLLED for (uint v = 0; v < VALUES; v++) X(values[v], PART_TYPE)
#endif

INLINE void take_lane(Partial *partial, const Fold *fold, uint lane)
{
#define TAKE(field, type) partial->field = ((const type *)&fold->field)[lane];
    EACH_FIELD(TAKE)
}

/* From one line in the lanes of each of 16 folds, to those lines in the lanes of the first. Each
 * round packs two folds into one, in which a line has half as many lanes. */
INLINE void merge_lanes(Fold *folds)
{
    ROLLED for (uint count = WIDTH / 2; count; count /= 2) {
        ROLLED for (uint k = 0; k < count; k++) {
            Fold even, odd;
#define PACK(field, type)                                                                          \
    {                                                                                              \
        even.field = (WIDE(type))(folds[2 * k].field.even, folds[2 * k + 1].field.even);           \
        odd.field = (WIDE(type))(folds[2 * k].field.odd, folds[2 * k + 1].field.odd);              \
    }
            EACH_FIELD(PACK)
            fold_merge(&even, &odd);
            folds[k] = even;
        }
    }
}

/* Adds a block whose vectors are `gap` apart in `terms`, and `step` apart in their lines. Only
 * terms less than `left` past `place` exist. */
INLINE void add_block(Fold *fold, const Part *terms, uint gap, ulong place, uint step, uint left,
                      uint mode)
{
    Mask lane_places = step > 1 ? (Mask)(LANE_NUMBERS) : (Mask)0;
    Block block;
    block.step = step;
    block.first = place + CONVERT_WIDE(ulong, lane_places);
    block.is_full = left >= BLOCK * step;
    EACH_TERM {
        block.counts[i] = lane_places < (Mask)((int)(left - i * step));
        EACH_PART block.terms[i][p] = PARTS_AT(terms + p * TERMS_MAX + i * gap);
    }
    fold_add(fold, &block, mode);
}

/* Adds a part of each of `width` lines to a fold of its own, whose lanes take its terms in turn;
 * several lines must be joined, and fit in one run together. Or else adds each to a lane of its
 * own, walking them together to read memory in order. */
INLINE void add_part(Fold *folds, Part *room, ulong line, uint width, ulong start, ulong end,
                     uint mode, TERMS_PARAMETERS)
{
    bool is_along = MODE_HAS(FOLD_WALKS_ALONG);
    for (ulong place = start, count; (count = min(end - place, is_along ? (ulong)RUN : BLOCK));
         place += count) {
        /* A block that is not full is read past its end, which the operand might not allow. */
        bool is_whole_blocks = is_along && count % FOLD_SERIAL_BLOCK == 0;
        const Part *terms = is_whole_blocks ? find_run(line, place, TERMS) : 0;
        if (!terms) {
            ROLLED for (uint row = 0; row < (is_along ? 1 : count); row++)
                compute_run(room + row * FOLD_STRIP, TERMS_MAX, line, place + row,
                            is_along ? count * width : width, is_along, TERMS);
            terms = room;
        }
#if FOLD == FOLD_EXTREME
        if (count == RUN && place > start && !fold_may_change(folds, terms, RUN, mode))
            continue;
#endif
        /* The usual case has a loop of its own, in which nearly everything is a constant. */
        uint done = is_along ? count - count % FOLD_SERIAL_BLOCK : 0;
        ROLLED for (uint k = 0; k < width && done; k++) {
            Fold fold;
            if (place == start)
                fold_init(&fold);
            else
                fold = folds[k];
            ROLLED for (uint at = 0; at < done; at += FOLD_SERIAL_BLOCK)
                add_block(&fold, terms + k * count + at, WIDTH, place + at, WIDTH,
                          FOLD_SERIAL_BLOCK, mode);
            /* A shorter run is the line's last, after which no errors build up. */
            if (count == RUN) {
                fold_tidy(&fold);
            }
            folds[k] = fold;
        }
        uint fold_count = is_along ? width : divide_up(width, WIDTH);
        ROLLED for (uint k = 0; k < fold_count && done < count; k++) {
            add_block(folds + k, terms + done + k * (is_along ? count : WIDTH),
                      is_along ? WIDTH : FOLD_STRIP, place + done, is_along ? WIDTH : 1,
                      count - done, mode);
            fold_tidy(folds + k);
        }
    }
}

KERNEL void reduce(RESULTS, TERMS_PARAMETERS, SLICE)
{
    UNPACK_RESULTS;
    bool is_along = split.mode & FOLD_WALKS_ALONG;
    ulong strip = is_along ? WIDTH : FOLD_STRIP, tiles = divide_up(split.lines, strip);
    /* Lanes past the end are computed too, and stray subnormal numbers would make that slow. */
    Parts terms[PARTS * TERMS_MAX / WIDTH] = {0};
    Fold folds[FOLD_STRIP / WIDTH];
    uint together = is_along ? 1 : strip;
    if (is_along && split.parts == 1 && split.length < RUN && lines_are_joined(split.length, TERMS))
        together = RUN / split.length;

    EACH_TASK (task, tiles * split.parts) {
        ulong part = task / tiles, line = task % tiles * strip;
        ulong place = part * split.chunk, end = min(place + split.chunk, split.length);
        uint width = min(strip, split.lines - line);
        /* add_part() starts a fold itself, in registers, if its line has a whole block. */
        uint started = is_along && end - place >= FOLD_SERIAL_BLOCK ? width : 0;
        ROLLED for (uint k = started; k < (is_along ? WIDTH : divide_up(width, WIDTH)); k++)
            fold_init(&folds[k]);
        ROLLED for (uint k = 0; k < width; k += together)
            add_part(folds + k, (Part *)terms, line + k, min(together, width - k), place, end,
                     split.mode, TERMS);
        if (is_along)
            merge_lanes(folds);
        /* Vectorised, this would gather lanes and store under masks, which is far slower. */
        _Pragma("clang loop vectorize(disable) unroll(disable)")
        for (uint k = 0; k < width; k++) {
            Partial partial;
            take_lane(&partial, &folds[k / WIDTH], k % WIDTH);
            deliver(out, scratch, &split, line + k, part, &partial);
        }
    }
}

KERNEL void merge(RESULTS, SLICE)
{
    UNPACK_RESULTS;
    EACH_TASK (line, split.lines) {
        Fold fold, other;
        Partial partial;
        fold_init(&fold);
        for (ulong part = 0; part < split.parts; part++) {
            partial = ((global const Partial *)scratch)[line * split.parts + part];
#define SPREAD(field, type) other.field = partial.field;
            EACH_FIELD(SPREAD)
            fold_merge(&fold, &other);
            fold_tidy(&fold);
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
    UNPACK_RESULTS;
    uint mode = split.mode, step = split.lanes * VECTOR;
    EACH_TASK (task, tile_count(&split) * split.parts) {
        Piece piece;
        Cursor cursor;
        Fold fold;
        find_piece(&piece, &split, task, MODE_HAS(FOLD_WALKS_ALONG));
        cursor_start(&cursor, piece.line, TERMS);
        fold_init(&fold);
        ROLLED
        for (uint done = piece.lane * VECTOR; done < piece.length; done += VECTORS * step) {
            Block block;
            block.first = piece.start + done;
            block.step = step;
            compute_block(&block, &cursor, piece.length - done, TERMS);
            fold_add(&fold, &block, mode);
            fold_tidy(&fold);
        }
        merge_lanes(&fold, shared, &piece, split.lanes);
        if (piece.lane == 0 && piece.exists)
            deliver(out, scratch, &split, piece.line, piece.part, &fold);
    }
}

KERNEL void merge(RESULTS, SLICE)
{
    local Fold shared[GROUP];
    UNPACK_RESULTS;
    Split whole_lines = split;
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
