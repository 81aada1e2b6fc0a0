/* Turns the indices of the `keep` best elements of each line into a permutation of the whole line,
 * in which they come first or, if `is_mirrored`, last. Every other index stays in its place, unless
 * that is needed for one of the best: it then moves to a place that one of those has left.
 *
 * `best` is [outer, keep, inner] and the result [outer, length, inner], with `shape` as in sort.cl.
 */
#include "bits.clh"

#define PARAMETERS                                                                                 \
    global long *out, global const long *best, ulong4 shape, ulong keep, uint is_mirrored, SLICE
#define LENGTH shape.y
#define INNER shape.z
/* Between a position in a line and its distance from the end that gets the best. */
#define MIRRORED(position) (is_mirrored ? LENGTH - 1 - (position) : (position))

KERNEL void place_best(PARAMETERS)
{
    EACH_RUN (first, run, 0, shape.x * LENGTH, INNER == 1 ? LENGTH : INNER, ULONG_MAX) {
        ulong row = INNER == 1 ? first : first / INNER, position = row % LENGTH;
        ulong line = row / LENGTH * keep * INNER + first - row * INNER;
        for (ulong at = first; at < first + run; at++, position += INNER == 1, line += INNER != 1) {
            ulong rank = MIRRORED(position);
            out[at] = rank < keep ? best[line + rank * INNER] : position;
        }
    }
}

/* An item takes one of the first `keep` indices. If that is not among the best, it asks which index
 * took its place, and then which took that one's, until it comes to a place beyond the best. No two
 * such chains meet, since the best are all different. */
KERNEL void place_displaced(PARAMETERS)
{
    EACH_ITEM (at, shape.x * keep) {
        ulong column = at % INNER, mine = at / INNER % keep, slab = at / INNER / keep;
        global const long *line = best + slab * keep * INNER + column;
        bool is_displaced = true;
        for (ulong rank = 0; rank < keep; rank++)
            is_displaced &= MIRRORED(line[rank * INNER]) != mine;
        if (!is_displaced)
            continue;
        ulong place = mine;
        while (place < keep)
            place = MIRRORED(line[place * INNER]);
        out[(slab * LENGTH + MIRRORED(place)) * INNER + column] = MIRRORED(mine);
    }
}
