/* Built with -DT=dtype and -DS=dtype to add in. If lines have several parts, sum.cl has left their
 * totals in `scratch`. */
#include "lines.clh"
#include "total.clh"

#if IS_INTEGER(T)
#define R S
#else
#define R T
#endif

INLINE Total total_of_earlier_parts(global const Total *partials, Split split, Piece piece, uint k)
{
    Total total = total_zero();
    for (ulong part = piece.lane; part < piece.part && piece.width; part += split.lanes)
        total = total_merge(total, partials[(piece.line + k) * split.parts + part]);
    return total;
}

#if IS_SERIAL
#define TERMS_BETWEEN_TIDYING 128

/* The halves of a total are kept apart here. As a struct, x86-64 has them share a register, and
 * each sum then waits for the last correction. */
INLINE Term advance(Term *high, Term *low, Term term)
{
    *low += lost_in_sum(*high, term);
    *high += term;
    return *high + correction_from(*low);
}

INLINE void scan_strip(global STORED(R) *restrict out, global const STORED(T) *restrict in,
                       global const Total *partials, Split split, Piece piece, ulong width)
{
    Term highs[STRIP], lows[STRIP];
    for (uint k = 0; k < width; k++) {
        Total total = total_of_earlier_parts(partials, split, piece, k);
        highs[k] = total.high;
        lows[k] = total.low;
    }
    for (ulong row = 0, at = piece.start; row < piece.length;) {
        ulong stop = min(piece.length, row + TERMS_BETWEEN_TIDYING);
        for (; row < stop; row++, at += split.inner)
            for (ulong k = 0; k < width; k++)
                STORE(R, out, at + k, advance(highs + k, lows + k, term_at(in, at + k)));
        for (ulong k = 0; k < width; k++) {
            Total total = total_tidy((Total){highs[k], lows[k]});
            highs[k] = total.high;
            lows[k] = total.low;
        }
    }
}

KERNEL void cumsum(global STORED(R) *out, global const uchar *scratch, global const STORED(T) *in,
                   ulong8 packed_split, SLICE)
{
    global const Total *partials = (global const Total *)scratch;
    Split split = split_of(packed_split);
    EACH_TASK (task, task_count(split)) {
        Piece piece = piece_of(split, task);
        /* With a constant width, the total stays in registers. */
        if (piece.width == 1)
            scan_strip(out, in, partials, split, piece, 1);
        else
            scan_strip(out, in, partials, split, piece, piece.width);
    }
}
#else
/* How many consecutive terms a lane takes in a round. Odd, to spread over the memory banks. */
#define RUN (BYTES(S) == 16 ? 3 : 7)

/* Leaves in `shared` the total of each lane and those before it. */
INLINE void scan_lanes(Total total, local Total *shared, Piece piece, uint lanes)
{
    uint me = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[me] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = 1; reach < lanes; reach *= 2) {
        if (piece.lane >= reach)
            total = total_merge(shared[me - reach * piece.spacing], total);
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[me] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* Terms pass through `tile`, so that the lanes read and write memory side by side. */
KERNEL void cumsum(global STORED(R) *out, global const uchar *scratch, global const STORED(T) *in,
                   ulong8 packed_split, SLICE)
{
    local Term tile[GROUP * RUN];
    local Total shared[GROUP];
    Split split = split_of(packed_split);
    uint me = get_local_id(0), lanes = split.lanes;

    EACH_TASK (task, task_count(split)) {
        Piece piece = piece_of(split, task);
        uint first = me - piece.lane * piece.spacing, last = first + (lanes - 1) * piece.spacing;
        local Term *line = tile + (split.inner == 1 ? first * RUN : first);
        local Term *mine = line + piece.lane * RUN * piece.spacing;
        scan_lanes(total_of_earlier_parts((global const Total *)scratch, split, piece, 0), shared,
                   piece, lanes);
        Total carry = shared[last];

        for (ulong done = 0; done < split.chunk; done += lanes * RUN) {
            for (uint k = 0, i = piece.lane; k < RUN; k++, i += lanes)
                line[i * piece.spacing] = done + i < piece.length
                                              ? term_at(in, piece.start + (done + i) * split.inner)
                                              : (Term)0;
            barrier(CLK_LOCAL_MEM_FENCE);
            Total total = total_zero();
            for (uint k = 0; k < RUN; k++)
                total = total_add(total, mine[k * piece.spacing]);
            scan_lanes(total, shared, piece, lanes);

            total = carry;
            if (piece.lane)
                total = total_merge(carry, shared[me - piece.spacing]);
            carry = total_merge(carry, shared[last]);
            for (uint k = 0; k < RUN; k++) {
                total = total_add(total, mine[k * piece.spacing]);
                mine[k * piece.spacing] = total_value(total);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint k = 0, i = piece.lane; k < RUN; k++, i += lanes)
                if (done + i < piece.length)
                    STORE(R, out, piece.start + (done + i) * split.inner, line[i * piece.spacing]);
        }
    }
}
#endif
