/* NumPy's fft, ifft and rfft.
 *
 * VkFFT gets only contiguous rows, and real ones only of lengths that it handles. Anything else is
 * gathered into complex rows, transformed in place, and scattered to the result. */
#include <inttypes.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/launch.h"
#include "daemon/ops/lines.h"
#include "kernels/sources.h"

#define TILE 16 /* as in fft.cl */

/* The input as [outer, length, inner], and the result as [outer, bins, inner]. */
typedef struct {
    uint64_t outer, length, bins, inner;
} Extents;

/* The arguments of a kernel in fft.cl. */
typedef struct {
    Kernel *kernel; /* NULL if this step is not needed */
    int32_t is_real;
    uint64_t planes, rows, columns, pitch, items;
} Turn;

static Dtype complex_of(Dtype dtype)
{
    return dtype_component(dtype) == DTYPE_F64 ? DTYPE_C128 : DTYPE_C64;
}

static Step find_axis(OpCall *call, uint32_t *axis)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    int64_t given = op_param(call, "axis")->integer;
    TRY(axis_resolve(call, shape, given, axis));
    if (shape->extents[*axis] == 0)
        return op_fail(
            call, ERROR_INVALID_ARGUMENT,
            "x has shape %s, but a transform needs at least one point along axis %" PRId64,
            shape_describe(shape).chars, given);
    return STEP_DONE;
}

static Step apply_spectrum(OpCall *call)
{
    uint32_t axis;
    TRY(find_axis(call, &axis));
    call->result_shape = call->in[0].buffer->layout.shape;
    if (call->op->variant == FFT_REAL)
        call->result_shape.extents[axis] = call->result_shape.extents[axis] / 2 + 1;
    return STEP_DONE;
}

static const ShapeRule of_spectrum = {"that of x", .apply = apply_spectrum, .works_in_place = true};
static const ShapeRule of_half_spectrum = {"that of x, with n / 2 + 1 for n along the axis",
                                           .apply = apply_spectrum};

static Extents extents_around(const OpCall *call, uint32_t axis)
{
    const Layout *input = &call->in[0].buffer->layout;
    Lines lines = lines_of(input, axis);
    if (lines.length == 1)
        lines = (Lines){input->count, 1, 1};
    return (Extents){lines.outer, lines.length, call->result_shape.extents[axis], lines.inner};
}

static Step prepare_turn(const OpCall *call, Turn *turn)
{
    if (min_u64(turn->rows, turn->columns) >= TILE / 2) {
        TRY(op_kernel(call, fft_cl, call->result_dtype, "turn_tiled", &turn->kernel));
        turn->items = turn->planes * round_up(turn->rows, TILE) * round_up(turn->columns, TILE);
        if (turn->kernel->limits.max_group_size >= OP_GROUP_SIZE)
            return STEP_DONE;
    }
    turn->items = turn->planes * turn->rows * turn->columns;
    return op_kernel(call, fft_cl, call->result_dtype, "turn_thin", &turn->kernel);
}

static Step launch_turn(Command *command, const Turn *turn, const Binding *to, const Binding *from)
{
    _Static_assert(TILE * TILE == OP_GROUP_SIZE, "a work-group is a tile");
    uint64_t first;
    Argument arguments[] = {ARGUMENT_BOUND(to),         ARGUMENT_BOUND(from),
                            ARGUMENT_OF(turn->is_real), ARGUMENT_OF(turn->rows),
                            ARGUMENT_OF(turn->columns), ARGUMENT_OF(turn->pitch),
                            ARGUMENT_OF(first),         ARGUMENT_OF(turn->items)};
    return turn->kernel ? op_launch(command, turn->kernel, arguments, &first, turn->items)
                        : STEP_DONE;
}

static Step launch_plan(Command *command, PlanUse *use, const Binding *to, const Binding *from,
                        const Binding *scratch)
{
    Work *work = command->work;
    Queue *queue = work->queue;
    TRY(work_hold_plan(work, use));
    queue_count_library(queue, "fft", 1);
    REQUIRE(fft_enqueue(use->fft, queue->stream, to->memory, from->memory, scratch->memory,
                        &work->task.error));
    queue_end_library(queue);
    command->has_launched = true;
    return STEP_DONE;
}

typedef struct {
    Buffer *rows; /* the transformed axis, moved to the end */
    Buffer *scratch;
    PlanUse *plan;
} FftProgress;

static Step use_temporary(Command *command, Dtype dtype, uint64_t count, Buffer **buffer,
                          const Binding **binding)
{
    Shape shape = shape_flat(count);
    TRY(work_make_buffer(command->work, dtype, &shape, buffer));
    *binding = command_use(command, *buffer, ACCESS_REPLACE);
    return STEP_DONE;
}

static Step transform(OpCall *call, const FftShape *shape, const Turn *gather, const Turn *scatter)
{
    Command command;
    command_init(&command, call->work);
    command.is_indivisible = true;
    const Binding *in = command_use(&command, call->in[0].buffer, ACCESS_READ);
    const Binding *out = command_use(&command, call->out, ACCESS_REPLACE);
    const Binding *rows = out, *scratch = NULL;
    FftProgress *progress = OP_PROGRESS(call, FftProgress);
    if (scatter->kernel)
        TRY(use_temporary(&command, shape->dtype, shape->rows * shape->length, &progress->rows,
                          &rows));
    if (shape->length > 1) {
        TRY(work_make_plan(call->work, &(PlanKey){.dtype = shape->dtype, .fft = *shape},
                           &progress->plan));
        TRY(use_temporary(&command, DTYPE_U8, fft_scratch_bytes(progress->plan->fft),
                          &progress->scratch, &scratch));
    }
    TRY(command_begin(&command));

    TRY(launch_turn(&command, gather, rows, in));
    if (scratch)
        TRY(launch_plan(&command, progress->plan, rows, gather->kernel ? rows : in, scratch));
    TRY(launch_turn(&command, scatter, out, rows));
    return command_end(&command);
}

static Step run_transform(OpCall *call)
{
    uint32_t axis;
    TRY(find_axis(call, &axis));
    Extents x = extents_around(call, axis);
    FftShape shape = {(FftKind)call->op->variant, call->result_dtype, x.length, x.outer * x.inner};
    bool is_real = !dtype_is_complex(call->dtype);
    bool is_direct = x.inner == 1 && x.length > 1 &&
                     (shape.kind == FFT_REAL ? fft_takes_real(x.length) : !is_real);

    Turn gather = {NULL, is_real, x.outer, .rows = x.length, .columns = x.inner, .pitch = x.inner};
    Turn scatter = {NULL, false, x.outer, .rows = x.inner, .columns = x.bins, .pitch = x.length};
    if (!is_direct) {
        shape.kind = shape.kind == FFT_REAL ? FFT_FORWARD : shape.kind;
        TRY(prepare_turn(call, &gather));
        if (x.inner > 1 || x.bins < x.length)
            TRY(prepare_turn(call, &scatter));
    }
    return transform(call, &shape, &gather, &scatter);
}

static const Op ops[] = {
#include "kernels/fft.def"
};
OP_FAMILY(fft, ops);
