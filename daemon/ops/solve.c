/* NumPy's solve and cholesky.
 *
 * Both work in place on a copy of the matrices, a panel of a few columns at a time. The kernels of
 * kernels/solve.cl factor the panel and bring its rows up to date, and a product subtracts it from
 * the rest of the matrix, which is nearly all of the work. For solve, the copy has b's columns
 * beside a's, so that they take part in the elimination; a second pass then goes back up the
 * panels.
 *
 * Each stage is a command of its own. The result is written last, and only once the device has
 * reported that every matrix could be factored. */
#include <inttypes.h>

#include "daemon/core/commands/transfer.h"
#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/copy.h"
#include "daemon/ops/product.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

/* A GPU's work-item keeps a row of the panel in registers. */
#define PANEL_WIDTH 16
#define SERIAL_PANEL_WIDTH 32
/* The group for matrices that have at most this many rows. */
#define SMALL_GROUP 32

/* As in kernels/solve.cl. */
typedef enum {
    LOWER_WITH_ONES,
    LOWER_MIRRORED,
    UPPER,
} Triangle;

typedef struct {
    Buffer *matrices, *failure;
    HostAddress failure_on_host;
    uint64_t stages_done;
    ProductProgress product;
} SolveProgress;

/* One run of the launch. */
typedef struct {
    OpCall *call;
    SolveProgress *progress;
    Shape batch;
    uint64_t count, n, pitch;
    uint32_t panel_width;
    uint64_t stage;
} Solver;

typedef struct {
    uint64_t corner;
    uint32_t width;
} Panel;

/* Runs a stage, unless an earlier run has. The next then lines up behind other clients again. */
#define STAGE(solver, step)                                                                        \
    do {                                                                                           \
        if ((solver)->stage++ == (solver)->progress->stages_done) {                                \
            TRY(step);                                                                             \
            (solver)->progress->stages_done++;                                                     \
            (solver)->call->work->is_admitted = false;                                             \
        }                                                                                          \
    } while (0)

static const Shape *shape_of(const OpCall *call, int operand)
{
    return &call->in[operand].buffer->layout.shape;
}

static Step check_square(const OpCall *call)
{
    const Shape *a = shape_of(call, 0);
    if (a->rank >= 2 && extent_from_end(a, 0) == extent_from_end(a, 1))
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT, "a has the shape %s, but must end in [n, n]",
                   shape_describe(a).chars);
}

static Step apply_factored(OpCall *call)
{
    call->result_shape = *shape_of(call, 0);
    return check_square(call);
}

static Step apply_solved(OpCall *call)
{
    TRY(check_square(call));
    const Shape *a = shape_of(call, 0), *b = shape_of(call, 1);
    Shape *shape = &call->result_shape;
    *shape = (Shape){.rank = (uint32_t)max_u64(a->rank, b->rank)};
    bool fits = b->rank > 0 && extent_from_end(b, b->rank > 1) == extent_from_end(a, 0);
    for (uint32_t distance = 0; distance < shape->rank; distance++) {
        uint64_t in_a = extent_from_end(a, distance), in_b = extent_from_end(b, distance);
        fits &= distance < 2 || in_a == in_b || in_a == 1 || in_b == 1;
        shape->extents[shape->rank - 1 - distance] = distance && in_b == 1 ? in_a : in_b;
    }
    shape->rank -= b->rank == 1;
    if (fits)
        return STEP_DONE;
    return op_fail(call, ERROR_INVALID_ARGUMENT,
                   "a has shape %s and b has shape %s, but b must be [n] or [..., n, k], with "
                   "axes before those that broadcast with a's",
                   shape_describe(a).chars, shape_describe(b).chars);
}

/* The result has `inner_rank` axes after those of the batch. */
static Step solver_init(Solver *solver, OpCall *call, uint32_t inner_rank, uint64_t more_columns)
{
    uint64_t n = extent_from_end(shape_of(call, 0), 0);
    *solver =
        (Solver){.call = call,
                 .progress = OP_PROGRESS(call, SolveProgress),
                 .batch = call->result_shape,
                 .n = n,
                 .pitch = n + more_columns,
                 .panel_width = share_group_size(call) == 1 ? SERIAL_PANEL_WIDTH : PANEL_WIDTH};
    solver->batch.rank -= inner_rank;
    shape_count(&solver->batch, &solver->count);
    Shape shape = {3, {solver->count, n, solver->pitch}};
    TRY(work_make_buffer(call->work, call->dtype, &shape, &solver->progress->matrices));
    return work_make_buffer(call->work, DTYPE_U32, &(Shape){0}, &solver->progress->failure);
}

/* Some columns of the copy, with the axes of the batch. No columns stand for one without an axis.
 */
