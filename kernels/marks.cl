/* Counting and listing the elements that pass a test. `marks` has a bit for each, 32 to a word.
 *
 * add_up() gives each word the number of marks before it, in two parts: `starts` counts within a
 * chunk of 2^shift words, and `bases`, if there is more than one chunk, counts the chunks before.
 * Any item can then tell the rank of any mark. The same sums serve for counts of repeats. */
#include "route.clh"

#define SUMS global const ulong *starts, global const ulong *bases, uint shift
#define SUM_BEFORE(at) (starts[at] + (bases ? bases[(at) >> shift] : 0))

/* One bit for each of the eight bytes that is not zero. */
INLINE uint mark_bytes(ulong bytes)
{
    const ulong low = 0x7f7f7f7f7f7f7f7f;
    return ((((bytes & low) + low) | bytes) & ~low) / 128 * 0x0102040810204080 >> 56;
}

/* `significant` has the bits of an element, or of each half of a c128, that are not signs. */
KERNEL void mark_nonzero(global uint *marks, global const uchar *in, ulong count, uint size,
                         ulong significant, SLICE)
{
    global const ulong *words = (global const ulong *)in;
    EACH_ITEM (word, divide_up(count, 32)) {
        uint bits = 0, length = min(count - 32 * word, (ulong)32);
        if (size == 1 && length == 32) {
            for (uint i = 0; i < 4; i++)
                bits |= mark_bytes(words[4 * word + i]) << 8 * i;
        } else {
            for (ulong i = 0, at = 32 * word; i < length; i++, at++) {
                ulong x = size == 16 ? words[2 * at] | words[2 * at + 1] : bits_at(in, at, size);
                bits |= (uint)((x & significant) != 0) << i;
            }
        }
        marks[word] = bits;
    }
}

/* Marks each element that differs from the one before it. */
KERNEL void mark_changes(global uint *marks, global const uchar *in, ulong count, uint2 format,
                         uint nans_are_equal, SLICE)
{
    EACH_ITEM (word, divide_up(count, 32)) {
        uint bits = 0, length = min(count - 32 * word, (ulong)32);
        ulong before = word ? key_of(bits_at(in, 32 * word - 1, format.x), format, 0) : 0;
        for (uint i = 0; i < length; i++) {
            ulong x = bits_at(in, 32 * word + i, format.x), key = key_of(x, format, 0);
            bits |= (uint)(key != before || (!nans_are_equal && bits_are_nan(x, format))) << i;
            before = key;
        }
        marks[word] = bits | (word == 0);
    }
}

/* A negative count saturates the sums, which is how the host learns of it. */
INLINE ulong amount_at(global const uchar *in, ulong at, uint2 format, uint counts_bits)
{
    ulong bits = bits_at(in, at, format.x);
    if (counts_bits)
        return popcount(bits);
    return format.y == SIGNED && bits >= sign_bit_of(format) ? ULONG_MAX : bits;
}

/* A task is a chunk, and writes the sum of it to `totals`. */
KERNEL void add_up(global ulong *starts, global ulong *totals, global const uchar *in, ulong count,
                   uint2 format, uint counts_bits, uint shift, SLICE)
{
    local ulong sums[GROUP];
    uint me = get_local_id(0);
    ulong share = ((ulong)1 << shift) / GROUP;
    EACH_TASK (task, ((count - 1) >> shift) + 1) {
        ulong first = (task << shift) + me * share, end = min(first + share, count), sum = 0;
#if !IS_SERIAL
        for (ulong at = first; at < end; at++)
            sum = add_sat(sum, amount_at(in, at, format, counts_bits));
        for (uint reach = 1;; reach *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[me] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (reach == GROUP)
                break;
            sum = add_sat(sum, me >= reach ? sums[me - reach] : 0);
        }
        sum = me ? sums[me - 1] : 0;
#endif
        for (ulong at = first; at < end; at++) {
            starts[at] = sum;
            sum = add_sat(sum, amount_at(in, at, format, counts_bits));
        }
        if (me == GROUP - 1)
            totals[task] = sum;
    }
}

/* Lists where the marked elements lie along x of the route, from out[first] on. Given a table, it
 * lists the table's elements at those places instead. An item takes a word on a CPU, and one bit of
 * it on a GPU. */
KERNEL void list_marked(global uchar *out, ulong first, global const uchar *table, uint size,
                        global const uint *marks, SUMS, ulong items, ROUTE(route), SLICE)
{
    EACH_ITEM (item, items) {
        ulong word = IS_SERIAL ? item : item / 32;
        uint bits = marks[word];
        for (uint left = IS_SERIAL ? bits : bits & 1u << item % 32; left; left &= left - 1) {
            uint below = (left & -left) - 1;
            long place = ROUTE_AT(route, 32 * word + popcount(below)).x;
            element_move(out, first + SUM_BEFORE(word) + popcount(bits & below), table, place, size,
                         (ulong2)place);
        }
    }
}

/* Lists the place of each of `length` elements as often as its count says. The elements lie
 * `stride` apart. */
KERNEL void list_repeated(global long *out, ulong count, SUMS, ulong length, ulong stride, SLICE)
{
    EACH_ITEM (at, count) {
        ulong source = 0;
        for (ulong left = length; left > 1; left -= left / 2)
            source += SUM_BEFORE(source + left / 2) <= at ? left / 2 : 0;
        out[at] = source * stride;
    }
}

/* The further results of unique, any of which may be null. The marks are the changes in the sorted
 * elements, `changes` lists them, and `order` says where each sorted element came from. */
KERNEL void describe_unique(global long *index, global long *inverse, global long *counts,
                            global const uint *marks, SUMS, global const long *order,
                            global const long *changes, ulong count, ulong distinct, SLICE)
{
    EACH_ITEM (at, inverse ? count : distinct) {
        ulong word = at / 32;
        if (inverse)
            inverse[order[at]] = SUM_BEFORE(word) + popcount(marks[word] << (31 - at % 32)) - 1;
        if (index && at < distinct)
            index[at] = order[changes[at]];
        if (counts && at < distinct)
            counts[at] = (at + 1 < distinct ? changes[at + 1] : count) - changes[at];
    }
}
