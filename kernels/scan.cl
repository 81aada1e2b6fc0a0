/* Cumulative sums and products; fold.h has the words. If lines have several parts, reduce.cl has
 * left their folds in `scratch`. The result is [outer, length, inner], and one longer with
 * FOLD_ADDS_INITIAL. */
#define WIDTH 1
#include "terms.clh"

/* Where a line's term 0 goes. */
INLINE ulong first_result(const Split *split, ulong line)
{
    ulong initial = (split->mode & FOLD_ADDS_INITIAL) != 0, outer = line / split->inner;
    return (outer * (split->length + initial) + initial - outer) * split->inner + line;
}

/* Starts a line's part with every lanes-th of the earlier parts, and writes the initial value. */
INLINE void start_part(Fold *fold, global STORED(R) *out, global const uchar *scratch,
                       const Split *split, ulong line, ulong part, uint lane)
{
    if (part == 0 && lane == 0 && (split->mode & FOLD_ADDS_INITIAL)) {
        Part neutral[] = {NEUTRAL(0), NEUTRAL(1)};
        store_value(out, first_result(split, line) - split->inner, neutral);
    }
    for (ulong earlier = lane; earlier < part; earlier += split->lanes) {
        Fold other = ((global const Fold *)scratch)[line * split->parts + earlier];
        fold_merge(fold, &other);
    }
}

#if IS_SERIAL
#define TERMS_BETWEEN_TIDYING 128
#define VECTORISED _Pragma("clang loop interleave_count(1) unroll(disable)")

/* Many folds, with an array for each field, so that loops over them vectorise. */
typedef struct {
    Part values[VALUES][FOLD_STRIP];
#if HAS_INDEX
    ulong index[FOLD_STRIP];
#endif
} Strip;

INLINE void strip_get(Fold *fold, const Strip *strip, ulong k)
{
    UNROLLED for (uint v = 0; v < VALUES; v++)
        fold->values[v] = strip->values[v][k];
#if HAS_INDEX
    fold->index = strip->index[k];
#endif
}

INLINE void strip_put(Strip *strip, ulong k, const Fold *fold)
{
    UNROLLED for (uint v = 0; v < VALUES; v++)
        strip->values[v][k] = fold->values[v];
#if HAS_INDEX
    strip->index[k] = fold->index;
#endif
}

INLINE void add_term(Fold *fold, const Part *terms, ulong k)
{
    Part term[PARTS];
    EACH_PART term[p] = terms[p * FOLD_STRIP + k];
    fold_add_one(fold, term);
}

INLINE void store_result(global STORED(R) *out, ulong at, const Fold *fold, const Split *split)
{
    Part value[PARTS];
    fold_value(value, fold, split, 0);
    store_value(out, at, value);
}

INLINE void neutralise_nan(Part *terms, ulong count)
{
    ROLLED for (ulong k = 0; k < count; k++) {
        Part term[PARTS];
        EACH_PART term[p] = terms[p * FOLD_STRIP + k];
        EACH_PART terms[p * FOLD_STRIP + k] = is_number(term) ? term[p] : NEUTRAL(p);
    }
}

