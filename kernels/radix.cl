/* A stable radix sort of long lines, for a GPU. Built with -DT=dtype, -DRUN=elements for each item,
 * and -DHAS_ORDER=1 if their indices are wanted.
 *
 * A pass orders the elements by one digit of their keys, starting from the lowest. A digit has
 * GROUP values, so each item of a group looks after one. count_digits() counts them in each tile,
 * and distribute() works out from those counts where a tile's elements go. No group waits for
 * another. The elements travel as they are, and so keep the bits of their zeros and NaNs.
 *
 * Elements lie as [lines, length], and counts as [lines, tiles + 1, GROUP]. */
#include "bits.clh"

#if BYTES(T) == 8
#define Bits ulong
#elif BYTES(T) == 4
#define Bits uint
#elif BYTES(T) == 2
#define Bits ushort
#else
#define Bits uchar
#endif

#define TILE (GROUP * RUN)
#define UNROLLED _Pragma("unroll")
#define EACH_OF_RUN UNROLLED for (uint k = 0; k < RUN; k++)

/* `flip` is as for SOURCE in sort.cl, and `shift` is where the digit starts in a key. */
#define DIGIT ulong2 flip, uint shift
#define SHAPE ulong lines, ulong length, uint tiles

INLINE uint digit_of(Bits bits, DIGIT)
{
    Bits key = key_of(bits, (uint2)(BYTES(T), KIND(T)), flip.x) ^ flip.y;
    return key >> shift & (GROUP - 1);
}

KERNEL void count_digits(global uint *restrict counts, global const Bits *restrict in, SHAPE, DIGIT,
                         SLICE)
{
    local uint found[GROUP];
    uint me = get_local_id(0);
    EACH_TASK (task, lines * tiles) {
        ulong line = task / tiles, first = (task - line * tiles) * TILE;
        uint count = min(length - first, (ulong)TILE);
        global const Bits *from = in + line * length + first;
        Bits mine[RUN];
        EACH_OF_RUN mine[k] = k * GROUP + me < count ? from[k * GROUP + me] : 0;
        found[me] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN {
            if (k * GROUP + me < count)
                atomic_inc(found + digit_of(mine[k], flip, shift));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        counts[(task + line) * GROUP + me] = found[me];
    }
}

/* The items form teams of neighbours. A team's members have a bit each in half a word. */
#define TEAM 16
#define TEAMS (GROUP / TEAM)
#define MEMBERS ((1u << TEAM) - 1)

/* The sum of `own` over the items before this one. `shared` has GROUP + TEAMS elements. */
INLINE uint2 sum_before(uint2 own, local uint2 *shared)
{
    uint me = get_local_id(0), team = me / TEAM, member = me % TEAM;
    uint2 sum = 0;
    shared[me] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint i = 0; i < TEAM - 1; i++)
        sum += i < member ? shared[team * TEAM + i] : (uint2)0;
    if (member == TEAM - 1)
        shared[GROUP + team] = sum + own;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint i = 0; i < TEAMS; i++)
        sum += i < team ? shared[GROUP + i] : (uint2)0;
    return sum;
}

/* Replaces each count with the sum of those in the line's earlier tiles, and puts the totals in the
 * extra row. A task takes two digits, and each item a stretch of the tiles. */
KERNEL void sum_counts(global uint2 *counts, SHAPE, SLICE)
{
    local uint2 shared[GROUP + TEAMS];
    uint me = get_local_id(0), pairs = GROUP / 2, stretch = (tiles + GROUP - 1) / GROUP;
    uint begin = min(me * stretch, tiles), end = min(begin + stretch, tiles);
    EACH_TASK (task, lines * pairs) {
        global uint2 *column = counts + task / pairs * (tiles + 1) * pairs + task % pairs;
        uint2 own = 0;
#pragma unroll 8
        for (uint tile = begin; tile < end; tile++)
            own += column[tile * pairs];
        uint2 sum = sum_before(own, shared);
#pragma unroll 8
        for (uint tile = begin; tile < end; tile++) {
            uint2 count = column[tile * pairs];
            column[tile * pairs] = sum;
            sum += count;
        }
        if (me == GROUP - 1)
            column[tiles * pairs] = sum;
    }
}

/* How many elements with this item's digit lie in the line's earlier tiles (x), and in all (y).
 * Adding up a few tiles' counts here is quicker than a launch of sum_counts(). */
INLINE uint2 look_up_counts(global const uint *counts, uint tile, uint tiles, uint are_summed)
{
    counts += get_local_id(0);
    if (are_summed)
        return (uint2)(counts[tile * GROUP], counts[tiles * GROUP]);
    uint2 sums = 0;
#pragma unroll 16
    for (uint other = 0; other < tiles; other++) {
        uint count = counts[other * GROUP];
        sums += (uint2)(other < tile ? count : 0, count);
    }
    return sums;
}

