#include "daemon/opencl/gemm.h"

#include <stdlib.h>

#include "daemon/opencl/clblast.h"
#include "daemon/opencl/compiler.h"
#include "daemon/opencl/kernel.h"
#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* CLBlast indexes with int. One call spans at most this much of an operand, from an offset that is
 * no larger. */
#define SPAN_MAX (UINT64_C(1) << 29)
/* A kernel adds along k in sequence. Partial sums keep the error of a long one down. */
#define DEPTH_MAX 16384
/* Well within every device's limit on a grid's third dimension. */
#define BATCH_MAX 32768
/* Padding to CLBlast's tiles can make a thin matrix many times larger. */
#define SCRATCH_ALWAYS_ALLOWED MIB(64)
#define SMALL_PRODUCT (512.0 * 512 * 512)
#define CONVERSION_GROUP 64

struct Gemm {
    Device *device;
    Dtype dtype; /* that CLBlast sees */
    DeviceProgram *program;
    DeviceKernel *convert;
};

/* CLBlast's own f16 needs an extension that few devices have, and adds in f16, unlike NumPy. */
static const char conversion_source[] =
    "kernel void convert(global half *narrow, ulong offset, global float *wide, ulong count,\n"
    "                    int widens) {\n"
    "    size_t i = get_global_id(0);\n"
    "    if (i < count && widens) wide[i] = vload_half(offset + i, narrow);\n"
    "    else if (i < count) vstore_half_rte(wide[i], offset + i, narrow);\n"
    "}\n";

static bool build_conversion(Gemm *gemm, Error *error)
{
    KernelLimits limits;
    gemm->program = compiler_build(gemm->device, text_of(conversion_source), "", NULL, error);
    if (gemm->program)
        gemm->convert = device_kernel_new(gemm->device, gemm->program, "convert", &limits, error);
    return gemm->convert;
}

Gemm *gemm_new(Device *device, Dtype dtype, bool batched, Error *error)
{
    Gemm *gemm = malloc(sizeof *gemm);
    if (!gemm) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return NULL;
    }
    *gemm = (Gemm){.device = device, .dtype = dtype == DTYPE_F16 ? DTYPE_F32 : dtype};
    if (clblast_compile(device, gemm->dtype, batched, error) &&
        (dtype != DTYPE_F16 || build_conversion(gemm, error)))
        return gemm;
    gemm_free(gemm);
    return NULL;
}

void gemm_free(Gemm *gemm)
{
    if (gemm && gemm->convert)
        device_kernel_free(gemm->convert);
    if (gemm && gemm->program)
        compiler_release(gemm->program);
    free(gemm);
}

bool gemm_convert(const Gemm *gemm, Stream *stream, DeviceAddress narrow, DeviceMemory *wide,
                  uint64_t count, bool widens, Error *error)
{
    uint64_t offset = narrow.offset / dtype_size(DTYPE_F16);
    cl_int direction = widens;
    Grid grid = {.dimensions = 1,
                 .global = {round_up(count, CONVERSION_GROUP)},
                 .local = {CONVERSION_GROUP}};
    return device_kernel_set(gemm->convert, 0, &narrow.memory, sizeof(cl_mem), error) &&
           device_kernel_set(gemm->convert, 1, &offset, sizeof offset, error) &&
           device_kernel_set(gemm->convert, 2, &wide, sizeof(cl_mem), error) &&
           device_kernel_set(gemm->convert, 3, &count, sizeof count, error) &&
           device_kernel_set(gemm->convert, 4, &direction, sizeof direction, error) &&
           device_kernel_launch(gemm->convert, stream, &grid, NULL, error);
}

static bool continues(const GemmAxis *outer, const GemmAxis *inner)
{
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return false;
    return true;
}

