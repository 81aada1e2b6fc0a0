/* Products of row-major matrices, through CLBlast. Extents, offsets and strides are in elements. */
#pragma once

#include "daemon/opencl/stream.h"
#include "proto/dtype.h"
#include "proto/shape.h"

/* For n and k. CLBlast's kernels take the distance between two rows as an int. */
#define GEMM_ROW_LENGTH_MAX (UINT64_C(1) << 30)

enum {
    GEMM_A,
    GEMM_B,
    GEMM_C,
    GEMM_OPERANDS
};

typedef struct {
    uint64_t extent;
    uint64_t strides[GEMM_OPERANDS]; /* 0 where an operand is broadcast */
} GemmAxis;

/* C[m, n] = A[m, k] B[k, n], at every position along the axes. No extent is 0. */
typedef struct {
    uint64_t m, n, k;
    uint64_t offsets[GEMM_OPERANDS];
    uint32_t axis_count;
    GemmAxis axes[SHAPE_RANK_MAX];
} GemmProblem;

/* A problem cut into calls that CLBlast gets right, and for which it allocates nothing. */
typedef struct {
    GemmProblem problem;
    uint64_t m, n, k; /* of one call, at most */
    uint64_t batch;   /* likewise, along the last axis. Above 1, it takes the batched routine. */
    uint64_t calls, scratch_bytes;
} GemmSchedule;

/* One of CLBlast's two routines, compiled. For f16 it is the one for f32, and gemm_convert(). */
typedef struct Gemm Gemm;

/* These two block. Without CLBlast in the build, gemm_new() fails with unsupported. */
Gemm *gemm_new(Device *device, Dtype dtype, bool batched, Error *error);
void gemm_free(Gemm *gemm);

/* Merges axes, into the matrices where it can, and puts the longest last. */
void gemm_simplify(GemmProblem *problem);
/* Whether the schedule will probably take the batched routine. */
bool gemm_expects_batches(const GemmProblem *problem);
/* Does not block. Either routine of the dtype will do here. */
bool gemm_schedule(const Gemm *gemm, const GemmProblem *problem, GemmSchedule *schedule,
                   Error *error);

/* These two compile nothing but may block, and are for one thread at a time. A failure may leave a
 * part enqueued. C overlaps neither A nor B. */
bool gemm_enqueue(const Gemm *gemm, const GemmSchedule *schedule, Stream *stream,
                  DeviceMemory *const operands[GEMM_OPERANDS], DeviceMemory *scratch, Error *error);
/* Between f16 at an address and f32 at the start of `wide`. */
bool gemm_convert(const Gemm *gemm, Stream *stream, DeviceAddress narrow, DeviceMemory *wide,
                  uint64_t count, bool widens, Error *error);
