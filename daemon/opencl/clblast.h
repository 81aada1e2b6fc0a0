/* Private to this folder: CLBlast's calls, for any dtype. */
#pragma once

#include "daemon/opencl/driver.h"
#include "daemon/opencl/gemm.h"

typedef struct {
    Dtype dtype;
    uint64_t m, n, k;
    bool accumulates; /* adds to C, which is otherwise never read */
    GemmMatrix matrices[GEMM_OPERANDS];
    DeviceMemory *memories[GEMM_OPERANDS], *scratch;
} GemmCall;

bool clblast_has_dtype(Dtype dtype);
/* Must have succeeded for a dtype before the others see it. Safe on any thread. */
bool clblast_compile(Device *device, Dtype dtype, Error *error);
bool clblast_scratch_bytes(Device *device, const GemmCall *call, uint64_t *bytes, Error *error);
bool clblast_enqueue(Stream *stream, const GemmCall *call, Error *error);
