/* Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Built with -DT=f32 or
 * f64, which only `uniform` and `normal` look at.
 *
 * A seed must give the same bits on every device. OpenCL fixes the result of integer arithmetic,
 * of conversions, and of adding and multiplying floats, so nothing else is used here: its division,
 * sqrt, log and cos all differ in the last place between devices. The prelude turns contraction off.
 *
 * Each work-item makes one block of 128 bits, and from that as many elements as it is good for. */
#include "prelude.clh"

/* The first parameters of each kernel, after `out`. */
#define GENERATOR ulong first, ulong count, ulong seed, ulong stream
#define ITEM (first + get_global_id(0))

/* The seed is the key. The index and the stream are the low and the high half of the counter. */
uint4 philox(ulong seed, ulong stream, ulong index)
{
    uint a = (uint)index, b = (uint)(index >> 32), c = (uint)stream, d = (uint)(stream >> 32);
    uint key_low = (uint)seed, key_high = (uint)(seed >> 32);
#pragma unroll
    for (int turn = 0; turn < 10; turn++) {
        ulong left = (ulong)a * 0xD2511F53U, right = (ulong)c * 0xCD9E8D57U;
        a = (uint)(right >> 32) ^ b ^ key_low;
        b = (uint)right;
        c = (uint)(left >> 32) ^ d ^ key_high;
        d = (uint)left;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    return (uint4)(a, b, c, d);
}

/* Stores the `width` elements that a block has made, but none past the end. */
#define STORE_BLOCK(values, width)                                                                 \
    for (uint lane = 0; lane < (width); lane++)                                                    \
        if (ITEM * (width) + lane < count)                                                         \
    out[ITEM * (width) + lane] = (values)[lane]

kernel void bits(global uint *out, GENERATOR, ulong counter)
{
    uint4 block = philox(seed, stream, counter + ITEM);
    uint words[] = {block.x, block.y, block.z, block.w};
    STORE_BLOCK(words, 4);
}

/* Integers */

/* The width is an argument so that all eight dtypes share one kernel. */
void store_integer(global uchar *out, ulong index, uint bytes, ulong value)
{
    if (bytes == 8)
        ((global ulong *)out)[index] = value;
    else if (bytes == 4)
        ((global uint *)out)[index] = (uint)value;
    else if (bytes == 2)
        ((global ushort *)out)[index] = (ushort)value;
    else
        out[index] = (uchar)value;
}

/* The block is a fraction of 128 bits, which is multiplied by the number of `choices`, where 0
 * stands for 2^64. No value is then more likely than another by more than one part in 2^64, so no
 * draw has to be rejected. */
kernel void integers(global uchar *out, GENERATOR, uint bytes, ulong low, ulong choices)
{
    if (ITEM >= count)
        return;
    uint4 block = philox(seed, stream, ITEM);
    ulong upper = upsample(block.w, block.z), lower = upsample(block.y, block.x);
    ulong middle = upper * choices;
    ulong carry = middle + mul_hi(lower, choices) < middle;
    store_integer(out, ITEM, bytes, low + (choices ? mul_hi(upper, choices) + carry : upper));
}

#define FEISTEL_BLOCKS 4

/* One round's function: 32 well-mixed bits. */
uint scramble(uint part, uint key)
{
    ulong product = (ulong)(part ^ key) * 0xD2511F53U;
    return ((uint)(product >> 32) ^ (uint)product) * 0xCD9E8D57U;
}

/* A Feistel network of 16 rounds, keyed by Philox, permutes all numbers of `width` bits. Applying
 * it until the result is below n permutes the numbers below n, so each element is found on its own,
 * with no sort and no memory. The rounds add, since `xor` would make only even permutations. */
kernel void permutation(global uchar *out, GENERATOR, uint bytes, ulong n, uint width)
{
    if (ITEM >= count)
        return;
    uint4 keys[FEISTEL_BLOCKS];
    for (int i = 0; i < FEISTEL_BLOCKS; i++)
        keys[i] = philox(seed, stream, i);
    /* Each half is kept in the top of its word, where a sum wraps around by itself. */
    uint low_bits = width / 2, low_shift = 32 - low_bits, high_shift = 32 - (width - low_bits);
    uint low_mask = UINT_MAX << low_shift, high_mask = UINT_MAX << high_shift;
    uint low = (uint)ITEM << low_shift, high = (uint)(ITEM >> low_bits) << high_shift;
    ulong value;
    do {
        for (int i = 0; i < FEISTEL_BLOCKS; i++) {
            low += scramble(high >> high_shift, keys[i].x) & low_mask;
            high += scramble(low >> low_shift, keys[i].y) & high_mask;
            low += scramble(high >> high_shift, keys[i].z) & low_mask;
            high += scramble(low >> low_shift, keys[i].w) & high_mask;
        }
        value = (ulong)(high >> high_shift) << low_bits | low >> low_shift;
    } while (value >= n);
    store_integer(out, ITEM, bytes, value);
}

/* Floats. A WORD is the random bits for one of them. */

#if IS_DOUBLE(T)
#define REAL double
#define WORD ulong
#define WORDS(block) {upsample(block.y, block.x), upsample(block.w, block.z)}
#define LITERAL(number) number
#define BY_PRECISION(for_f32, for_f64) for_f64
#else
#define REAL float
#define WORD uint
#define WORDS(block) {block.x, block.y, block.z, block.w}
#define LITERAL(number) number##f
#define BY_PRECISION(for_f32, for_f64) for_f32
#endif

#define WIDTH (16 / BYTES(T))
#define WORD_BITS (8 * BYTES(T))
#define FRACTION_BITS BY_PRECISION(23, 52)
#define WORD_OF(real) PASTE(as_, WORD)(real)
#define REAL_OF(word) PASTE(as_, REAL)(word)
#define NEWTON_STEPS BY_PRECISION(3, 4)

/* The top bits of a word, as one of the evenly spaced numbers in [0, 1). */
REAL unit_interval(WORD word)
{
    return (REAL)(word >> (WORD_BITS - FRACTION_BITS - 1)) * BY_PRECISION(0x1p-24f, 0x1p-53);
}

kernel void uniform(global REAL *out, GENERATOR, REAL low, REAL span)
{
    uint4 block = philox(seed, stream, ITEM);
    WORD words[] = WORDS(block);
    REAL values[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        values[i] = low + span * unit_interval(words[i]);
    STORE_BLOCK(values, WIDTH);
}

/* Series in the square of their argument. The compiler does these divisions, and exactly. */
#define OVER(number) (LITERAL(1.0) / LITERAL(number))
constant REAL atanh_series[] = {OVER(1.),  OVER(3.),  OVER(5.),  OVER(7.),  OVER(9.),
                                OVER(11.), OVER(13.), OVER(15.), OVER(17.), OVER(19.)};
constant REAL sin_series[] = {OVER(1.),          -OVER(6.),            OVER(120.),
                              -OVER(5040.),      OVER(362880.),        -OVER(39916800.),
                              OVER(6227020800.), -OVER(1307674368000.), OVER(355687428096000.)};
constant REAL cos_series[] = {OVER(1.),         -OVER(2.),           OVER(24.),
                              -OVER(720.),      OVER(40320.),        -OVER(3628800.),
                              OVER(479001600.), -OVER(87178291200.), OVER(20922789888000.)};

REAL sum_series(constant REAL *series, int terms, REAL x)
{
    REAL square = x * x, sum = series[terms - 1];
    for (int i = terms - 2; i >= 0; i--)
        sum = sum * square + series[i];
    return sum;
}

/* The logarithm of word / 2^WORD_BITS. The word is made odd, so that it is never 0. */
REAL log_of_fraction(WORD word)
{
    /* Split it into a power of two and a mantissa between sqrt(1/2) and sqrt(2). */
    WORD whole = WORD_OF((REAL)(word | 1));
    WORD exponent = (whole - WORD_OF(LITERAL(0.70710678118654752))) >> FRACTION_BITS;
    REAL mantissa = REAL_OF(whole - (exponent << FRACTION_BITS));
    /* log(m) is 2 atanh((m - 1) / (m + 1)), and Newton's method finds the reciprocal. */
    REAL divisor = mantissa + 1, reciprocal = 1 - LITERAL(0.25) * divisor;
    for (int i = 0; i < NEWTON_STEPS; i++)
        reciprocal += reciprocal * (1 - divisor * reciprocal);
    REAL ratio = (mantissa - 1) * reciprocal;
    return (REAL)((int)exponent - WORD_BITS) * LITERAL(0.69314718055994531) +
           2 * ratio * sum_series(atanh_series, BY_PRECISION(5, 10), ratio);
}

/* Newton's method for 1 / sqrt(x), from a guess that halves and negates the exponent. */
REAL square_root(REAL x)
{
    REAL inverse = REAL_OF(BY_PRECISION(0x5F375A86U, 0x5FE6EB50C7B537A9UL) - (WORD_OF(x) >> 1));
    for (int i = 0; i < NEWTON_STEPS; i++)
        inverse += LITERAL(0.5) * inverse * (1 - x * inverse * inverse);
    return x * inverse;
}

/* The Box-Muller transform: two words give a radius and an angle, and so a pair of values. */
kernel void normal(global REAL *out, GENERATOR, REAL loc, REAL scale)
{
    uint4 block = philox(seed, stream, ITEM);
    WORD words[] = WORDS(block);
    REAL values[WIDTH];
    for (int i = 0; i < WIDTH; i += 2) {
        REAL radius = square_root(fabs(2 * log_of_fraction(words[i])));
        /* The top bits give an angle within 45 degrees of 0, where the series are short. The
         * lowest two, which that leaves unused, mirror it into one of the circle's quarters. */
        WORD turn = words[i + 1];
        REAL angle = (unit_interval(turn) - LITERAL(0.5)) * LITERAL(1.5707963267948966);
        REAL along = radius * sum_series(cos_series, BY_PRECISION(5, 9), angle);
        REAL across = radius * angle * sum_series(sin_series, BY_PRECISION(5, 9), angle);
        along = turn & 1 ? -along : along;
        values[i] = loc + scale * (turn & 2 ? across : along);
        values[i + 1] = loc + scale * (turn & 2 ? along : across);
    }
    STORE_BLOCK(values, WIDTH);
}
