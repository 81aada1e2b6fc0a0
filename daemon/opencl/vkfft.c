#include "daemon/opencl/vkfft.h"

/* The linter would spend minutes inside the library's header. */
#if defined(CLMUX_HAVE_VKFFT) && !defined(__clang_analyzer__)

#include <inttypes.h>

#include "proto/checked.h"

#define GROUP_SIZE_MAX 1024
#define LOCAL_BYTES_MAX KIB(64)

/* VkFFT sizes its kernels to the device's limits, and no setting lowers those. A CPU device reports
 * ones far beyond any GPU's, for which the kernels take much longer to compile. */
static cl_int modest_device_info(cl_device_id id, cl_device_info name, size_t size, void *value,
                                 size_t *written)
{
    cl_int status = clGetDeviceInfo(id, name, size, value, written);
    if (status == CL_SUCCESS && name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *(size_t *)value = min_u64(*(size_t *)value, GROUP_SIZE_MAX);
    if (status == CL_SUCCESS && name == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)value = min_u64(*(cl_ulong *)value, LOCAL_BYTES_MAX);
    return status;
}

/* VkFFT uploads Bluestein's tables on a queue of its own, and for a long inverse transform releases
 * that queue straight after a blocking write. The write may not have completed by then, and nothing
 * else would order it before the first transform, which is on another queue. */
static cl_int finish_and_release(cl_command_queue queue)
{
    cl_int status = clFinish(queue);
    clReleaseCommandQueue(queue);
    return status;
}

#define clReleaseCommandQueue finish_and_release
#define clGetDeviceInfo modest_device_info
#define VKFFT_BACKEND 3
#include <vkFFT.h>

/* VkFFT keeps pointers to all of these. */
struct Fft {
    VkFFTApplication application;
    FftShape shape;
    cl_command_queue stream;
    cl_mem to, from, scratch;
    uint64_t bytes, scratch_bytes_max;
};

static VkFFTConfiguration configure(Fft *fft, Device *device)
{
    const FftShape *shape = &fft->shape;
    uint64_t count = shape->length * shape->rows;
    /* A length with a large prime factor is padded, to less than four times its size. */
    uint64_t padded_count = 4 * count;
    fft->bytes = count * dtype_size(shape->dtype);
    fft->scratch_bytes_max = padded_count * dtype_size(shape->dtype);
    return (VkFFTConfiguration){
        .device = &device->id,
        .context = &device->context,
        .FFTdim = 1,
        .size = {shape->length},
        .numberBatches = shape->rows,
        .doublePrecision = shape->dtype == DTYPE_C128,
        .useUint64 = padded_count > UINT32_MAX,
        .makeForwardPlanOnly = shape->kind != FFT_INVERSE,
        .makeInversePlanOnly = shape->kind == FFT_INVERSE,
        .normalize = 1,
        .performR2C = shape->kind == FFT_REAL,
        /* Two real rows packed into one would share their rounding errors and their NaNs. */
        .disableMergeSequencesR2C = 1,
        /* The alternative is native_sin, whose accuracy OpenCL leaves open. */
        .useLUT = 1,
        .isInputFormatted = 1,
        .inputBufferStride = {shape->length},
        .inputBufferSize = &fft->bytes,
        .bufferSize = &fft->bytes,
        .userTempBuffer = 1,
        .tempBufferSize = &fft->scratch_bytes_max,
    };
}

static ErrorCode code_of(VkFFTResult result)
{
    if (result == VKFFT_ERROR_MALLOC_FAILED || result == VKFFT_ERROR_FAILED_TO_ALLOCATE ||
        result == VKFFT_ERROR_FAILED_TO_COPY)
        return ERROR_OUT_OF_MEMORY;
    return ERROR_UNSUPPORTED;
}

Fft *vkfft_plan(Device *device, const FftShape *shape, Error *error)
{
    Fft *fft = calloc(1, sizeof *fft);
    VkFFTResult result = VKFFT_ERROR_MALLOC_FAILED;
    if (fft) {
        fft->shape = *shape;
        result = initializeVkFFT(&fft->application, configure(fft, device));
    }
    if (result == VKFFT_SUCCESS)
        return fft;
    free(fft);
    error_format(error, code_of(result),
                 "VkFFT could not plan %" PRIu64 " transforms of length %" PRIu64 " (its error %d)",
                 shape->rows, shape->length, (int)result);
    return NULL;
}

void fft_free(Fft *fft)
{
    if (fft)
        deleteVkFFT(&fft->application);
    free(fft);
}

uint64_t fft_scratch_bytes(const Fft *fft)
{
    const VkFFTPlan *plan = fft->shape.kind == FFT_INVERSE ? fft->application.localFFTPlan_inverse
                                                           : fft->application.localFFTPlan;
    if (plan->numAxisUploads[0] == 1)
        return 0;
    return (plan->actualFFTSizePerAxis[0][0] + (fft->shape.kind == FFT_REAL)) * fft->shape.rows *
           dtype_size(fft->shape.dtype);
}

bool fft_enqueue(Fft *fft, Stream *stream, DeviceMemory *to, DeviceMemory *from,
                 DeviceMemory *scratch, Error *error)
{
    fft->stream = stream->queue;
    fft->to = to;
    fft->from = from;
    fft->scratch = scratch;
    VkFFTLaunchParams launch = {.commandQueue = &fft->stream,
                                .buffer = &fft->to,
                                .inputBuffer = &fft->from,
                                .tempBuffer = &fft->scratch};
    VkFFTResult result =
        VkFFTAppend(&fft->application, fft->shape.kind == FFT_INVERSE ? 1 : -1, &launch);
    return result == VKFFT_SUCCESS ||
           error_set(error, ERROR_DEVICE_ERROR, "VkFFT could not launch a kernel (its error %d)",
                     (int)result);
}

#else

static bool refuse(Error *error)
{
    return error_set(
        error, ERROR_UNSUPPORTED,
        "this daemon was built without VkFFT; install libvkfft-dev and build it again");
}

Fft *vkfft_plan(Device *device, const FftShape *shape, Error *error)
{
    (void)device, (void)shape;
    refuse(error);
    return NULL;
}

void fft_free(Fft *fft)
{
    (void)fft;
}

uint64_t fft_scratch_bytes(const Fft *fft)
{
    (void)fft;
    return 0;
}

bool fft_enqueue(Fft *fft, Stream *stream, DeviceMemory *to, DeviceMemory *from,
                 DeviceMemory *scratch, Error *error)
{
    (void)fft, (void)stream, (void)to, (void)from, (void)scratch;
    return refuse(error);
}

#endif