void gemm_simplify(GemmProblem *problem)
{
    GemmAxis *axes = problem->axes;
    uint32_t count = 0;
    for (uint32_t i = 0; i < problem->axis_count; i++) {
        GemmAxis axis = axes[i];
        if (axis.extent == 1)
            continue;
        if (count && continues(&axes[count - 1], &axis))
            axis.extent *= axes[--count].extent;
        axes[count++] = axis;
    }
    if (count && continues(&axes[count - 1], &(GemmAxis){problem->m, {problem->k, 0, problem->n}}))
        problem->m *= axes[--count].extent;
    for (uint32_t i = 0; i + 1 < count; i++) {
        GemmAxis axis = axes[i];
        if (axis.extent > axes[count - 1].extent) {
            axes[i] = axes[count - 1];
            axes[count - 1] = axis;
        }
    }
    problem->axis_count = count;
}

bool gemm_expects_batches(const GemmProblem *problem)
{
    return problem->axis_count &&
           (double)problem->m * (double)problem->n * (double)problem->k <= SMALL_PRODUCT;
}

static uint64_t pieces(uint64_t extent, uint64_t piece)
{
    return (extent + piece - 1) / piece;
}

/* Only the kernel for large products has a temporary, and only for an operand that it must pad,
 * transpose or move to offset 0. With `at_most` all three count. */
static bool measure_scratch(const Gemm *gemm, const GemmSchedule *schedule, bool at_most,
                            uint64_t *bytes, Error *error)
{
    const GemmProblem *problem = &schedule->problem;
    GemmCall call = {.dtype = gemm->dtype, .m = schedule->m, .n = schedule->n, .k = schedule->k};
    for (int i = 0; i < GEMM_OPERANDS; i++)
        call.operands[i] = (GemmOperand){.offset = at_most || problem->offsets[i],
                                         .pitch = i == GEMM_A ? problem->k : problem->n};
    return clblast_scratch_bytes(gemm->device, &call, bytes, error);
}

static bool fit_scratch(const Gemm *gemm, GemmSchedule *schedule, Error *error)
{
    uint64_t size = dtype_size(gemm->dtype), *m = &schedule->m, *n = &schedule->n,
             *k = &schedule->k;
    uint64_t limit = min_u64(INT32_MAX * size, gemm->device->info.max_buffer_bytes);
    while (measure_scratch(gemm, schedule, true, &schedule->scratch_bytes, error)) {
        uint64_t unpadded = (*m * *k + *k * *n + *m * *n) * size;
        if (schedule->scratch_bytes <=
            min_u64(max_u64(2 * unpadded, SCRATCH_ALWAYS_ALLOWED), limit))
            return true;
        uint64_t *longest = *m >= max_u64(*n, *k) ? m : *n >= *k ? n : k;
        *longest = pieces(*longest, 2);
    }
    return false;
}

static uint64_t batch_within_span(const GemmAxis *axis)
{
    uint64_t batch = min_u64(axis->extent, BATCH_MAX);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (axis->strides[i])
            batch = min_u64(batch, max_u64(SPAN_MAX / axis->strides[i], 1));
    return batch;
}

bool gemm_schedule(const Gemm *gemm, const GemmProblem *problem, GemmSchedule *schedule,
                   Error *error)
{
    uint64_t m_max = max_u64(SPAN_MAX / max_u64(problem->k, problem->n), 1);
    uint64_t k_max = min_u64(max_u64(SPAN_MAX / problem->n, 1), DEPTH_MAX);
    *schedule = (GemmSchedule){.problem = *problem,
                               .m = min_u64(problem->m, m_max),
                               .n = min_u64(problem->n, SPAN_MAX),
                               .k = min_u64(problem->k, k_max),
                               .batch = 1};
    if (!fit_scratch(gemm, schedule, error))
        return false;
    /* For large products the batched routine allocates its own temporaries, and ignores offsets. */
    if (problem->axis_count && schedule->scratch_bytes == 0)
        schedule->batch = batch_within_span(&problem->axes[problem->axis_count - 1]);

    schedule->calls = pieces(problem->m, schedule->m) * pieces(problem->n, schedule->n) *
                      pieces(problem->k, schedule->k);
    for (uint32_t i = 0; i < problem->axis_count; i++)
        schedule->calls *=
            pieces(problem->axes[i].extent, i + 1 == problem->axis_count ? schedule->batch : 1);
    return schedule->calls > 1 || schedule->scratch_bytes == 0 ||
           measure_scratch(gemm, schedule, false, &schedule->scratch_bytes, error);
}