/* Each team has a tally for each digit. The gap puts two teams' tallies in different banks. */
#define TALLY(team, digit) ((team) * (GROUP + 1) + (digit))

/* Every item brings one element, and learns how many with that digit its team has had before it.
 *
 * A tally's high half counts them, and in its low half each member marks that it has one now. The
 * marks show who comes first, whatever order the atomics took. The first member then subtracts
 * them, which may happen before or after the others' additions of the next round. */
INLINE uint rank_in_team(local uint *tally)
{
    uint member = get_local_id(0) % TEAM;
    atomic_add(tally, (1u << TEAM) + (1u << member));
    barrier(CLK_LOCAL_MEM_FENCE);
    uint seen = *tally, marks = seen & MEMBERS;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!(marks & ((1u << member) - 1)))
        atomic_sub(tally, marks);
    return (seen >> TEAM) - popcount(marks >> member);
}

/* Writes the first `keep` of each line in the new order. A tile is first put in order in local
 * memory, so that neighbouring items write neighbouring elements.
 *
 * Each element's index moves with it: from `order_in`, or its position if that is null, to `order`
 * or, in the last pass, to `indices`. Any of the three results may be null. */
KERNEL void distribute(global Bits *restrict out, global uint *restrict order,
                       global long *restrict indices, global const Bits *restrict in,
                       global const uint *restrict order_in, global const uint *restrict counts,
                       SHAPE, DIGIT, uint are_summed, ulong keep, SLICE)
{
    local union {
        uint tallies[TALLY(TEAMS, 0)];
        Bits elements[TILE];
        uint order[TILE];
    } room;
    local uint2 shared[GROUP + TEAMS];
    local uint moves[GROUP]; /* from a place in the ordered tile to one in the line, by digit */
    uint me = get_local_id(0), team = me / TEAM;
    /* A team reads a stretch of the tile, one element for each member at a time. */
#define POSITION(k) (team * TEAM * RUN + (k) * TEAM + me % TEAM)

    EACH_TASK (task, lines * tiles) {
        ulong line = task / tiles;
        uint tile = task - line * tiles, first = tile * TILE;
        uint count = min(length - first, (ulong)TILE);
        ulong from = line * length + first, to = line * keep;
        Bits mine[RUN];
        EACH_OF_RUN mine[k] = POSITION(k) < count ? in[from + POSITION(k)] : 0;
        uint2 in_line =
            look_up_counts(counts + line * (tiles + 1) * GROUP, tile, tiles, are_summed);
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (uint t = 0; t < TEAMS; t++)
            room.tallies[TALLY(t, me)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        /* A rank shares a register with its digit. What is past the end gets the last ranks. */
        uint ranks[RUN];
        EACH_OF_RUN {
            uint digit = POSITION(k) < count ? digit_of(mine[k], flip, shift) : GROUP - 1;
            ranks[k] = rank_in_team(&room.tallies[TALLY(team, digit)]) * GROUP + digit;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        /* Each tally becomes the place in the ordered tile where its elements start. */
        uint in_tile = 0;
        UNROLLED for (uint t = 0; t < TEAMS; t++)
            in_tile += room.tallies[TALLY(t, me)] >> TEAM;
        uint2 lesser = sum_before((uint2)(in_tile, in_line.y), shared);
        uint start = lesser.x;
        moves[me] = lesser.y + in_line.x - start;
        UNROLLED for (uint t = 0; t < TEAMS; t++) {
            uint tallied = room.tallies[TALLY(t, me)] >> TEAM;
            room.tallies[TALLY(t, me)] = start;
            start += tallied;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN ranks[k] = ranks[k] / GROUP + room.tallies[TALLY(team, ranks[k] % GROUP)];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN room.elements[ranks[k]] = mine[k];

        uint origins[RUN], places[RUN];
        EACH_OF_RUN {
            bool is_stored = order_in && POSITION(k) < count;
            origins[k] = is_stored ? order_in[from + POSITION(k)] : first + POSITION(k);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN {
            uint i = k * GROUP + me;
            Bits bits = room.elements[i];
            places[k] = i < count ? i + moves[digit_of(bits, flip, shift)] : UINT_MAX;
            if (out && places[k] < (uint)keep)
                out[to + places[k]] = bits;
        }
#if HAS_ORDER
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN room.order[ranks[k]] = origins[k];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OF_RUN {
            uint origin = room.order[k * GROUP + me];
            if (order && places[k] < (uint)keep)
                order[to + places[k]] = origin;
            if (indices && places[k] < (uint)keep)
                indices[to + places[k]] = origin;
        }
#endif
    }
}
