/* Scatters that combine each value with the element at its place. Built with -DT=dtype.
 *
 * No atomics are used, so the order of the arithmetic depends on the indices alone. */
#include "route.clh"

/* As the parameter `combine` lists them. */
enum {
    SET,
    ADD,
    SUB,
    MUL,
    MINIMUM,
    MAXIMUM,
    AND,
    OR,
    XOR,
};

#define Value VALUE(T)
#if IS_INTEGER(T)
/* Unsigned arithmetic wraps around, where signed overflow would be undefined. */
#define Operand ulong
#else
#define Operand Value
#endif

/* A subtraction adds terms that term_at() has negated. */
INLINE Value combined(Value a, Value b, uint how)
{
    if (how <= SUB)
        return (Operand)a + (Operand)b;
#if IS_COMPLEX(T)
    return (Value)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
#else
    if (how == MUL)
        return (Operand)a * (Operand)b;
#if IS_INTEGER(T)
    if (how >= AND)
        return how == AND ? a & b : how == OR ? a | b : a ^ b;
#else
    if (isnan(a))
        return a;
#endif
    return (how == MINIMUM ? a < b : a > b) ? a : b;
#endif
}

INLINE Value term_at(global const STORED(T) *values, long at, STORED(T) scalar, uint how)
{
    Value value = DECODE(T, values ? values[at] : scalar);
    return how == SUB ? (Value)(-(Operand)value) : value;
}

#if IS_SERIAL
/* For a single item, which does what NumPy does. The route is as for move() in places.cl. */
KERNEL void combine_in_order(global STORED(T) *out, global const STORED(T) *values,
                             global const long *places, ulong count, ROUTE(route),
                             STORED(T) scalar, uint how, SLICE)
{
    EACH_RUN (first, run, 0, count, route.s0, ULONG_MAX) {
        long4 at = ROUTE_AT(route, first);
        for (ulong k = 0; k < run; k++, at += ROUTE_STEP(route)) {
            long to = at.x + places[at.z];
            STORE(T, out, to, combined(LOAD(T, out, to), term_at(values, at.y, scalar, how), how));
        }
    }
}
#else
/* The places have been sorted, so those that are equal form a segment, and `order` says which pick
 * each came from. A pick writes one element in each column.
 *
 * One item combines a column of a segment. So that a long segment does not take it long, blocks are
 * combined beforehand: one of level n is 2^(n * FAN_SHIFT) aligned picks that lie in one segment.
 * `blocks` holds level 1 and then the higher ones, each as [blocks, columns].
 *
 * `sizes` is the number of picks, of columns and of levels. The route `pick` leads to a pick's
 * values (y), and `column` from there to a column of the result (x) and of the values (y). */
#define FAN_SHIFT 5
#define INPUTS                                                                                     \
    global Value *blocks, global const STORED(T) *values, global const long *places,               \
        global const long *order, ulong4 sizes, ROUTE(pick), ROUTE(column), STORED(T) scalar,      \
        uint how

INLINE ulong level_start(ulong4 sizes, uint level)
{
    ulong start = 0;
    for (uint lower = 1; lower < level; lower++)
        start += (sizes.x >> lower * FAN_SHIFT) * sizes.y;
    return start;
}

/* Term `i` of a level, in the column `across`, which starts at `from` in the values. */
#define TERM(level, i)                                                                             \
    ((level) ? blocks[start + (i) * sizes.y + across]                                              \
             : term_at(values, from + ROUTE_AT(pick, order[i]).y, scalar, how))

KERNEL void combine_blocks(INPUTS, uint level, SLICE)
{
    uint shift = level * FAN_SHIFT;
    ulong start = level_start(sizes, level - 1);
    EACH_ITEM (at, (sizes.x >> shift) * sizes.y) {
        ulong block = at / sizes.y, across = at % sizes.y, first = block << FAN_SHIFT;
        if (places[block << shift] != places[((block + 1) << shift) - 1])
            continue;
        long from = ROUTE_AT(column, across).y;
        Value total = TERM(level - 1, first);
#pragma unroll 4
        for (uint i = 1; i < 1 << FAN_SHIFT; i++)
            total = combined(total, TERM(level - 1, first + i), how);
        blocks[level_start(sizes, level) + at] = total;
    }
}

/* Most segments are short, so the search first doubles its reach and then halves it. */
INLINE ulong segment_end(global const long *places, ulong last, ulong count)
{
    long place = places[last];
    ulong reach = 1;
    for (; last + reach < count && places[last + reach] == place; reach *= 2)
        last += reach;
    for (; reach; reach /= 2)
        if (last + reach < count && places[last + reach] == place)
            last += reach;
    return last + 1;
}

KERNEL void combine_segments(INPUTS, global STORED(T) *out, SLICE)
{
    EACH_ITEM (item, sizes.x * sizes.y) {
        ulong at = item / sizes.y, across = item % sizes.y;
        if (at && places[at - 1] == places[at])
            continue;
        long4 offsets = ROUTE_AT(column, across);
        long to = places[at] + offsets.x, from = offsets.y;
        Value total = LOAD(T, out, to);
        for (ulong end = segment_end(places, at, sizes.x); at < end;) {
            /* Takes the largest blocks that fit, up to where even larger ones could start. */
            uint aligned = at ? 63 - clz(at & -at) : 63, fitting = 63 - clz(end - at);
            uint level = min(min(aligned, fitting) / FAN_SHIFT, (uint)sizes.z);
            uint shift = level * FAN_SHIFT;
            ulong start = level_start(sizes, level), first = at >> shift;
            ulong stop = min(end >> shift, (first | ((1 << FAN_SHIFT) - 1)) + 1);
#pragma unroll 4
            for (ulong i = first; i < stop; i++)
                total = combined(total, TERM(level, i), how);
            at = stop << shift;
        }
        STORE(T, out, to, total);
    }
}
#endif
