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
    Device *device;
    GemmSchedule schedule;
    DeviceMemory *operands[GEMM_OPERANDS], *scratch;
    Error failure;
} Matmul;

static void matmul_work(Job *job)
{
    Matmul *matmul = CONTAINER_OF(job, Matmul, job);
    /* A new shape may need a compile. It is too late to refuse, so this only moves the folder. */
    scratch_tend(&(Error){0});
    gemm_enqueue(matmul->device, &matmul->schedule, matmul->stream, matmul->operands,
                 matmul->scratch, &matmul->failure);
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

static Step schedule(Work *work, Dtype dtype, const GemmProblem *problem, Matmul *matmul)
{
    REQUIRE(gemm_schedule(matmul->device, dtype, problem, &matmul->schedule, &work->task.error));
    if (matmul->schedule.calls <= CALLS_MAX)
        return STEP_DONE;
    return work_fail(work, ERROR_TOO_LARGE,
                     "these shapes need %" PRIu64 " launches, but the limit is %" PRIu64
                     "; split the batch",
                     matmul->schedule.calls, CALLS_MAX);
}

Step matmul_enqueue(Work *work, Buffer *const operands[GEMM_OPERANDS], const GemmProblem *problem,
                    MatmulProgress *progress)
{
    Dtype dtype = operands[GEMM_C]->layout.dtype;
    Matmul matmul = {.device = work->task.runtime->device};
    TRY(work_await_plan(work, dtype, &progress->plan));
    TRY(schedule(work, dtype, problem, &matmul));
    Shape shape = shape_flat(matmul.schedule.scratch_bytes);
    TRY(work_make_buffer(work, DTYPE_U8, &shape, &progress->scratch));

    Access access;
    access_init(&access, work);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        access_add(&access, operands[i]->storage, i == GEMM_C ? ACCESS_REPLACE : ACCESS_READ,
                   operands[i]->layout.count * dtype_size(dtype));
    access_add(&access, progress->scratch->storage, ACCESS_REPLACE, matmul.schedule.scratch_bytes);
    TRY(access_begin(&access));

    for (int i = 0; i < GEMM_OPERANDS; i++)
        matmul.operands[i] = operands[i]->storage->block->memory;
    if (matmul.schedule.scratch_bytes)
        matmul.scratch = progress->scratch->storage->block->memory;
    TRY(submit(work, &matmul));
    access_commit(&access);
    return STEP_DONE;
}
