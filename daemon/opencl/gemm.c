#include "daemon/opencl/gemm.h"

#include "daemon/opencl/clblast.h"
#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* A kernel adds along k in sequence. Partial sums keep the error of a long one down. */
#define DEPTH_MAX 16384
/* Padding to CLBlast's tiles can make a thin matrix many times larger. */
#define SCRATCH_ALWAYS_ALLOWED MIB(64)

bool gemm_has_dtype(Dtype dtype)
{
    return clblast_has_dtype(dtype);
}

bool gemm_compile(Device *device, Dtype dtype, Error *error)
{
    return clblast_compile(device, dtype, error);
}

static uint64_t pieces(uint64_t extent, uint64_t piece)
{
    return (extent + piece - 1) / piece;
}

/* Only the kernel for large products has a temporary, and only for an operand that it must pad,
 * transpose or move to offset 0. With `at_most` all three count. */
static bool measure_scratch(Device *device, GemmSchedule *schedule, bool at_most, Error *error)
{
    GemmCall call = {
        .dtype = schedule->dtype, .m = schedule->m, .n = schedule->n, .k = schedule->k};
    for (int i = 0; i < GEMM_OPERANDS; i++) {
        call.matrices[i] = schedule->problem.matrices[i];
        call.matrices[i].offset = at_most || call.matrices[i].offset;
    }
    return clblast_scratch_bytes(device, &call, &schedule->scratch_bytes, error);
}

static bool fit_scratch(Device *device, GemmSchedule *schedule, Error *error)
{
    uint64_t size = dtype_size(schedule->dtype), *m = &schedule->m, *n = &schedule->n,
             *k = &schedule->k;
    uint64_t limit = min_u64(INT32_MAX * size, device->info.max_buffer_bytes);
    while (measure_scratch(device, schedule, true, error)) {
        uint64_t unpadded = (*m * *k + *k * *n + *m * *n) * size;
        if (schedule->scratch_bytes <=
            min_u64(max_u64(2 * unpadded, SCRATCH_ALWAYS_ALLOWED), limit))
            return true;
        uint64_t *longest = *m >= max_u64(*n, *k) ? m : *n >= *k ? n : k;
        *longest = pieces(*longest, 2);
    }
    return false;
}

static void fit_span(const GemmMatrix *matrix, uint64_t *rows, uint64_t *columns)
{
    uint64_t *lines = matrix->is_transposed ? columns : rows;
    *lines = min_u64(*lines, GEMM_SPAN_MAX / matrix->pitch);
}

bool gemm_schedule(Device *device, Dtype dtype, const GemmProblem *problem, GemmSchedule *schedule,
                   Error *error)
{
    *schedule = (GemmSchedule){.dtype = dtype,
                               .problem = *problem,
                               .m = problem->m,
                               .n = problem->n,
                               .k = min_u64(problem->k, DEPTH_MAX)};
    fit_span(&problem->matrices[GEMM_A], &schedule->m, &schedule->k);
    fit_span(&problem->matrices[GEMM_B], &schedule->k, &schedule->n);
    fit_span(&problem->matrices[GEMM_C], &schedule->m, &schedule->n);
    if (!fit_scratch(device, schedule, error))
        return false;
    schedule->calls = pieces(problem->m, schedule->m) * pieces(problem->n, schedule->n) *
                      pieces(problem->k, schedule->k);
    for (uint32_t i = 0; i < problem->axis_count; i++)
        schedule->calls *= problem->axes[i].extent;
    return schedule->calls > 1 || measure_scratch(device, schedule, false, error);
}

/* Takes the next digit off the number of a call: where its piece starts, and how long that is. */
static uint64_t take_piece(uint64_t *number, uint64_t extent, uint64_t piece, uint64_t *length)
{
    uint64_t start = *number % pieces(extent, piece) * piece;
    *number /= pieces(extent, piece);
    *length = min_u64(piece, extent - start);
    return start;
}

static void move_to(GemmMatrix *matrix, uint64_t row, uint64_t column)
{
    matrix->offset +=
        matrix->is_transposed ? column * matrix->pitch + row : row * matrix->pitch + column;
}

static void locate(const GemmSchedule *schedule, uint64_t number, GemmCall *call)
{
    const GemmProblem *problem = &schedule->problem;
    uint64_t depth = take_piece(&number, problem->k, schedule->k, &call->k);
    uint64_t column = take_piece(&number, problem->n, schedule->n, &call->n);
    uint64_t row = take_piece(&number, problem->m, schedule->m, &call->m);
    call->accumulates = depth > 0;
    memcpy(call->matrices, problem->matrices, sizeof call->matrices);
    move_to(&call->matrices[GEMM_A], row, depth);
    move_to(&call->matrices[GEMM_B], depth, column);
    move_to(&call->matrices[GEMM_C], row, column);
    for (const GemmAxis *axis = problem->axes; axis < problem->axes + problem->axis_count; axis++) {
        for (int i = 0; i < GEMM_OPERANDS; i++)
            call->matrices[i].offset += number % axis->extent * (uint64_t)axis->strides[i];
        number /= axis->extent;
    }
}

/* Replaces an operand's memory by a slice that starts near its offset. */
static DeviceMemory *rebase(const Device *device, GemmCall *call, int operand, Error *error)
{
    size_t total = 0;
    uint64_t size = dtype_size(call->dtype), start = call->matrices[operand].offset * size;
    start -= start % device->info.slice_alignment;
    DeviceMemory **memory = &call->memories[operand];
    clGetMemObjectInfo(*memory, CL_MEM_SIZE, sizeof total, &total, NULL);
    call->matrices[operand].offset -= start / size;
    *memory = device_memory_slice(*memory, start, total - start, error);
    return *memory;
}

static bool enqueue_call(const Device *device, Stream *stream, GemmCall *call, Error *error)
{
    DeviceMemory *slices[GEMM_OPERANDS] = {0};
    bool works = true;
    for (int i = 0; works && i < GEMM_OPERANDS; i++)
        if (call->matrices[i].offset > GEMM_SPAN_MAX)
            works = (slices[i] = rebase(device, call, i, error)) != NULL;
    works = works && clblast_enqueue(stream, call, error);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        device_memory_free(slices[i]);
    return works;
}

bool gemm_enqueue(Device *device, const GemmSchedule *schedule, Stream *stream,
                  DeviceMemory *const operands[GEMM_OPERANDS], DeviceMemory *scratch, Error *error)
{
    for (uint64_t number = 0; number < schedule->calls; number++) {
        GemmCall call = {.dtype = schedule->dtype,
                         .memories = {operands[GEMM_A], operands[GEMM_B], operands[GEMM_C]},
                         .scratch = scratch};
        locate(schedule, number, &call);
        if (!enqueue_call(device, stream, &call, error))
            return false;
    }
    return true;
}
