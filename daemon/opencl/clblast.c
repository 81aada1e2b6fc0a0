#include "daemon/opencl/clblast.h"

#ifdef CLMUX_HAVE_CLBLAST

#include <clblast_c.h>
#include <pthread.h>

#include "daemon/opencl/gemm_tuning.h"

/* CLBlast gets C' = B' A' in column-major order, which is the same memory. That way round it has
 * only one operand to transpose. */
#define SHAPE                                                                                      \
    CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, call->n, call->m, call->k
#define PLACE(operand) call->operands[GEMM_##operand].offset, call->operands[GEMM_##operand].pitch
#define MATRIX(operand) call->operands[GEMM_##operand].memory, PLACE(operand)
#define BATCH(operand) MATRIX(operand), call->operands[GEMM_##operand].stride

#define ROUTINES(letter, Scalar, ...)                                                              \
    static CLBlastStatusCode multiply_##letter(cl_command_queue queue, const GemmCall *call)       \
    {                                                                                              \
        const Scalar one = __VA_ARGS__, zero = {0}, beta = call->accumulates ? one : zero;         \
        if (call->is_batched)                                                                      \
            return CLBlast##letter##gemmStridedBatched(SHAPE, one, BATCH(B), BATCH(A), beta,       \
                                                       BATCH(C), call->batch, &queue, NULL);       \
        return CLBlast##letter##gemmWithTempBuffer(SHAPE, one, MATRIX(B), MATRIX(A), beta,         \
                                                   MATRIX(C), &queue, NULL, call->scratch);        \
    }                                                                                              \
    static CLBlastStatusCode measure_##letter(cl_command_queue queue, const GemmCall *call,        \
                                              size_t *bytes)                                       \
    {                                                                                              \
        return CLBlast##letter##GemmTempBufferSize(SHAPE, PLACE(B), PLACE(A), PLACE(C), &queue,    \
                                                   bytes);                                         \
    }

ROUTINES(S, float, 1)
ROUTINES(D, double, 1)
ROUTINES(C, cl_float2, {{1, 0}})
ROUTINES(Z, cl_double2, {{1, 0}})

static const struct {
    CLBlastStatusCode (*multiply)(cl_command_queue, const GemmCall *);
    CLBlastStatusCode (*measure)(cl_command_queue, const GemmCall *, size_t *);
    CLBlastPrecision precision;
} routines[DTYPE_COUNT] = {
    [DTYPE_F32] = {multiply_S, measure_S, CLBlastPrecisionSingle},
    [DTYPE_F64] = {multiply_D, measure_D, CLBlastPrecisionDouble},
    [DTYPE_C64] = {multiply_C, measure_C, CLBlastPrecisionComplexSingle},
    [DTYPE_C128] = {multiply_Z, measure_Z, CLBlastPrecisionComplexDouble},
};

static bool check(CLBlastStatusCode status, ErrorCode code, const char *action, Error *error)
{
    return status == CLBlastSuccess ||
           error_set(error, code, "CLBlast could not %s (its status %d)", action, (int)status);
}

/* A release that wants other parameters refuses these, and keeps its own. */
static void tune(const Device *device, Dtype dtype)
{
    for (const GemmTuning *tuning = gemm_tunings; tuning->kernel; tuning++) {
        if (tuning->dtype != dtype || !gemm_tuning_suits(tuning, &device->info))
            continue;
        GemmKernel kernel = *tuning->kernel;
        size_t count = 0;
        while (kernel.parameters[count])
            count++;
        CLBlastOverrideParameters(device->id, kernel.name, routines[dtype].precision, count,
                                  kernel.parameters, tuning->values);
    }
}

bool clblast_compile(Device *device, Dtype dtype, bool batched, Error *error)
{
    /* Before 1.6.1, two threads must not add the same entry to CLBlast's caches. Only this function
     * adds any, and looking one up is safe. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_tuned[DTYPE_COUNT];
    pthread_mutex_lock(&lock);
    if (!is_tuned[dtype])
        tune(device, dtype);
    is_tuned[dtype] = true;
    /* A routine compiles before it looks at its arguments, so an empty call does nothing else. */
    CLBlastStatusCode status = routines[dtype].multiply(
        device->allocation_queue, &(GemmCall){.is_batched = batched, .batch = 1});
    pthread_mutex_unlock(&lock);
    return status == CLBlastInvalidDimension ||
           check(status, ERROR_UNSUPPORTED, "build its kernels for this device", error);
}

bool clblast_scratch_bytes(Device *device, const GemmCall *call, uint64_t *bytes, Error *error)
{
    size_t size = 0;
    CLBlastStatusCode status = routines[call->dtype].measure(device->allocation_queue, call, &size);
    *bytes = size;
    return check(status, ERROR_UNSUPPORTED, "size its temporary", error);
}

bool clblast_enqueue(Stream *stream, const GemmCall *call, Error *error)
{
    return check(routines[call->dtype].multiply(stream->queue, call), ERROR_DEVICE_ERROR,
                 "launch a kernel", error);
}

#else

static bool refuse(Error *error)
{
    return error_set(error, ERROR_UNSUPPORTED,
                     "this daemon was built without CLBlast; install libclblast-dev and build it "
                     "again");
}

bool clblast_compile(Device *device, Dtype dtype, bool batched, Error *error)
{
    (void)device, (void)dtype, (void)batched;
    return refuse(error);
}

bool clblast_scratch_bytes(Device *device, const GemmCall *call, uint64_t *bytes, Error *error)
{
    (void)device, (void)call;
    *bytes = 0;
    return refuse(error);
}

bool clblast_enqueue(Stream *stream, const GemmCall *call, Error *error)
{
    (void)stream, (void)call;
    return refuse(error);
}

#endif
