/* CLBlast's parameters for devices on which its own do poorly. */
#pragma once

#include "daemon/common/device_info.h"
#include "proto/dtype.h"

#define GEMM_PARAMETERS_MAX 16

typedef struct {
    const char *name;
    const char *parameters[GEMM_PARAMETERS_MAX + 1]; /* ends with NULL */
} GemmKernel;

typedef struct {
    const char *const *devices; /* parts of their names; ends with NULL */
    Dtype dtype;
    const GemmKernel *kernel;
    size_t values[GEMM_PARAMETERS_MAX];
} GemmTuning;

/* Ends with one that has no kernel. */
extern const GemmTuning gemm_tunings[];

bool gemm_tuning_suits(const GemmTuning *tuning, const DeviceInfo *info);
