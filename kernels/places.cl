/* Copies, gathers and scatters. A place is the offset of an element in its buffer. The indices are
 * first turned into a list of places, and only that list is trusted afterwards. */
#include "route.clh"

/* The place of a write that a later one overwrites. */
#define DROPPED (-1)

enum {
    RAISE,
    WRAP,
    CLIP,
};

/* Copies along the route from y in `in` to x in `out`. If there are `places`, the one at z is added
 * to x if `scatters`, and otherwise to y. When 2^widening elements are moved as one, everything but
 * the places counts in those larger elements. */
KERNEL void move(global uchar *out, global const uchar *in, global const long *places, ulong count,
                 ROUTE(route), uint size, ulong2 scalar, uint scatters, uint widening, SLICE)
{
    long4 step = ROUTE_STEP(route);
    EACH_RUN (first, run, 0, count, route.s0, ULONG_MAX) {
        long4 at = ROUTE_AT(route, first);
        bool is_block = IS_SERIAL && in && step.x == 1 && step.y == 1 && step.z == 0;
        for (ulong k = 0; k < (is_block ? 1 : run); k++, at += step) {
            long place = places ? places[at.z] : 0;
            if (place == DROPPED)
                continue;
            place >>= widening;
            long to = at.x + (scatters ? place : 0), from = at.y + (scatters ? 0 : place);
            if (is_block)
                elements_copy(out, to, in, from, size, run);
            else
                element_move(out, to, in, from, size, scalar);
        }
    }
}

/* Keeps the first bad index that any item finds. The host's BadIndex has the same layout. */
INLINE void report_index(global uint *report, uint operand, bool is_negative, ulong magnitude)
{
    if (atomic_cmpxchg(report, 0, operand) == 0) {
        report[1] = is_negative;
        ((global ulong *)report)[1] = magnitude;
    }
}

/* Takes in one index array, which lies along x. `axis` is the length and stride of the axis that it
 * indexes. A place starts as y, unless the earlier index arrays have begun it. Even a bad index
 * gives a place inside the axis. */
KERNEL void locate(global long *places, global uint *report, global const uchar *indices,
                   uint2 format, ulong count, ROUTE(route), long2 axis, uint mode, uint operand,
                   uint is_begun, SLICE)
{
    ulong length = axis.x, sign = format.y == SIGNED ? sign_bit_of(format) : 0;
    bool has_reported = mode != RAISE;
    EACH_RUN (first, run, 0, count, route.s0, ULONG_MAX) {
        long4 at = ROUTE_AT(route, first);
        for (ulong i = first; i < first + run; i++, at += ROUTE_STEP(route)) {
            ulong index = bits_at(indices, at.x, format.x);
            bool is_negative = index & sign;
            /* From the start, or for a negative index from the end. */
            ulong distance = is_negative ? ~index & (sign - 1) : index;
            if (distance >= length) {
                if (!has_reported)
                    report_index(report, operand, is_negative, distance + is_negative);
                has_reported = true;
                distance = mode == WRAP ? distance % length : length - 1;
            }
            long position = !is_negative ? distance : mode == CLIP ? 0 : length - 1 - distance;
            places[i] = (is_begun ? places[i] : at.y) + position * axis.y;
        }
    }
}

/* Of several writes to one place, the last must win. A hash table of 2^shift slots, at least half
 * of which stay empty, finds it: a slot holds 1 + the number of the latest write to its place.
 * Which slot a place gets varies between runs, but which write wins does not.
 *
 * Neighbouring places start at neighbouring slots, which keeps the accesses together. After a
 * collision each place goes on with a step of its own, so that ranges do not pile up. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define EACH_SLOT(slot, place, shift)                                                              \
    for (ulong mask_ = ((ulong)1 << (shift)) - 1,                                                  \
               slot = ((place) + ((place) >> (shift)) * GOLDEN_RATIO) & mask_;                     \
         ; slot = (slot + ((place) * GOLDEN_RATIO >> 32 | 1)) & mask_)

KERNEL void claim_places(global uint *table, global const ulong *places, ulong count, uint shift,
                         SLICE)
{
    EACH_ITEM (at, count) {
        ulong place = places[at];
        uint me = at + 1;
        EACH_SLOT (slot, place, shift) {
            uint holder = atomic_cmpxchg(table + slot, 0, me);
            if (holder && places[holder - 1] != place)
                continue;
            if (holder && holder < me)
                atomic_max(table + slot, me);
            break;
        }
    }
}

/* Only the places of winners are read here, and only those of losers are written. */
KERNEL void drop_overwritten(global const uint *table, global ulong *places, ulong count,
                             uint shift, SLICE)
{
    EACH_ITEM (at, count) {
        ulong place = places[at];
        EACH_SLOT (slot, place, shift) {
            uint holder = table[slot];
            if (holder == at + 1)
                break;
            if (places[holder - 1] == place) {
                places[at] = DROPPED;
                break;
            }
        }
    }
}
