#include "daemon/ops/product_tuning.h"

#define WORDS                                                                                      \
    (DTYPES_OF(BOOL) | (DTYPES_INTEGER & ~(DTYPES_OF(U64) | DTYPES_OF(I64))) | DTYPES_OF(F16) |    \
     DTYPES_OF(F32))
#define DOUBLE_WORDS (DTYPES_OF(U64) | DTYPES_OF(I64) | DTYPES_OF(F64) | DTYPES_OF(C64))
#define AMPERE 80
#define HOPPER 90
#define WARP 32

/* Below this side, CLBlast's seconds of compiling and its copies of the operands are not repaid. */
#define LIBRARY_SIDE_MIN 1024

/* The speeds are those of tests/bench/tune_tiles.py at 4096 x 4096 on an H200, in f32, f64 and c128
 * where a row has several dtypes. Only their ratios matter much. */
const TileTuning tile_tunings[] = {
    {DTYPES_OF(F16), AMPERE, {128, 128, 32, 64, 64, 3, 0}, 1640},
    {DTYPES_OF(F16), AMPERE, {128, 64, 32, 64, 32, 4, 0}, 1300},
    {DTYPES_OF(F16), AMPERE, {64, 64, 32, 32, 32, 4, 0}, 1090},
    {DTYPES_OF(F16), AMPERE, {128, 16, 32, 32, 16, 4, 0}, 470},
    {DTYPES_OF(F64), HOPPER, {64, 64, 16, 32, 32, 3, 0}, 229},
    {DTYPES_OF(F64), HOPPER, {32, 32, 16, 16, 16, 3, 0}, 150},
    {DTYPES_OF(F64), HOPPER, {64, 16, 16, 16, 16, 3, 0}, 120},

    {DTYPES_OF(F32), AMPERE, {128, 128, 16, 8, 8, 0, 128}, 177},
    {WORDS, 0, {64, 64, 16, 8, 4, 0, 0}, 165},
    {WORDS, 0, {32, 32, 32, 4, 4, 0, 0}, 121},
    {WORDS, 0, {64, 16, 16, 4, 4, 0, 0}, 108},
    {WORDS, 0, {16, 64, 16, 4, 4, 0, 0}, 128},
    {WORDS, 0, {16, 16, 8, 4, 4, 0, 0}, 58},

    {DOUBLE_WORDS, 0, {64, 64, 8, 8, 4, 0, 0}, 82},
    {DOUBLE_WORDS, 0, {32, 32, 16, 4, 4, 0, 0}, 74},
    {DOUBLE_WORDS, 0, {64, 16, 16, 4, 4, 0, 0}, 64},
    {DOUBLE_WORDS, 0, {16, 64, 16, 4, 4, 0, 0}, 64},
    {DOUBLE_WORDS, 0, {16, 16, 8, 4, 4, 0, 0}, 36},

    {DTYPES_OF(C128), 0, {32, 32, 8, 4, 4, 0, 0}, 22},
    {DTYPES_OF(C128), 0, {16, 16, 8, 4, 4, 0, 0}, 10},
    {0},
};

Tile tile_for_serial(Dtype dtype)
{
    return (Tile){.m = 96, .n = (uint32_t)(512 / sum_size(dtype)), .k = 128};
}

uint32_t tile_group_size(const Tile *tile)
{
    if (!tile->item_m)
        return 1;
    return tile->m / tile->item_m * (tile->n / tile->item_n) * (tile->stages ? WARP : 1);
}

static uint64_t local_bytes(const Tile *tile, Dtype dtype)
{
    uint64_t elements = (uint64_t)(tile->m + tile->n) * tile->k,
             padding = 2 * UINT64_C(16) * tile->k;
    return tile->stages ? tile->stages * elements * dtype_size(dtype)
                        : 2 * (elements * sum_size(dtype) + padding);
}

bool tile_tuning_suits(const TileTuning *tuning, const DeviceInfo *info, Dtype dtype)
{
    return dtypes_have(tuning->dtypes, dtype) && tuning->cuda_capability <= info->cuda_capability &&
           tile_group_size(&tuning->tile) <= info->max_work_group_size &&
           local_bytes(&tuning->tile, dtype) <= info->local_memory_bytes;
}

bool tuning_prefers_library(const DeviceInfo *info, uint64_t m, uint64_t n, uint64_t k)
{
    return info->cuda_capability < AMPERE && min_u64(min_u64(m, n), k) >= LIBRARY_SIDE_MIN;
}