static Buffer window_of(const Solver *solver, uint64_t first, uint64_t columns, bool is_transposed)
{
    Shape shape = solver->batch;
    int64_t strides[SHAPE_RANK_MAX], stride = (int64_t)(solver->n * solver->pitch);
    for (uint32_t axis = shape.rank; axis-- > 0; stride *= (int64_t)shape.extents[axis])
        strides[axis] = stride;
    strides[shape.rank] = is_transposed ? 1 : (int64_t)solver->pitch;
    shape.extents[shape.rank++] = solver->n;
    if (columns) {
        strides[shape.rank] = is_transposed ? (int64_t)solver->pitch : 1;
        shape.extents[shape.rank++] = columns;
    }
    return buffer_window(solver->progress->matrices, (int64_t)first, &shape, strides);
}

static Step find_kernel(const Solver *solver, const char *name, bool is_cooperative,
                        Kernel **kernel)
{
    uint32_t group = share_group_size(solver->call);
    if (is_cooperative && solver->n <= SMALL_GROUP)
        group = (uint32_t)min_u64(group, SMALL_GROUP);
    char options[SHARE_OPTIONS_SIZE] = "";
    text_append(options, sizeof options, "-DGROUP=%" PRIu32 " -DT=%s -DPANEL=%" PRIu32, group,
                dtype_name(solver->call->dtype), solver->panel_width);
    return work_kernel(solver->call->work, solve_cl, options, name, kernel);
}

#define MATRICES_ARGUMENTS(command, solver, panel)                                                 \
    ARGUMENT_BOUND(command_use(command, (solver)->progress->matrices, ACCESS_UPDATE)),             \
        ARGUMENT_OF((solver)->count), ARGUMENT_OF((solver)->n), ARGUMENT_OF((solver)->pitch),      \
        ARGUMENT_OF((panel).corner), ARGUMENT_OF((panel).width)

static Step factor_panel(const Solver *solver, const char *name, Panel panel)
{
    Kernel *kernel;
    TRY(find_kernel(solver, name, true, &kernel));
    Command command;
    command_init(&command, solver->call->work);
    Argument arguments[] = {
        MATRICES_ARGUMENTS(&command, solver, panel),
        ARGUMENT_BOUND(command_use(&command, solver->progress->failure, ACCESS_UPDATE))};
    TRY(command_begin(&command));
    TRY(share_launch_tasks(&command, kernel, arguments, solver->count,
                           solver->count * solver->n * panel.width * panel.width));
    return command_end(&command);
}

/* In the columns from `first` on. */
static Step substitute(const Solver *solver, Panel panel, uint64_t first, Triangle which)
{
    uint64_t columns = solver->pitch - first;
    uint32_t triangle = which;
    if (columns == 0)
        return STEP_DONE;
    Kernel *kernel;
    TRY(find_kernel(solver, "substitute", false, &kernel));
    Command command;
    command_init(&command, solver->call->work);
    Argument arguments[] = {MATRICES_ARGUMENTS(&command, solver, panel), ARGUMENT_OF(first),
                            ARGUMENT_OF(columns), ARGUMENT_OF(triangle)};
    TRY(command_begin(&command));
    TRY(share_launch_runs(&command, kernel, arguments, solver->count * columns,
                          solver->count * columns * panel.width * panel.width / 2));
    return command_end(&command);
}

/* From `rows` rows that start at `top`, in the columns from `left` on, this subtracts the product
 * of their part of the panel's columns with their part of its rows. */
static Step subtract_panel(const Solver *solver, Panel panel, uint64_t top, uint64_t rows,
                           uint64_t left)
{
    if (rows == 0)
        return STEP_DONE;
    Buffer *matrices = solver->progress->matrices;
    int64_t pitch = (int64_t)solver->pitch, size = (int64_t)solver->n * pitch;
    int64_t row = (int64_t)top * pitch, column = (int64_t)left, corner = (int64_t)panel.corner;
    Product product = {.buffers = {matrices, matrices, matrices},
                       .starts = {row + column, row + corner, corner * pitch + column},
                       .depth = {panel.width, {0, 1, pitch}},
                       .axis_count = 3,
                       .axes = {{solver->pitch - left, {1, 0, 1}},
                                {rows, {pitch, pitch, 0}},
                                {solver->count, {size, size, size}}},
                       .subtracts = true};
    return product_enqueue(solver->call, product, &solver->progress->product);
}

static Step clear_below_diagonal(const Solver *solver)
{
    Kernel *kernel;
    TRY(find_kernel(solver, "clear_below_diagonal", false, &kernel));
    Command command;
    Panel none = {0};
    command_init(&command, solver->call->work);
    Argument arguments[] = {MATRICES_ARGUMENTS(&command, solver, none)};
    TRY(command_begin(&command));
    uint64_t count = solver->progress->matrices->layout.count;
    TRY(share_launch_runs(&command, kernel, arguments, count, count));
    return command_end(&command);
}

