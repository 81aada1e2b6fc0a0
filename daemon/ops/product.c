#include "daemon/ops/product.h"

#include <inttypes.h>

#include "daemon/ops/product_plan.h"
#include "daemon/ops/product_tuning.h"
#include "daemon/ops/share.h"

/* As in kernels/product.clh. */
#define FLAG_SUBTRACTS 1U
#define FLAG_IS_ALIGNED 2U

/* In multiply-adds for each compute unit: what one launch may do, since each has the kernel
 * time-out to itself, and what a product may do in all. */
#define LAUNCH_WORK_BITS 33
#define WORK_MAX_BITS 43
/* How many multiply-adds of a large product take as long as moving a byte. */
#define WORK_PER_BYTE 16
#define GROUPS_MAX (UINT64_C(1) << 22)
/* On a CPU: few enough groups that PoCL compiles no second version of a kernel, and no group for
 * less work than repays waking a thread. */
#define SERIAL_GROUPS_MAX 256
#define SERIAL_GROUP_WORK (UINT64_C(1) << 20)

static double work_of(const ProductPlan *plan)
{
    return (double)plan->task_work * (double)plan->part_tasks * (double)plan->parts;
}

static Step check_work(const OpCall *call, const Product *product, bool has_matrices)
{
    uint64_t units = work_device_info(call->work)->compute_units;
    uint64_t limit = (units << WORK_MAX_BITS) / (has_matrices ? 1 : WORK_PER_BYTE);
    if (product_result_count(product) <= limit / product->depth.extent)
        return STEP_DONE;
    return op_fail(call, ERROR_TOO_LARGE,
                   "%" PRIu64 " sums of %" PRIu64 " products each are past this device's limit of "
                   "%" PRIu64 " products; split the operands",
                   product_result_count(product), product->depth.extent, limit);
}

static uint32_t flags_of(const Product *product)
{
    uint64_t width = 16 / dtype_size(product->buffers[PRODUCT_C]->layout.dtype);
    return (product->subtracts ? FLAG_SUBTRACTS : 0) |
           (product_has_packets(product, PRODUCT_C, &product->axes[0], width) ? FLAG_IS_ALIGNED
                                                                              : 0);
}

static uint64_t tasks_per_launch(const Command *command, const ProductPlan *plan)
{
    uint64_t units = work_device_info(command->work)->compute_units;
    uint64_t tasks = plan->part_tasks * plan->parts;
    /* A slice should still keep every compute unit busy. */
    uint64_t slice = max_u64(divide_up(tasks, command->slice_count), 4 * units);
    return min_u64(min_u64(slice, divide_up(units << LAUNCH_WORK_BITS, plan->task_work)),
                   GROUPS_MAX);
}

static Step launch(Command *command, const ProductPlan *plan, const Binding *const bound[])
{
    const Product *product = &plan->product;
    _Alignas(64) int64_t extents[PRODUCT_AXES_MAX], steps[PRODUCT_OPERANDS][PRODUCT_AXES_MAX];
    _Alignas(32) int64_t starts[4] = {[3] = (int64_t)product_result_count(product)};
    _Alignas(32) int64_t depth_steps[4] = {0};
    for (int operand = 0; operand < PRODUCT_OPERANDS; operand++) {
        starts[operand] = product->starts[operand];
        depth_steps[operand] = product->depth.steps[operand];
        for (uint32_t i = 0; i < PRODUCT_AXES_MAX; i++) {
            extents[i] = (int64_t)product->axes[i].extent;
            steps[operand][i] = product->axes[i].steps[operand];
        }
    }
    uint64_t first, count;
    uint32_t flags = flags_of(product);
    Argument arguments[] = {ARGUMENT_BOUND(bound[PRODUCT_C]),
                            ARGUMENT_BOUND(bound[PRODUCT_A]),
                            ARGUMENT_BOUND(bound[PRODUCT_B]),
                            ARGUMENT_OF(extents),
                            ARGUMENT_OF(steps[PRODUCT_C]),
                            ARGUMENT_OF(steps[PRODUCT_A]),
                            ARGUMENT_OF(steps[PRODUCT_B]),
                            ARGUMENT_OF(starts),
                            ARGUMENT_OF(depth_steps),
                            ARGUMENT_OF(product->depth.extent),
                            ARGUMENT_OF(plan->part_depth),
                            ARGUMENT_OF(plan->part_tasks),
                            ARGUMENT_OF(first),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(plan->spread),
                            ARGUMENT_OF(flags)};

    uint64_t size = plan->kernel->limits.required_group[0];
    uint64_t tasks = plan->part_tasks * plan->parts, most = tasks_per_launch(command, plan);
    for (first = 0; first < tasks; first += count) {
        uint64_t groups = count = min_u64(tasks - first, most);
        if (size == 1)
            groups = min_u64(min_u64(count, SERIAL_GROUPS_MAX),
                             divide_up(count * plan->task_work, SERIAL_GROUP_WORK));
        Grid grid = {.dimensions = 1, .global = {groups * size}, .local = {size}};
        TRY(command_launch(command, plan->kernel, arguments, &grid));
    }
    return STEP_DONE;
}

