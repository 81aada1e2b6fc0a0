/* Fourier transforms of contiguous rows, through VkFFT. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/dtype.h"
#include "proto/error.h"

typedef enum {
    FFT_FORWARD,
    FFT_INVERSE, /* divides by the length */
    FFT_REAL,    /* forward, from `length` real values to length / 2 + 1 complex ones */
} FftKind;

typedef struct {
    FftKind kind;
    Dtype dtype;     /* of the result */
    uint64_t length; /* at least 2 */
    uint64_t rows;
} FftShape;

typedef struct Fft Fft;

/* Whether FFT_REAL can be planned for this length. */
bool fft_takes_real(uint64_t length);
/* An upper bound on the device memory that a plan keeps. */
uint64_t fft_table_bytes(const FftShape *shape);

/* These two block. Without VkFFT in the build, fft_new() fails with unsupported. */
Fft *fft_new(Device *device, const FftShape *shape, Error *error);
void fft_free(Fft *fft);

uint64_t fft_scratch_bytes(const Fft *fft);
/* Does not block. Between complex rows, `to` may be `from`; otherwise `from` is only read. A
 * failure may leave some of the passes enqueued. */
bool fft_enqueue(Fft *fft, Stream *stream, DeviceMemory *to, DeviceMemory *from,
                 DeviceMemory *scratch, Error *error);
