/* Private to this folder: CLBlast's calls, for any dtype. */
#pragma once

#include "daemon/opencl/driver.h"
#include "daemon/opencl/gemm.h"

typedef struct {
    DeviceMemory *memory;
    uint64_t offset, pitch, stride;
} GemmOperand;

typedef struct {
    Dtype dtype;
    uint64_t m, n, k;
    bool is_batched;
    uint64_t batch;
    bool accumulates; /* adds to C, which is otherwise never read */
    GemmOperand operands[GEMM_OPERANDS];
    DeviceMemory *scratch;
} GemmCall;

/* Must have succeeded for a dtype before the others see it. Safe on any thread. */
bool clblast_compile(Device *device, Dtype dtype, bool batched, Error *error);
bool clblast_scratch_bytes(Device *device, const GemmCall *call, uint64_t *bytes, Error *error);
bool clblast_enqueue(Stream *stream, const GemmCall *call, Error *error);