static void use_buffers(Command *command, const Product *product, const Binding *bound[])
{
    AccessMode of_result = product->subtracts ? ACCESS_UPDATE : ACCESS_REPLACE;
    for (int i = 0; i < PRODUCT_OPERANDS; i++)
        bound[i] = product->buffers[i]
                       ? command_use_storage(command, product->buffers[i],
                                             i == PRODUCT_C ? of_result : ACCESS_READ)
                       : NULL;
}

static Step enqueue_own(const OpCall *call, const Product *product, bool has_matrices,
                        ProductProgress *progress)
{
    ProductPlan plan, sum;
    TRY(has_matrices ? plan_matrices(call, product, &plan) : plan_dots(call, product, &plan));
    if (plan.parts > 1) {
        Shape shape = shape_flat(plan.parts * product_result_count(product));
        TRY(work_make_buffer(call->work, product_parts_dtype(product), &shape, &progress->parts));
        TRY(plan_sum_of_parts(call, &plan, progress->parts, &sum));
    }

    Command command;
    const Binding *bound[PRODUCT_OPERANDS], *bound_for_sum[PRODUCT_OPERANDS] = {0};
    command_init(&command, call->work);
    use_buffers(&command, &plan.product, bound);
    if (plan.parts > 1) {
        /* The parts are only read after they have been written, so they need no clearing. */
        sum.product.buffers[PRODUCT_A] = NULL;
        use_buffers(&command, &sum.product, bound_for_sum);
        bound_for_sum[PRODUCT_A] = bound[PRODUCT_C];
    }
    command.access.products = (uint64_t)(work_of(&plan) / WORK_PER_BYTE);
    TRY(command_begin(&command));
    TRY(launch(&command, &plan, bound));
    if (plan.parts > 1)
        TRY(launch(&command, &sum, bound_for_sum));
    return command_end(&command);
}

/* CLBlast takes matrices whose rows, or else whose columns, are contiguous and do not overlap. */
static bool describe_matrix(GemmMatrix *matrix, const Product *product, int operand,
                            const ProductAxis *down, const ProductAxis *across)
{
    bool is_transposed = across->steps[operand] != 1;
    const ProductAxis *line = is_transposed ? down : across, *other = is_transposed ? across : down;
    *matrix = (GemmMatrix){.offset = (uint64_t)product->starts[operand],
                           .pitch = (uint64_t)other->steps[operand],
                           .is_transposed = is_transposed};
    return line->steps[operand] == 1 && other->steps[operand] >= (int64_t)line->extent &&
           matrix->pitch <= GEMM_SPAN_MAX;
}

static bool suits_library(const OpCall *call, const Product *product, GemmProblem *problem)
{
    const ProductAxis *columns = &product->axes[0], *rows = &product->axes[1];
    const Buffer *result = product->buffers[PRODUCT_C];
    if (share_group_size(call) == 1 || product->subtracts || result->destination ||
        !tuning_prefers_library(work_device_info(call->work), rows->extent, columns->extent,
                                product->depth.extent) ||
        !gemm_has_dtype(result->layout.dtype))
        return false;
    *problem = (GemmProblem){.m = rows->extent, .n = columns->extent, .k = product->depth.extent};
    for (const ProductAxis *axis = rows + 1; axis < columns + product->axis_count; axis++)
        problem->axes[problem->axis_count++] = (GemmAxis){
            axis->extent, {axis->steps[PRODUCT_A], axis->steps[PRODUCT_B], axis->steps[PRODUCT_C]}};
    GemmMatrix *matrices = problem->matrices;
    return describe_matrix(&matrices[GEMM_A], product, PRODUCT_A, rows, &product->depth) &&
           describe_matrix(&matrices[GEMM_B], product, PRODUCT_B, &product->depth, columns) &&
           describe_matrix(&matrices[GEMM_C], product, PRODUCT_C, rows, columns) &&
           !matrices[GEMM_C].is_transposed;
}

Step product_enqueue(const OpCall *call, Product product, ProductProgress *progress)
{
    bool has_matrices = product_arrange(&product);
    TRY(check_work(call, &product, has_matrices));
    GemmProblem problem;
    if (has_matrices && suits_library(call, &product, &problem)) {
        Buffer *operands[] = {product.buffers[PRODUCT_A], product.buffers[PRODUCT_B],
                              product.buffers[PRODUCT_C]};
        TRY(matmul_enqueue(call->work, operands, &problem, &progress->library));
    } else {
        TRY(enqueue_own(call, &product, has_matrices, progress));
    }
    *progress = (ProductProgress){0};
    call->work->is_admitted = false;
    return STEP_DONE;
}
