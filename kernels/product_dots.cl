/* A product in which each element of c is a sum of its own: a matrix by a vector, two vectors, tiny
 * matrices and outer products. These read little twice, so they run at the speed of memory.
 *
 * An item loads WIDTH elements at a time. They lie along the depth in both a and b, or with
 * -DACROSS=1 along axis 0 in a, where b then has a step of 0. 2^spread items, its lanes, share each
 * sum. The items that are neighbours in a group are those that read neighbouring memory.
 *
 * With -DROWS above 1, a is a matrix with a single axis of rows, and b is a vector. An item then
 * takes that many rows at once, which spreads its fixed costs when they are short. */
#include "product.clh"

#define SUMS (ACROSS ? WIDTH : ROWS)
#define B_WIDTH (ACROSS ? 1 : WIDTH)
/* How many steps along the depth an item has in flight. */
#define AHEAD (ROWS > 1 ? 2 : 4)

INLINE void add_packets(Sum *sums, global const Factor *a, global const Factor *b, long a_step,
                        long b_step, const long *rows, int packets)
{
    Packet x[AHEAD][ROWS], y[AHEAD];
    UNROLL_UP_TO (i, packets, AHEAD) {
        UNROLL for (int r = 0; r < ROWS; r++)
            PACKET_LOAD(WIDTH * BYTES(T), x[i][r], global, a + rows[r] + i * a_step);
        if (!UNARY)
            PACKET_LOAD(B_WIDTH * BYTES(T), y[i], global, b + i * b_step);
    }
    UNROLL_UP_TO (i, packets, AHEAD) {
        UNROLL for (int r = 0; r < ROWS; r++) {
            UNROLL for (int e = 0; e < WIDTH; e++)
                sums[ACROSS ? e : r] =
                    accumulate(sums[ACROSS ? e : r], WIDEN(x[i][r].factors[e]),
                               UNARY ? (Sum)0 : WIDEN(y[i].factors[e % B_WIDTH]));
        }
    }
}

KERNEL void dots(PRODUCT)
{
    local Sum shared[SUMS][GROUP];
    uint id = get_local_id(0), lanes = 1U << spread, slots = GROUP >> spread;
    uint lane = ACROSS ? (id << spread) / GROUP : id & (lanes - 1);
    uint slot = ACROSS ? id & (slots - 1) : id >> spread;
    ulong task = first + get_group_id(0), part = PART_OF(task);
    ulong index = ((task - part * part_tasks) * slots + slot) * SUMS;
    long4 at = LOCATE(part, index, 0);

    /* Rows past the last one repeat the first, and their sums are never stored. */
    long rows[ROWS];
    UNROLL for (int r = 0; r < ROWS; r++)
        rows[r] = index + r < starts.w ? r * a_steps.s0 : 0;
    Sum sums[SUMS];
    UNROLL for (int e = 0; e < SUMS; e++)
        sums[e] = 0;
    int stride = lanes * B_WIDTH, k = lane * B_WIDTH, end = index < starts.w ? DEPTH_OF(part) : 0;
    long a_step = stride * depth_steps.y, b_step = stride * depth_steps.z;
    a += at.y + k * depth_steps.y;
    b += at.z + k * depth_steps.z;
    for (; k + (AHEAD - 1) * stride < end;
         k += AHEAD * stride, a += AHEAD * a_step, b += AHEAD * b_step)
        add_packets(sums, a, b, a_step, b_step, rows, AHEAD);
    for (; k < end; k += stride, a += a_step, b += b_step)
        add_packets(sums, a, b, a_step, b_step, rows, 1);

    /* In each round the upper half of the remaining lanes hands its sums to the lower half. A slot
     * of `shared` is written at most once, so one barrier is enough for a round. */
    for (uint rest = lanes / 2; rest; rest /= 2) {
        if (lane >= rest && lane < 2 * rest)
            UNROLL for (int e = 0; e < SUMS; e++)
                shared[e][id] = sums[e];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < rest)
            UNROLL for (int e = 0; e < SUMS; e++)
                sums[e] = ADD(sums[e], shared[e][id + rest * (ACROSS ? slots : 1)]);
    }
    UNROLL for (int e = 0; e < SUMS; e++)
        if (lane == 0 && index + e < starts.w)
            store_sum(c + at.x + e * c_steps.s0, sums[e], flags);
}
