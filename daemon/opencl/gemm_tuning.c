#include "daemon/opencl/gemm_tuning.h"

static const GemmKernel tiled = {"Xgemm",
                                 {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                                  "NDIMC", "NWG", "SA", "SB", "STRM", "STRN", "VWM", "VWN"}};
static const GemmKernel direct = {
    "XgemmDirect",
    {"KWID", "MDIMAD", "MDIMCD", "NDIMBD", "NDIMCD", "PADA", "PADB", "VWMD", "VWND", "WGD"}};
/* The side of the smallest square product that goes to the tiled kernel. */
static const GemmKernel threshold = {"GemmRoutine", {"XGEMM_MIN_INDIRECT_SIZE"}};

static const char *const hopper[] = {"NVIDIA H100", "NVIDIA H200", "NVIDIA H800", "NVIDIA GH200",
                                     NULL};

/* Found by tests/bench/tune_gemm.py on an H200. */
const GemmTuning gemm_tunings[] = {
    {hopper, DTYPE_F32, &tiled, {0, 1, 16, 8, 16, 16, 64, 8, 8, 128, 1, 1, 1, 1, 4, 4}},
    {hopper, DTYPE_F32, &direct, {8, 8, 8, 8, 8, 1, 1, 2, 2, 32}},
    {hopper, DTYPE_F32, &threshold, {896}},
    {hopper, DTYPE_F64, &tiled, {0, 1, 32, 8, 16, 16, 64, 8, 8, 64, 1, 1, 1, 1, 2, 2}},
    {hopper, DTYPE_F64, &direct, {8, 16, 16, 8, 8, 1, 1, 2, 2, 32}},
    {hopper, DTYPE_F64, &threshold, {704}},
    {hopper, DTYPE_C64, &tiled, {0, 1, 32, 8, 16, 16, 64, 8, 8, 64, 1, 1, 1, 1, 2, 2}},
    {hopper, DTYPE_C64, &direct, {8, 16, 16, 8, 8, 1, 1, 2, 2, 32}},
    {hopper, DTYPE_C64, &threshold, {896}},
    {hopper, DTYPE_C128, &tiled, {0, 1, 16, 8, 8, 8, 32, 8, 8, 32, 1, 1, 1, 1, 1, 1}},
    {hopper, DTYPE_C128, &direct, {8, 16, 16, 8, 8, 1, 1, 1, 1, 32}},
    {hopper, DTYPE_C128, &threshold, {576}},
    {0},
};

bool gemm_tuning_suits(const GemmTuning *tuning, const DeviceInfo *info)
{
    for (const char *const *name = tuning->devices; *name; name++)
        if (strstr(info->name, *name))
            return true;
    return false;
}
