/* The shapes of tile that the kernels for whole matrices can be built with, and how fast each is.
 */
#pragma once

#include "daemon/ops/op.h"

/* The sizes are powers of two; kernels/product_tiling.clh says what they mean. */
typedef struct {
    uint32_t m, n, k;
    uint32_t item_m, item_n; /* of a work-item, or on the tensor cores of a warp */
    uint32_t stages;         /* not 0 for the tensor cores */
    uint32_t registers;      /* a limit for each work-item, on NVIDIA's GPUs; 0 for none */
} Tile;

typedef struct {
    DtypeSet dtypes;
    uint32_t cuda_capability; /* the least that it needs; 0 suits any GPU */
    Tile tile;
    uint32_t speed; /* of one compute unit, in multiply-adds a nanosecond */
} TileTuning;

/* For GPUs. It ends with a row that has no dtypes. */
extern const TileTuning tile_tunings[];

/* For a CPU, which has no use for the sizes of an item. */
Tile tile_for_serial(Dtype dtype);
uint32_t tile_group_size(const Tile *tile);
bool tile_tuning_suits(const TileTuning *tuning, const DeviceInfo *info, Dtype dtype);
/* Whether to leave a product of m by k and k by n elements to CLBlast, which has been tuned for
 * many GPUs that the rows here have not. */
bool tuning_prefers_library(const DeviceInfo *info, uint64_t m, uint64_t n, uint64_t k);

/* The size of the type that a dtype's products are added in. */
static inline size_t sum_size(Dtype dtype)
{
    return max_u64(dtype_size(dtype), 4);
}