/* Takes the next digit off the number of a call: where its piece starts, and how long that is. */
static uint64_t take_piece(uint64_t *number, uint64_t extent, uint64_t piece, uint64_t *length)
{
    uint64_t start = *number % pieces(extent, piece) * piece;
    *number /= pieces(extent, piece);
    *length = min_u64(piece, extent - start);
    return start;
}

static void locate(const GemmSchedule *schedule, uint64_t number, GemmCall *call)
{
    const GemmProblem *problem = &schedule->problem;
    uint64_t depth = take_piece(&number, problem->k, schedule->k, &call->k);
    uint64_t column = take_piece(&number, problem->n, schedule->n, &call->n);
    uint64_t row = take_piece(&number, problem->m, schedule->m, &call->m);
    call->accumulates = depth > 0;
    call->operands[GEMM_A].offset = problem->offsets[GEMM_A] + row * problem->k + depth;
    call->operands[GEMM_B].offset = problem->offsets[GEMM_B] + depth * problem->n + column;
    call->operands[GEMM_C].offset = problem->offsets[GEMM_C] + row * problem->n + column;

    for (uint32_t axis = 0; axis < problem->axis_count; axis++) {
        const GemmAxis *along = &problem->axes[axis];
        uint64_t batch = axis + 1 == problem->axis_count ? schedule->batch : 1;
        uint64_t position = take_piece(&number, along->extent, batch, &call->batch);
        for (int i = 0; i < GEMM_OPERANDS; i++) {
            call->operands[i].offset += position * along->strides[i];
            call->operands[i].stride = along->strides[i];
        }
    }
}

/* Replaces the operand's memory by a slice that starts near its offset. */
static DeviceMemory *rebase(const Gemm *gemm, GemmOperand *operand, Error *error)
{
    size_t total = 0;
    uint64_t size = dtype_size(gemm->dtype), start = operand->offset * size;
    start -= start % gemm->device->info.slice_alignment;
    clGetMemObjectInfo(operand->memory, CL_MEM_SIZE, sizeof total, &total, NULL);
    operand->offset -= start / size;
    operand->memory = device_memory_slice(operand->memory, start, total - start, error);
    return operand->memory;
}

static bool enqueue_call(const Gemm *gemm, Stream *stream, GemmCall *call, Error *error)
{
    DeviceMemory *slices[GEMM_OPERANDS] = {0};
    bool works = true;
    for (int i = 0; works && i < GEMM_OPERANDS; i++)
        if (call->operands[i].offset > SPAN_MAX)
            works = (slices[i] = rebase(gemm, &call->operands[i], error)) != NULL;
    works = works && clblast_enqueue(stream, call, error);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        device_memory_free(slices[i]);
    return works;
}

bool gemm_enqueue(const Gemm *gemm, const GemmSchedule *schedule, Stream *stream,
                  DeviceMemory *const operands[GEMM_OPERANDS], DeviceMemory *scratch, Error *error)
{
    const GemmProblem *problem = &schedule->problem;
    for (uint64_t number = 0; number < schedule->calls; number++) {
        GemmCall call = {.dtype = gemm->dtype,
                         .is_batched = schedule->batch > 1,
                         .operands = {{.memory = operands[GEMM_A], .pitch = problem->k},
                                      {.memory = operands[GEMM_B], .pitch = problem->n},
                                      {.memory = operands[GEMM_C], .pitch = problem->n}},
                         .scratch = scratch};
        locate(schedule, number, &call);
        if (!enqueue_call(gemm, stream, &call, error))
            return false;
    }
    return true;
}
