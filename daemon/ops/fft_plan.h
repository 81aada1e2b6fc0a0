/* Turns Fourier transforms along axes into passes of kernels/fft.cl.
 *
 * A length whose prime factors are at most 13 takes one pass if a line fits local memory, and
 * otherwise one for each of a few factors that do. Any other length becomes a convolution of a
 * longer one, by Bluestein's algorithm. An even number of real points is transformed as half as
 * many complex ones.
 *
 * Planning is only arithmetic, and is done again for every call. What has to be compiled for a pass
 * never depends on the number of rows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "daemon/ops/lines.h"
#include "kernels/fft_pass.h"

/* The kernel counts places in 32 bits. Bluestein's algorithm needs room for twice the length. */
#define FFT_POINTS_MAX (UINT64_C(1) << 31)
#define FFT_STEPS_MAX 128

typedef enum {
    FFT_COMPLEX,
    FFT_TO_HALF,   /* from n real numbers to the first n / 2 + 1 bins */
    FFT_FROM_HALF, /* from those to n real numbers */
} FftKind;

/* A transform along one axis. Its input is cut or padded with zeros to the length that it needs. */
typedef struct {
    FftKind kind;
    bool is_inverse, has_real_input;
    Lines input;
    uint64_t points;
    double scale;
} FftAxis;

typedef enum {
    FFT_IN,
    FFT_OUT,
    FFT_TEMPORARY_A,
    FFT_TEMPORARY_B,
    FFT_FILTER_A, /* ends up with the spectrum of Bluestein's filter */
    FFT_FILTER_B,
    FFT_ARRAY_COUNT,
} FftArray;

typedef struct {
    FftPass pass;
    double factors[4]; /* for the output's two parts, and for the input's imaginary one */
    FftArray from, to;
    uint32_t items, group; /* work-items for each line, and in a group */
} FftStep;

typedef struct {
    uint32_t group;    /* as share_group_size() */
    uint32_t held;     /* how many points a work-item should hold */
    uint32_t capacity; /* how many fit a group's local memory */
    size_t step_count;
    FftStep steps[FFT_STEPS_MAX];
    uint64_t counts[FFT_ARRAY_COUNT]; /* of complex elements that each temporary needs */
} FftPlan;

void fft_plan_init(FftPlan *plan, uint32_t group, uint64_t local_bytes, Dtype complex_dtype);
/* Each axis reads what the one before it left, and has at least one line. False if it is too long.
 */
bool fft_plan_add(FftPlan *plan, const FftAxis *axis);
/* Chooses each step's arrays. `is_in_place` means that FFT_IN is FFT_OUT. */
void fft_plan_finish(FftPlan *plan, bool is_in_place);
