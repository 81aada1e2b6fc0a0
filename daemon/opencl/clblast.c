#include "daemon/opencl/clblast.h"

#ifdef CLMUX_HAVE_CLBLAST

#include <clblast_c.h>
#include <pthread.h>

/* CLBlast gets C' = B' A' in column-major order, which is the same memory. That way round it has
 * only one operand to transpose. */
#define FORM(operand)                                                                              \
    (call->matrices[GEMM_##operand].is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo)
#define SHAPE CLBlastLayoutColMajor, FORM(B), FORM(A), call->n, call->m, call->k
#define PLACE(operand) call->matrices[GEMM_##operand].offset, call->matrices[GEMM_##operand].pitch
#define MATRIX(operand) call->memories[GEMM_##operand], PLACE(operand)

#define ROUTINES(letter, Scalar, ...)                                                              \
    static CLBlastStatusCode multiply_##letter(cl_command_queue queue, const GemmCall *call)       \
    {                                                                                              \
        const Scalar one = __VA_ARGS__, zero = {0}, beta = call->accumulates ? one : zero;         \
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
} routines[DTYPE_COUNT] = {
    [DTYPE_F32] = {multiply_S, measure_S},
    [DTYPE_F64] = {multiply_D, measure_D},
    [DTYPE_C64] = {multiply_C, measure_C},
    [DTYPE_C128] = {multiply_Z, measure_Z},
};

static bool check(CLBlastStatusCode status, ErrorCode code, const char *action, Error *error)
{
    return status == CLBlastSuccess ||
           error_set(error, code, "CLBlast could not %s (its status %d)", action, (int)status);
}

bool clblast_has_dtype(Dtype dtype)
{
    return routines[dtype].multiply;
}

bool clblast_compile(Device *device, Dtype dtype, Error *error)
{
    /* Before 1.6.1, two threads must not add the same entry to CLBlast's caches. Only this function
     * adds any, and looking one up is safe. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    /* A routine compiles before it looks at its arguments, so an empty call does nothing else. */
    CLBlastStatusCode status = routines[dtype].multiply(device->allocation_queue, &(GemmCall){0});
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
    return error_set(error, ERROR_UNSUPPORTED, "this daemon was built without CLBlast");
}

bool clblast_has_dtype(Dtype dtype)
{
    (void)dtype;
    return false;
}

bool clblast_compile(Device *device, Dtype dtype, Error *error)
{
    (void)device, (void)dtype;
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
