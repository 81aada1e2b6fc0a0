/* CLBlast makes and releases kernels in every call, which can block, so it enqueues from a lane.
 * Whatever can be refused comes before that, compiling included. The job then needs nothing of the
 * session, whose client may have gone, and the queue is lent only for as long as enqueuing takes.
 */
#include "daemon/core/product.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/access.h"

/* Other clients' products wait while these are enqueued, and the driver keeps each in memory. */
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
} Product;

/* An input to its stand-in, or the result from its own. */
static bool move(Product *product, int operand)
{
    DeviceAddress home = product->homes[operand], stand_in = {product->operands[operand], 0};
    uint64_t count = product->counts[operand];
    if (!home.memory)
        return true;
    if (product->dtype == DTYPE_F16)
        return gemm_convert(product->gemm, product->stream, home, stand_in.memory, count,
                            operand != GEMM_C, &product->failure);
    return stream_copy(product->stream, home, stand_in, count * dtype_size(product->dtype),
                       &product->failure);
}

static void product_work(Job *job)
{
    Product *product = CONTAINER_OF(job, Product, job);
    if (move(product, GEMM_A) && move(product, GEMM_B) &&
        gemm_enqueue(product->gemm, &product->schedule, product->stream, product->operands,
                     product->scratch, &product->failure))
        move(product, GEMM_C);
}

static void product_finish(Job *job)
{
    Product *product = CONTAINER_OF(job, Product, job);
    Queue *queue = product->queue;
    /* The result already counts as written, so nobody may get to read it. */
    if (product->failure.code)
        engine_fail(queue->engine, queue, "%s", product->failure.message);
    else
        queue_take_back(queue);
    free(product);
}

static Step submit(Session *session, const Product *product)
{
    static const JobType type = {.work = product_work, .finish = product_finish};
    Product *copy = malloc(sizeof *copy);
    if (!copy)
        return task_out_of_memory(&session->task);
    *copy = *product;
    copy->queue = session->queue;
    copy->stream = session->queue->stream;
    queue_count_library(session->queue, "matmul", product->schedule.calls);
    queue_lend(session->queue);
    lane_submit(&session->engine->lanes[LANE_LIBRARY], &copy->job, &type);
    return STEP_DONE;
}

static Step schedule(Session *session, const GemmProblem *problem, Product *product, PlanUse **use)
{
    bool expects_batches = gemm_expects_batches(problem);
    TRY(plan_gemm(session, product->dtype, expects_batches, use));
    REQUIRE(gemm_schedule((*use)->gemm, problem, &product->schedule, &session->task.error));
    if (product->schedule.calls > CALLS_MAX)
        return session_fail(session, ERROR_TOO_LARGE,
                            "these shapes need %" PRIu64 " launches, but the limit is %" PRIu64
                            "; split the batch, or broadcast along fewer axes",
                            product->schedule.calls, CALLS_MAX);
    if ((product->schedule.batch > 1) != expects_batches)
        TRY(plan_gemm(session, product->dtype, !expects_batches, use));
    product->gemm = (*use)->gemm;
    return STEP_DONE;
}

static Step draft_temporary(Access *access, Dtype dtype, uint64_t count, Buffer **buffer)
{
    Shape shape = shape_flat(count);
    TRY(session_draft_buffer(access->session, dtype, &shape, buffer));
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

static Step begin(Access *access, Buffer *const operands[GEMM_OPERANDS], Product *product)
{
    Buffer *working[GEMM_OPERANDS], *scratch;
    for (int i = 0; i < GEMM_OPERANDS; i++) {
        const Layout *layout = &operands[i]->layout;
        access_add(access, operands[i]->storage, i == GEMM_C ? ACCESS_REPLACE : ACCESS_READ,
                   layout->bytes);
        working[i] = operands[i];
        if (needs_stand_in(operands, i))
            TRY(draft_temporary(access, layout->dtype == DTYPE_F16 ? DTYPE_F32 : layout->dtype,
                                layout->count, &working[i]));
    }
    TRY(draft_temporary(access, DTYPE_U8, product->schedule.scratch_bytes, &scratch));
    TRY(access_begin(access));

    for (int i = 0; i < GEMM_OPERANDS; i++) {
        product->operands[i] = buffer_address(working[i], 0).memory;
        product->counts[i] = operands[i]->layout.count;
        if (working[i] != operands[i])
            product->homes[i] = buffer_address(operands[i], 0);
    }
    if (scratch->layout.bytes)
        product->scratch = buffer_address(scratch, 0).memory;
    return STEP_DONE;
}

Step product_enqueue(Session *session, Buffer *const operands[GEMM_OPERANDS], GemmProblem problem)
{
    Product product = {.dtype = operands[GEMM_C]->layout.dtype};
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (!needs_stand_in(operands, i))
            problem.offsets[i] = operands[i]->layout.offset / dtype_size(product.dtype);
    gemm_simplify(&problem);
    PlanUse *use;
    TRY(schedule(session, &problem, &product, &use));

    Access access;
    access_init(&access, session);
    TRY(begin(&access, operands, &product));
    TRY(plan_hold(session, use));
    TRY(submit(session, &product));
    access_commit(&access);
    return STEP_DONE;
}
