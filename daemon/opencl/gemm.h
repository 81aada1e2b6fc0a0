/* Products of large matrices, through CLBlast. Extents, offsets and strides are in elements. */
#pragma once

#include "daemon/opencl/stream.h"
#include "proto/dtype.h"
#include "proto/shape.h"

/* CLBlast indexes with int. One call spans at most this much of an operand, from an offset that is
 * no larger. */
#define GEMM_SPAN_MAX (UINT64_C(1) << 29)

enum {
    GEMM_A,
    GEMM_B,
    GEMM_C,
    GEMM_OPERANDS
};

/* Its rows are contiguous and `pitch` apart, or if it is transposed its columns are. The pitch is
 * at most GEMM_SPAN_MAX. */
typedef struct {
    uint64_t offset, pitch;
    bool is_transposed;
} GemmMatrix;

typedef struct {
    uint64_t extent;
    int64_t strides[GEMM_OPERANDS];
} GemmAxis;

/* C[m, n] = A[m, k] B[k, n], at every position along the axes. No extent is 0, and C is not
 * transposed. */
typedef struct {
    uint64_t m, n, k;
    GemmMatrix matrices[GEMM_OPERANDS];
    uint32_t axis_count;
    GemmAxis axes[SHAPE_RANK_MAX];
} GemmProblem;

/* A problem cut into calls that CLBlast gets right, and for which it allocates nothing. */
typedef struct {
    Dtype dtype;
    GemmProblem problem;
    uint64_t m, n, k; /* of one call, at most */
    uint64_t calls, scratch_bytes;
} GemmSchedule;

/* False for all of them in a build without CLBlast. */
bool gemm_has_dtype(Dtype dtype);
/* Blocks. It must have succeeded for a dtype before the functions below see that. */
bool gemm_compile(Device *device, Dtype dtype, Error *error);
/* Does not block. */
bool gemm_schedule(Device *device, Dtype dtype, const GemmProblem *problem, GemmSchedule *schedule,
                   Error *error);
/* Compiles nothing but may block, and is for one thread at a time. A failure may leave a part
 * enqueued. C overlaps neither A nor B. */
bool gemm_enqueue(Device *device, const GemmSchedule *schedule, Stream *stream,
                  DeviceMemory *const operands[GEMM_OPERANDS], DeviceMemory *scratch, Error *error);
