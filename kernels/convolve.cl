/* conv2d, and each pass of gaussian_blur. Built with the dtypes of the image, the weights and the
 * result: -DT, -DW and -DR. */
#include "share.clh"

enum {
    CLAMP,
    WRAP,
    MIRROR,
    BORDER,
};

#define RUN (IS_SERIAL ? 128 : 1)

typedef VALUE(T) Pixel;

/* Where position `at` of the extended image lies, or -1 in the border. */
INLINE long locate(long at, long extent, uint address)
{
    if (at >= 0 && at < extent)
        return at;
    if (address == BORDER)
        return -1;
    if (address == CLAMP)
        return at < 0 ? 0 : extent - 1;
    long period = address == WRAP ? extent : 2 * extent;
    at %= period;
    at += at < 0 ? period : 0;
    return at < extent ? at : period - 1 - at;
}

#if IS_COMPLEX(W)
#define IS_ZERO(weight) ((weight).x == 0 && (weight).y == 0)

INLINE Pixel add_product(Pixel sum, VALUE(W) weight, Pixel pixel)
{
    return fma((Pixel)(-weight.y, weight.y), pixel.yx, fma((Pixel)weight.x, pixel, sum));
}
#else
#define IS_ZERO(weight) ((weight) == 0)

INLINE Pixel add_product(Pixel sum, VALUE(W) weight, Pixel pixel)
{
#pragma OPENCL FP_CONTRACT ON
    return sum + weight * pixel;
}
#endif

/* Adds `weight` times `run` pixels of a row, from column `x` on. */
INLINE void add_tap(Pixel *sums, long run, VALUE(W) weight, global const STORED(T) *image, long row,
                    long x, long width, uint address)
{
    long begin = clamp(-x, 0L, run), end = row < 0 ? begin : clamp(width - x, begin, run);
    for (long k = begin; k < end; k++)
        sums[k] = add_product(sums[k], weight, LOAD(T, image, row * width + x + k));
    for (long k = begin ? 0 : end; k < run; k = k + 1 == begin ? end : k + 1) {
        long column = row < 0 ? -1 : locate(x + k, width, address);
        Pixel pixel = column < 0 ? (Pixel)0 : LOAD(T, image, row * width + column);
        sums[k] = add_product(sums[k], weight, pixel);
    }
}

/* `size` and `taps` are the width and height of an image and of the weights. As in SciPy, a weight
 * of zero hides an infinity or a NaN. */
KERNEL void convolve(global STORED(R) *restrict out, global const STORED(T) *restrict images,
                     global const STORED(W) *restrict weights, ulong first_weight, ulong first,
                     ulong count, long2 size, long2 taps, uint address, SLICE)
{
    EACH_RUN (at, run, first, count, (ulong)size.x, RUN) {
        long x = at % size.x + taps.x / 2, y = at / size.x % size.y + taps.y / 2;
        global const STORED(T) *image = images + (at - at % (size.x * size.y));
        Pixel sums[RUN];
        for (ulong k = 0; k < run; k++)
            sums[k] = 0;
        for (long i = 0; i < taps.y; i++) {
            long row = locate(y - i, size.y, address);
            for (long j = 0; j < taps.x; j++) {
                VALUE(W) weight = LOAD(W, weights, first_weight + i * taps.x + j);
                if (!IS_ZERO(weight))
                    add_tap(sums, run, weight, image, row, x - j, size.x, address);
            }
        }
        for (ulong k = 0; k < run; k++)
            STORE(R, out, at + k, sums[k]);
    }
}
