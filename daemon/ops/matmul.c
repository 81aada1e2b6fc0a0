/* NumPy's matmul. */
#include <inttypes.h>

#include "daemon/core/commands/matmul.h"
#include "daemon/core/commands/transfer.h"
#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"

static const Shape *shape_of(const OpCall *call, int operand)
{
    return &call->in[operand].buffer->layout.shape;
}

static Step refuse_shapes(OpCall *call, const char *reason)
{
    return op_fail(call, ERROR_INVALID_ARGUMENT, "a has shape %s and b has shape %s, but %s",
                   shape_describe(shape_of(call, GEMM_A)).chars,
                   shape_describe(shape_of(call, GEMM_B)).chars, reason);
}

/* A vector is a row on the left and a column on the right. */
static Step describe(OpCall *call, GemmProblem *problem)
{
    const Shape *a = shape_of(call, GEMM_A), *b = shape_of(call, GEMM_B);
    if (a->rank == 0 || b->rank == 0)
        return refuse_shapes(call, "each needs an axis; use mul to scale");
    uint32_t rank = (uint32_t)max_u64(max_u64(a->rank, b->rank), 2);
    *problem = (GemmProblem){.m = extent_from_end(a, 1),
                             .k = extent_from_end(a, 0),
                             .n = b->rank > 1 ? extent_from_end(b, 0) : 1,
                             .axis_count = rank - 2};
    if (problem->k != extent_from_end(b, b->rank > 1))
        return refuse_shapes(call, "the rows of a must be as long as the columns of b");

    uint64_t a_size = problem->m * problem->k, b_size = problem->k * problem->n,
             c_size = problem->m * problem->n;
    for (uint32_t axis = 2; axis < rank; axis++) {
        uint64_t in_a = extent_from_end(a, axis), in_b = extent_from_end(b, axis);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return refuse_shapes(call, "the axes before the last two must be equal or 1");
        uint64_t extent = in_a == 1 ? in_b : in_a;
        problem->axes[rank - 1 - axis] =
            (GemmAxis){extent, {in_a == 1 ? 0 : a_size, in_b == 1 ? 0 : b_size, c_size}};
        a_size *= in_a;
        b_size *= in_b;
        c_size *= extent;
    }
    return STEP_DONE;
}

static Step apply_matmul(OpCall *call)
{
    GemmProblem problem;
    TRY(describe(call, &problem));
    Shape *shape = &call->result_shape;
    *shape = (Shape){.rank = problem.axis_count};
    for (uint32_t i = 0; i < problem.axis_count; i++)
        shape->extents[i] = problem.axes[i].extent;
    if (shape_of(call, GEMM_A)->rank > 1)
        shape->extents[shape->rank++] = problem.m;
    if (shape_of(call, GEMM_B)->rank > 1)
        shape->extents[shape->rank++] = problem.n;
    return STEP_DONE;
}

static const ShapeRule of_matmul = {"[..., m, k] and [..., k, n] give [..., m, n]",
                                    .apply = apply_matmul, .handles_overlap = true};

static Step run_matmul(OpCall *call)
{
    static const char zero = 0;
    GemmProblem problem;
    TRY(describe(call, &problem));
    if (problem.k == 0)
        return transfer_fill(call->work, call->out, 0, (Text){&zero, 1}, call->out->layout.bytes);
    if (max_u64(problem.k, problem.n) > GEMM_ROW_LENGTH_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "a row has %" PRIu64 " elements, but the limit is %" PRIu64 "; split it",
                       max_u64(problem.k, problem.n), GEMM_ROW_LENGTH_MAX);
    Buffer *operands[] = {call->in[GEMM_A].buffer, call->in[GEMM_B].buffer, call->out};
    return matmul_enqueue(call->work, operands, problem, OP_PROGRESS(call, MatmulProgress));
}

static const Op ops[] = {
#include "kernels/matmul.def"
};
OP_FAMILY(matmul, ops);