/* Lines that lie side by side are walked together, so that memory is read in order. */
KERNEL void scan(RESULTS, TERMS_PARAMETERS, SLICE)
{
    UNPACK_RESULTS;
    bool is_along = split.mode & FOLD_WALKS_ALONG;
    ulong band = is_along ? 1 : split.inner, strips = divide_up(band, FOLD_STRIP);
    ulong tiles = split.lines / band * strips;
    Part terms[PARTS * FOLD_STRIP];
    Strip strip;
    /* Making a float from its fold is worth a vectorised loop. An integer is its fold already. */
    bool stores_at_once = IS_INTEGER(T) && is_along;

    EACH_TASK (task, tiles * split.parts) {
        ulong part = task / tiles, tile = task % tiles, column = tile % strips * FOLD_STRIP;
        ulong line = tile / strips * band + column, width = min(band - column, (ulong)FOLD_STRIP);
        ulong place = part * split.chunk, end = min(place + split.chunk, split.length);
        ulong at = first_result(&split, line) + place * split.inner;
        Fold fold, other;
        fold_init(&fold);
        ROLLED for (ulong k = 0; k < width; k++) {
            fold_init(&fold);
            start_part(&fold, out, scratch, &split, line + k, part, 0);
            strip_put(&strip, k, &fold);
        }

        /* In each round the strip gets the folds of `count` results, which are `gap` apart. */
        while (place < end) {
            ulong steps = is_along ? min(end - place, (ulong)TERMS_BETWEEN_TIDYING) : 1;
            ulong count = is_along ? steps : width, gap = is_along ? split.inner : 1;
            compute_run(terms, FOLD_STRIP, line, place, count, is_along, TERMS);
            if (split.mode & FOLD_SKIPS_NAN)
                neutralise_nan(terms, count);
            if (is_along) {
                _Pragma("unroll 4") for (ulong k = 0; k < count; k++) {
                    add_term(&fold, terms, k);
                    if (stores_at_once)
                        store_result(out, at + k * gap, &fold, &split);
                    else
                        strip_put(&strip, k, &fold);
                }
                fold_tidy(&fold);
            } else {
                VECTORISED for (ulong k = 0; k < count; k++) {
                    strip_get(&other, &strip, k);
                    add_term(&other, terms, k);
                    strip_put(&strip, k, &other);
                }
            }
            VECTORISED for (ulong k = 0; k < (stores_at_once ? 0 : count); k++) {
                strip_get(&other, &strip, k);
                store_result(out, at + k * gap, &other, &split);
            }
            place += steps;
            at += steps * split.inner;
            if (is_along || place % TERMS_BETWEEN_TIDYING)
                continue;
            ROLLED for (ulong k = 0; k < width; k++) {
                strip_get(&other, &strip, k);
                fold_tidy(&other);
                strip_put(&strip, k, &other);
            }
        }
    }
}
#else
/* Leaves in `shared` the fold of each lane and those before it. */
INLINE void scan_lanes(Fold *fold, local Fold *shared, const Piece *piece, uint lanes)
{
    uint me = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[me] = *fold;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = 1; reach < lanes; reach *= 2) {
        if (piece->lane >= reach) {
            Fold other = shared[me - reach * piece->spacing];
            fold_merge(fold, &other);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[me] = *fold;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* In each round a lane scans BLOCK consecutive terms, an odd number, to spread over the memory
 * banks. They pass through `tile`, so that the lanes read and write global memory side by side. */
KERNEL void scan(RESULTS, TERMS_PARAMETERS, SLICE)
{
    local Part tile[GROUP * BLOCK][PARTS];
    local Fold shared[GROUP];
    UNPACK_RESULTS;
    uint me = get_local_id(0), lanes = split.lanes, mode = split.mode;

    EACH_TASK (task, tile_count(&split) * split.parts) {
        Piece piece;
        Cursor cursor;
        Fold fold, other;
        find_piece(&piece, &split, task, MODE_HAS(FOLD_WALKS_ALONG));
        cursor_start(&cursor, piece.line, TERMS);
        uint first = me - piece.lane * piece.spacing, last = first + (lanes - 1) * piece.spacing;
        uint origin = MODE_HAS(FOLD_WALKS_ALONG) ? first * BLOCK : first;
#define IN_TURN tile[origin + (i * lanes + piece.lane) * piece.spacing][p]
#define IN_A_ROW tile[origin + (piece.lane * BLOCK + i) * piece.spacing][p]
        ulong at = first_result(&split, piece.line) + piece.start * split.inner;
        fold_init(&fold);
        if (piece.exists)
            start_part(&fold, out, scratch, &split, piece.line, piece.part, piece.lane);
        scan_lanes(&fold, shared, &piece, lanes);
        Fold carry = shared[last];

        for (uint done = piece.lane; done - piece.lane < split.chunk; done += lanes * BLOCK) {
            Block block;
            block.first = piece.start + done;
            block.step = lanes;
            compute_block(&block, &cursor, sub_sat(piece.length, done), TERMS);
            block_neutralise(&block, mode);
            EACH_TERM EACH_PART IN_TURN = block.terms[i][p];
            barrier(CLK_LOCAL_MEM_FENCE);
            fold_init(&fold);
            EACH_TERM {
                EACH_PART block.terms[i][p] = IN_A_ROW;
                fold_add_one(&fold, block.terms[i]);
            }
            scan_lanes(&fold, shared, &piece, lanes);

            fold = carry;
            if (piece.lane) {
                other = shared[me - piece.spacing];
                fold_merge(&fold, &other);
            }
            other = shared[last];
            fold_merge(&carry, &other);
            EACH_TERM {
                fold_add_one(&fold, block.terms[i]);
                fold_value(block.terms[i], &fold, &split, 0);
                EACH_PART IN_A_ROW = block.terms[i][p];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            EACH_TERM {
                EACH_PART block.terms[i][p] = IN_TURN;
                if (done + i * lanes < piece.length)
                    store_value(out, at + (done + i * lanes) * split.inner, block.terms[i]);
            }
        }
    }
}
#endif
