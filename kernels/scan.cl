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

INLINE void advance(Fold *fold, const Part *terms, global STORED(R) *out, ulong at,
                    const Split *split)
{
    Part term[PARTS];
    EACH_PART term[p] = terms[p * FOLD_STRIP];
    bool skips = (split->mode & FOLD_SKIPS_NAN) && !is_number(term);
    EACH_PART term[p] = skips ? NEUTRAL(p) : term[p];
    fold_add_one(fold, term);
    fold_value(term, fold, split, 0);
    store_value(out, at, term);
}

/* Lines that lie side by side are walked together, so that memory is read in order. */
KERNEL void scan(RESULTS, TERMS_PARAMETERS, SLICE)
{
    UNPACK_RESULTS;
    bool is_along = split.mode & FOLD_WALKS_ALONG;
    ulong band = is_along ? 1 : split.inner, strips = divide_up(band, FOLD_STRIP);
    ulong tiles = split.lines / band * strips;
    Part terms[PARTS * FOLD_STRIP];
    Fold folds[FOLD_STRIP];

    EACH_TASK (task, tiles * split.parts) {
        ulong part = task / tiles, tile = task % tiles, column = tile % strips * FOLD_STRIP;
        ulong line = tile / strips * band + column, width = min(band - column, (ulong)FOLD_STRIP);
        ulong place = part * split.chunk, end = min(place + split.chunk, split.length);
        ulong at = first_result(&split, line) + place * split.inner;
        for (ulong k = 0; k < width; k++) {
            fold_init(&folds[k]);
            start_part(&folds[k], out, scratch, &split, line + k, part, 0);
        }

        while (place < end) {
            ulong count = is_along ? min(end - place, (ulong)TERMS_BETWEEN_TIDYING) : 1;
            compute_run(terms, FOLD_STRIP, line, place, is_along ? count : width, is_along, TERMS);
            if (is_along) {
                Fold fold = folds[0]; /* in registers */
                for (ulong i = 0; i < count; i++)
                    advance(&fold, terms + i, out, at + i * split.inner, &split);
                folds[0] = fold;
            } else {
                for (ulong k = 0; k < width; k++)
                    advance(&folds[k], terms + k, out, at + k, &split);
            }
            place += count;
            at += count * split.inner;
            for (ulong k = 0; k < width && (is_along || place % TERMS_BETWEEN_TIDYING == 0); k++) {
                fold_tidy(&folds[k]);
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