static Panel panel_at(const Solver *solver, uint64_t corner)
{
    return (Panel){corner, (uint32_t)min_u64(solver->n - corner, solver->panel_width)};
}

static Step factor(Solver *solver, const char *kernel, Triangle triangle)
{
    for (uint64_t corner = 0; corner < solver->n; corner += solver->panel_width) {
        Panel panel = panel_at(solver, corner);
        uint64_t end = corner + panel.width;
        STAGE(solver, factor_panel(solver, kernel, panel));
        STAGE(solver, substitute(solver, panel, end, triangle));
        STAGE(solver, subtract_panel(solver, panel, end, solver->n - end, end));
    }
    return STEP_DONE;
}

static Step fetch_failure(const Solver *solver)
{
    Work *work = solver->call->work;
    HostAddress *to = &solver->progress->failure_on_host;
    Buffer *failure = solver->progress->failure;
    TRY(work_make_staging(work, failure->layout.bytes, to));
    return transfer_read(work, *to, failure, 0, failure->layout.bytes);
}

static Step check_failure(const Solver *solver, const char *fault)
{
    Work *work = solver->call->work;
    TRY(queue_drain(work->queue, &work->task));
    uint32_t failure;
    memcpy(&failure, solver->progress->failure_on_host.bytes, sizeof failure);
    if (!failure)
        return STEP_DONE;
    if (shape_of(solver->call, 0)->rank == 2)
        return op_fail(solver->call, ERROR_INVALID_ARGUMENT, "a is %s", fault);
    Shape position = solver->batch;
    uint64_t index = ~failure;
    for (uint32_t axis = position.rank; axis-- > 0; index /= solver->batch.extents[axis])
        position.extents[axis] = index % solver->batch.extents[axis];
    return op_fail(solver->call, ERROR_INVALID_ARGUMENT, "the matrix at %s of the batch is %s",
                   shape_describe(&position).chars, fault);
}

static Step finish(Solver *solver, const char *fault, Buffer *result)
{
    STAGE(solver, fetch_failure(solver));
    STAGE(solver, check_failure(solver, fault));
    return copy_elements(solver->call->work, solver->call->out, result);
}

static Step run_solve(OpCall *call)
{
    bool is_vector = shape_of(call, 1)->rank == 1;
    uint64_t columns = is_vector ? 0 : extent_from_end(shape_of(call, 1), 0);
    Solver solver;
    TRY(solver_init(&solver, call, is_vector ? 1 : 2, is_vector ? 1 : columns));
    Buffer a = window_of(&solver, 0, solver.n, false);
    Buffer b = window_of(&solver, solver.n, columns, false);
    STAGE(&solver, copy_elements(call->work, &a, call->in[0].buffer));
    STAGE(&solver, copy_elements(call->work, &b, call->in[1].buffer));
    TRY(factor(&solver, "eliminate", LOWER_WITH_ONES));
    for (uint64_t i = divide_up(solver.n, solver.panel_width); i-- > 0;) {
        Panel panel = panel_at(&solver, i * solver.panel_width);
        STAGE(&solver, substitute(&solver, panel, solver.n, UPPER));
        STAGE(&solver, subtract_panel(&solver, panel, 0, panel.corner, solver.n));
    }
    return finish(&solver, "singular", &b);
}

/* The kernels find the upper factor from the upper triangle. The lower factor is the transpose of
 * what they find for the transposed matrix. */
static Step run_cholesky(OpCall *call)
{
    Solver solver;
    TRY(solver_init(&solver, call, 2, 0));
    Buffer a = window_of(&solver, 0, solver.n, !op_param(call, "upper")->flag);
    STAGE(&solver, copy_elements(call->work, &a, call->in[0].buffer));
    TRY(factor(&solver, "factor_square", LOWER_MIRRORED));
    STAGE(&solver, clear_below_diagonal(&solver));
    return finish(&solver, "not positive definite", &a);
}

static Dtype widen_as_lapack(Dtype dtype)
{
    return dtype == DTYPE_F16 ? DTYPE_F32 : DTYPE_F64;
}

static const ShapeRule solved = {"[..., n, n] and [n] or [..., n, k] give [..., n] or [..., n, k]",
                                 .apply = apply_solved, .handles_overlap = true};
static const ShapeRule factored = {"that of a, [..., n, n]", .apply = apply_factored,
                                   .handles_overlap = true};

static const Op ops[] = {
#include "kernels/solve.def"
};
OP_FAMILY(solve, ops);
