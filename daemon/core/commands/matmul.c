/* CLBlast makes and releases kernels in every call, which can block, so it enqueues from a lane.
 * Whatever can be refused comes before that, compiling included. The job then needs nothing of the
 * client, who may have gone, and the queue is lent only for as long as enqueuing takes.
 */
#include "daemon/core/commands/matmul.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/common/scratch.h"
#include "daemon/core/commands/access.h"

/* Other clients' matmuls wait while these are enqueued, and the driver keeps each in memory. */
#define CALLS_MAX (UINT64_C(1) << 17)

typedef struct {
    Job job;
    Queue *queue;
    Stream *stream;
    const Gemm *gemm;
    GemmSchedule schedule;
    DeviceMemory *operands[GEMM_OPERANDS], *scratch;
    Dtype dtype;
    /* Where an operand really is, if CLBlast has a stand-in for it. */
    DeviceAddress homes[GEMM_OPERANDS];
    uint64_t counts[GEMM_OPERANDS];
    Error failure;
} Matmul;

/* An input to its stand-in, or the result from its own. */
static bool move(Matmul *matmul, int operand)
{
    DeviceAddress home = matmul->homes[operand], stand_in = {matmul->operands[operand], 0};
    uint64_t count = matmul->counts[operand];
    if (!home.memory)
        return true;
    if (matmul->dtype == DTYPE_F16)
        return gemm_convert(matmul->gemm, matmul->stream, home, stand_in.memory, count,
                            operand != GEMM_C, &matmul->failure);
    return stream_copy(matmul->stream, home, stand_in, count * dtype_size(matmul->dtype),
                       &matmul->failure);
}

static void matmul_work(Job *job)
{
    Matmul *matmul = CONTAINER_OF(job, Matmul, job);
    /* A new shape may need a compile. It is too late to refuse, so this only moves the folder. */
    scratch_tend(&(Error){0});
    if (move(matmul, GEMM_A) && move(matmul, GEMM_B) &&
        gemm_enqueue(matmul->gemm, &matmul->schedule, matmul->stream, matmul->operands,
                     matmul->scratch, &matmul->failure))
        move(matmul, GEMM_C);
}

static void matmul_finish(Job *job)
{
    Matmul *matmul = CONTAINER_OF(job, Matmul, job);
    Queue *queue = matmul->queue;
    /* The result already counts as written, so nobody may get to read it. */
    if (matmul->failure.code)
        queue_fail(queue, "%s", matmul->failure.message);
    else
        queue_take_back(queue);
    free(matmul);
}

static Step submit(Work *work, const Matmul *matmul)
{
    static const JobType type = {.work = matmul_work, .finish = matmul_finish};
    Matmul *copy = malloc(sizeof *copy);
    if (!copy)
        return task_out_of_memory(&work->task);
    *copy = *matmul;
    copy->queue = work->queue;
    copy->stream = work->queue->stream;
    queue_count_library(work->queue, "matmul", matmul->schedule.calls);
    queue_lend(work->queue);
    lane_submit(&work->task.runtime->lanes[LANE_LIBRARY], &copy->job, &type);
    return STEP_DONE;
}

static Step obtain_plan(Work *work, Dtype dtype, bool is_batched, MatmulProgress *progress,
                        PlanUse **use)
{
    TRY(work_make_plan(work, &(PlanKey){.dtype = dtype, .is_batched = is_batched},
                       &progress->plans[is_batched]));
    *use = progress->plans[is_batched];
    return STEP_DONE;
}

static Step schedule(Work *work, const GemmProblem *problem, Matmul *matmul,
                     MatmulProgress *progress, PlanUse **use)
{
    bool expects_batches = gemm_expects_batches(problem);
    TRY(obtain_plan(work, matmul->dtype, expects_batches, progress, use));
    REQUIRE(gemm_schedule((*use)->gemm, problem, &matmul->schedule, &work->task.error));
    if (matmul->schedule.calls > CALLS_MAX)
        return work_fail(work, ERROR_TOO_LARGE,
                         "these shapes need %" PRIu64 " launches, but the limit is %" PRIu64
                         "; split the batch, or broadcast along fewer axes",
                         matmul->schedule.calls, CALLS_MAX);
    if ((matmul->schedule.batch > 1) != expects_batches)
        TRY(obtain_plan(work, matmul->dtype, !expects_batches, progress, use));
    matmul->gemm = (*use)->gemm;
    return STEP_DONE;
}

static Step add_temporary(Access *access, Dtype dtype, uint64_t count, Buffer **buffer)
{
    Shape shape = shape_flat(count);
    TRY(work_make_buffer(access->work, dtype, &shape, buffer));
    access_add(access, (*buffer)->storage, ACCESS_REPLACE, (*buffer)->layout.bytes);
    return STEP_DONE;
}

/* Copying an overlapping result back within this command keeps other clients from coming between.
 */
static bool needs_stand_in(Buffer *const operands[GEMM_OPERANDS], int operand)
{
    const Buffer *result = operands[GEMM_C];
    return result->layout.dtype == DTYPE_F16 ||
           (operand == GEMM_C && (buffers_overlap(result, operands[GEMM_A]) ||
                                  buffers_overlap(result, operands[GEMM_B])));
}

static Step begin(Access *access, Buffer *const operands[GEMM_OPERANDS], Matmul *matmul,
                  MatmulProgress *progress)
{
    for (int i = 0; i < GEMM_OPERANDS; i++) {
        const Layout *layout = &operands[i]->layout;
        access_add(access, operands[i]->storage, i == GEMM_C ? ACCESS_REPLACE : ACCESS_READ,
                   layout->bytes);
        if (needs_stand_in(operands, i))
            TRY(add_temporary(access, layout->dtype == DTYPE_F16 ? DTYPE_F32 : layout->dtype,
                              layout->count, &progress->stand_ins[i]));
    }
    TRY(add_temporary(access, DTYPE_U8, matmul->schedule.scratch_bytes, &progress->scratch));
    TRY(access_begin(access));

    for (int i = 0; i < GEMM_OPERANDS; i++) {
        const Buffer *stand_in = progress->stand_ins[i];
        matmul->operands[i] = buffer_address(stand_in ? stand_in : operands[i], 0).memory;
        matmul->counts[i] = operands[i]->layout.count;
        if (stand_in)
            matmul->homes[i] = buffer_address(operands[i], 0);
    }
    if (progress->scratch->layout.bytes)
        matmul->scratch = buffer_address(progress->scratch, 0).memory;
    return STEP_DONE;
}

Step matmul_enqueue(Work *work, Buffer *const operands[GEMM_OPERANDS], GemmProblem problem,
                    MatmulProgress *progress)
{
    Matmul matmul = {.dtype = operands[GEMM_C]->layout.dtype};
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (!needs_stand_in(operands, i))
            problem.offsets[i] = operands[i]->layout.offset / dtype_size(matmul.dtype);
    gemm_simplify(&problem);
    PlanUse *use;
    TRY(schedule(work, &problem, &matmul, progress, &use));

    Access access;
    access_init(&access, work);
    TRY(begin(&access, operands, &matmul, progress));
    TRY(work_hold_plan(work, use));
    TRY(submit(work, &matmul));
    access_commit(&access);
    return STEP_DONE;
}
