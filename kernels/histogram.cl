/* Built with -DT=dtype. The host has turned the edges into values of that dtype: floors[i] is the
 * least value in bin i or beyond, and floors[bins] is the greatest value that counts at all.
 * With -DIS_BINCOUNT there are no floors, and each element is the number of its bin. */
#include "share.clh"

#define LOCAL_BINS 4096

/* `line` holds the slope and intercept of a guess, which is nearly always right for equal bins. */
INLINE uint bin_of(VALUE(T) x, global const VALUE(T) *floors, uint bins, float2 line)
{
#if IS_INTEGER(T)
    float distance = (ulong)x - (ulong)floors[0];
#else
    float distance = x - floors[0];
#endif
    float guess = distance * line.x + line.y;
    uint bin = guess >= 0 ? (guess < bins - 1 ? (uint)guess : bins - 1) : 0;
    if (floors[bin] <= x && x < floors[bin + 1])
        return bin;

    bin = 0;
    for (uint left = bins; left > 1; left -= left / 2)
        bin += floors[bin + left / 2] <= x ? left / 2 : 0;
    return bin;
}

/* A 64-bit count, from the 32-bit atomics that every device has. */
INLINE void count_add(global uint *counts, uint bin, uint amount)
{
    if (atomic_add(counts + 2 * bin, amount) > UINT_MAX - amount)
        atomic_inc(counts + 2 * bin + 1);
}

/* Adds to `counts`. A group takes `chunk` elements at a time, which is less than 2^32. */
KERNEL void histogram(global uint *counts, global const STORED(T) *in,
                      global const VALUE(T) *floors, uint bins, float2 line, ulong count,
                      ulong chunk, SLICE)
{
    local uint tally[LOCAL_BINS];
    uint me = get_local_id(0), local_bins = bins <= LOCAL_BINS ? bins : 0;
#ifndef IS_BINCOUNT
    VALUE(T) least = floors[0], greatest = floors[bins];
#endif

    EACH_TASK (task, divide_up(count, chunk)) {
        for (uint bin = me; bin < local_bins; bin += GROUP)
            tally[bin] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (ulong at = task * chunk + me; at < min(count, (task + 1) * chunk); at += GROUP) {
            VALUE(T) x = LOAD(T, in, at);
#ifdef IS_BINCOUNT
            if ((ulong)x >= bins)
                continue;
            uint bin = (uint)x;
#else
            if (!(least <= x && x <= greatest))
                continue;
            uint bin = bin_of(x, floors, bins, line);
#endif
            if (!local_bins)
                count_add(counts, bin, 1);
            else if (IS_SERIAL)
                tally[bin]++;
            else
                atomic_inc(tally + bin);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint bin = me; bin < local_bins; bin += GROUP)
            if (tally[bin])
                count_add(counts, bin, tally[bin]);
    }
}
