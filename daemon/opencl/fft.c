#include "daemon/opencl/fft.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/opencl/memory.h"
#include "daemon/opencl/stream.h"
#include "daemon/opencl/vkfft.h"
#include "proto/checked.h"

/* VkFFT halves a real row that does not fit local memory, even if its length is odd. Up to here
 * one fits the least that OpenCL allows, in either precision. */
#define ODD_REAL_LENGTH_MAX 2000
#define LARGEST_RADIX 13
/* A trial's memory is outside the budgets, so on a GPU larger plans go without one. On a CPU device
 * none does, because PoCL has been known to compile some of them wrongly. */
#define TRIAL_BYTES_MAX MIB(16)
#define TRIAL_SCALES 7

static bool has_only_small_factors(uint64_t length)
{
    for (uint64_t radix = 2; radix <= LARGEST_RADIX; radix++)
        while (length % radix == 0)
            length /= radix;
    return length == 1;
}

bool fft_takes_real(uint64_t length)
{
    return length > 1 && (length % 2 == 0 || length <= ODD_REAL_LENGTH_MAX) &&
           has_only_small_factors(length);
}

/* Twiddle factors; and for Bluestein's algorithm, three more tables, all of a padded length. */
uint64_t fft_table_bytes(const FftShape *shape)
{
    return (has_only_small_factors(shape->length) ? 2 : 16) * shape->length *
           dtype_size(shape->dtype);
}

/* Each row of a trial is a multiple of the series exp(j * rate), or of its real part. That has no
 * zeros and no symmetry, and its transform is known in closed form. */
typedef struct {
    const FftShape *shape;
    double complex rate;
    uint64_t bins;
    void *values;
} Trial;

static double scale_of(uint64_t row)
{
    return (double)(1 + row % TRIAL_SCALES);
}

static void store(const Trial *trial, uint64_t index, double value)
{
    if (trial->shape->dtype == DTYPE_C128)
        ((double *)trial->values)[index] = value;
    else
        ((float *)trial->values)[index] = (float)value;
}

static double load(const Trial *trial, uint64_t index)
{
    return trial->shape->dtype == DTYPE_C128 ? ((double *)trial->values)[index]
                                             : ((float *)trial->values)[index];
}

static void write_series(const Trial *trial)
{
    const FftShape *shape = trial->shape;
    for (uint64_t j = 0; j < shape->length; j++) {
        double complex term = cexp((double)j * trial->rate);
        for (uint64_t row = 0; row < shape->rows; row++) {
            uint64_t index = row * shape->length + j;
            store(trial, shape->kind == FFT_REAL ? index : 2 * index, scale_of(row) * creal(term));
            if (shape->kind != FFT_REAL)
                store(trial, 2 * index + 1, scale_of(row) * cimag(term));
        }
    }
}

static double complex geometric_sum(double complex rate, double turn, double length)
{
    return (1 - cexp(length * rate)) / (1 - cexp(rate + I * turn));
}

static double complex expected_bin(const Trial *trial, uint64_t bin)
{
    double length = (double)trial->shape->length, turn = 2 * M_PI * (double)bin / length;
    if (trial->shape->kind == FFT_INVERSE)
        return geometric_sum(trial->rate, turn, length) / length;
    double complex sum = geometric_sum(trial->rate, -turn, length);
    if (trial->shape->kind == FFT_REAL)
        return (sum + geometric_sum(conj(trial->rate), -turn, length)) / 2;
    return sum;
}

static bool is_accurate(const Trial *trial)
{
    double signal = 0, noise = 0;
    for (uint64_t bin = 0; bin < trial->bins; bin++) {
        double complex expected = expected_bin(trial, bin);
        for (uint64_t row = 0; row < trial->shape->rows; row++) {
            uint64_t index = 2 * (row * trial->bins + bin);
            double complex miss =
                (load(trial, index) + I * load(trial, index + 1)) / scale_of(row) - expected;
            signal += creal(expected * conj(expected));
            noise += creal(miss * conj(miss));
        }
    }
    return sqrt(noise / signal) < (trial->shape->dtype == DTYPE_C128 ? 1e-8 : 1e-5);
}

static bool run_trial(Device *device, Fft *fft, const Trial *trial, size_t bytes, Error *error)
{
    DeviceMemory *from = device_memory_new(device, bytes, error);
    DeviceMemory *to = from ? device_memory_new(device, bytes, error) : NULL;
    DeviceMemory *scratch =
        to ? device_memory_new(device, fft_scratch_bytes(fft) + 1, error) : NULL;
    Stream *stream = scratch ? stream_new(device, false, error) : NULL;
    bool ran = stream &&
               stream_write(stream, (DeviceAddress){from, 0}, trial->values, bytes, error) &&
               fft_enqueue(fft, stream, to, from, scratch, error) &&
               stream_read(stream, trial->values, (DeviceAddress){to, 0}, bytes, NULL, error);
    ran = stream && driver_check(clFinish(stream->queue), "clFinish", error) && ran;
    stream_free(stream);
    device_memory_free(scratch);
    device_memory_free(to);
    device_memory_free(from);
    return ran;
}

/* Every plan is newly generated code, which this device's compiler may never have met. */
static bool passes_trial(Device *device, Fft *fft, const FftShape *shape, Error *error)
{
    uint64_t bytes = shape->length * shape->rows * dtype_size(shape->dtype);
    if (bytes > TRIAL_BYTES_MAX && device->info.type != DEVICE_CPU)
        return true;
    Trial trial = {.shape = shape,
                   .rate = -1 / (double)shape->length + I,
                   .bins = shape->kind == FFT_REAL ? shape->length / 2 + 1 : shape->length,
                   .values = calloc(1, bytes)};
    if (!trial.values)
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    write_series(&trial);
    bool passes = run_trial(device, fft, &trial, bytes, error) &&
                  (is_accurate(&trial) ||
                   error_set(error, ERROR_UNSUPPORTED,
                             "on this device VkFFT computes transforms of length %" PRIu64
                             " wrongly; pad the rows to another length",
                             shape->length));
    free(trial.values);
    /* If the context is really ruined, the next command will say so. */
    if (!passes && error->code == ERROR_DEVICE_ERROR)
        error->code = ERROR_UNSUPPORTED;
    return passes;
}

Fft *fft_new(Device *device, const FftShape *shape, Error *error)
{
    Fft *fft = vkfft_plan(device, shape, error);
    if (!fft || passes_trial(device, fft, shape, error))
        return fft;
    fft_free(fft);
    return NULL;
}
