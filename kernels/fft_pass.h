/* One pass of a Fourier transform, as both daemon/ops/fft_plan.c and fft.cl see it.
 *
 * A pass reads an array as [outer, in_extent, inner] and writes one as [outer, out_extent, inner].
 * Along the middle axis it takes one step of a forward transform of `total` complex points, by
 * Stockham's algorithm: it transforms short lines of `length` points that lie total / length apart,
 * and earlier passes have left transforms of `span` points. Everything else that a member of the
 * family needs (padding, real numbers, conjugates, scaling) happens as the points are read and
 * written, so it costs no trip through memory. */
#ifndef FFT_PASS
#define FFT_PASS

#ifdef __OPENCL_C_VERSION__
typedef ulong FftField;
#else
#include <stdint.h>
typedef uint64_t FftField;
#endif

/* The bits of a pass's mode. */
enum {
    /* The input's elements are real. With LOADS_PAIRS, two of them make a point. */
    FFT_REAL_INPUT = 1 << 0,
    FFT_LOADS_PAIRS = 1 << 1,
    /* The input is the first half of a Hermitian sequence of `points`, an odd number. */
    FFT_LOADS_MIRRORED = 1 << 2,
    /* It is the first half of one of 2 * points, whose real transform is wanted in pairs. */
    FFT_LOADS_PACKED = 1 << 3,
    /* It is the transform of `points` pairs, from which that of the real numbers is wanted. */
    FFT_LOADS_UNPACKED = 1 << 4,

    /* The steps of Bluestein's algorithm. There is no input for the filter's chirp. A pass that
     * CONVOLVES ends one transform, multiplies by the filter, and is the first of the next. */
    FFT_LOADS_CHIRP = 1 << 5,
    FFT_CHIRPS_INPUT = 1 << 6,
    FFT_CONVOLVES = 1 << 7,
    FFT_CHIRPS_OUTPUT = 1 << 8,

    /* The pass continues a transform, so its points need their twiddle factors. */
    FFT_TWIDDLES = 1 << 9,

    /* The output's elements are real parts. With STORES_PAIRS, a point gives two of them. */
    FFT_REAL_OUTPUT = 1 << 10,
    FFT_STORES_PAIRS = 1 << 11,
    /* As LOADS_UNPACKED, at the end of a pass that is the whole transform. */
    FFT_STORES_UNPACKED = 1 << 12,

    /* Facts that let a GPU's compiler simplify: inner is 1, span is 1, and total is length. */
    FFT_IS_DENSE = 1 << 13,
    FFT_IS_FIRST = 1 << 14,
    FFT_IS_WHOLE = 1 << 15,
};

/* The longest line on a CPU device, which keeps two copies of eight lines on a thread's stack. */
#define FFT_SERIAL_LENGTH_MAX 1024
#define FFT_SERIAL_LINES 8

/* A kernel takes it as a ulong16. */
typedef struct {
    FftField mode;
    FftField lines; /* outer * total / length * inner */
    FftField inner, in_extent, out_extent;
    FftField available; /* input elements from here on count as 0 */
    FftField points;    /* of the transform that is wanted, which Bluestein's `total` exceeds */
    FftField total, length, span;
    FftField radices; /* whose product is `length`: each less one, in four bits, from the lowest */
    FftField reciprocal; /* of 2 * points, in 64 binary places, rounded down */
    FftField unused[4];
} FftPass;

#endif
