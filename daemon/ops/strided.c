/* transpose and frame */
#include <inttypes.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/lines.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

#define TILE_AREA_SHIFT 10
/* Tiles that are emptier than this lose to a plain gather. */
#define TILE_AREA_MIN 128

/* The output's axes from the innermost, with their strides in the input. Each array is a ulong8. */
typedef struct {
    uint64_t extents[SHAPE_RANK_MAX], strides[SHAPE_RANK_MAX];
    uint32_t rank;
} Walk;

_Static_assert(SHAPE_RANK_MAX == 8, "strided.cl takes eight axes");

/* Adds an outer axis, or extends the last one if the input continues it. */
static void walk_add(Walk *walk, uint64_t extent, uint64_t stride)
{
    uint32_t rank = walk->rank;
    if (extent == 1)
        return;
    if (rank && stride == walk->extents[rank - 1] * walk->strides[rank - 1]) {
        walk->extents[rank - 1] *= extent;
        return;
    }
    walk->extents[rank] = extent;
    walk->strides[walk->rank++] = stride;
}

/* Makes pairs of elements into single ones, if no pair is split or misaligned. */
static bool walk_widen(Walk *walk)
{
    uint64_t lengths = walk->extents[0];
    for (uint32_t i = 1; i < walk->rank; i++)
        lengths |= walk->strides[i];
    if (walk->strides[0] != 1 || lengths % 2)
        return false;
    walk->extents[0] /= 2;
    for (uint32_t i = 1; i < walk->rank; i++)
        walk->strides[i] /= 2;
    return true;
}

/* The arguments of copy_tiled(). */
typedef struct {
    uint64_t count;
    uint64_t tiles[SHAPE_RANK_MAX], in_strides[SHAPE_RANK_MAX], out_strides[SHAPE_RANK_MAX];
    uint64_t extent[2], pitch[2];
    uint32_t shift[2];
} Tiling;

/* `x` is the axis that is contiguous in the input. */
static Tiling tiling_of(const Walk *walk, uint32_t x)
{
    Tiling tiling = {1, .extent = {walk->extents[x], walk->extents[0]}};
    uint64_t narrow = min_u64(TILE_AREA_SHIFT / 2, log2_up(walk->extents[x]));
    tiling.shift[1] = (uint32_t)min_u64(TILE_AREA_SHIFT - narrow, log2_up(walk->extents[0]));
    tiling.shift[0] = TILE_AREA_SHIFT - tiling.shift[1];
    tiling.pitch[1] = walk->strides[0];

    uint64_t out_stride = 1;
    for (uint32_t i = 0, others = 2; i < walk->rank; out_stride *= walk->extents[i++]) {
        uint32_t slot = i == x ? 0 : i == 0 ? 1 : others++;
        uint32_t shift = slot < 2 ? tiling.shift[slot] : 0;
        tiling.tiles[slot] = divide_up(walk->extents[i], UINT64_C(1) << shift);
        tiling.in_strides[slot] = walk->strides[i] << shift;
        tiling.out_strides[slot] = out_stride << shift;
        tiling.count *= tiling.tiles[slot];
        if (i == x)
            tiling.pitch[0] = out_stride;
    }
    return tiling;
}

/* 0 if tiles would not help. */
static uint32_t find_tiled_axis(const Walk *walk)
{
    for (uint32_t i = 0; i < walk->rank; i++)
        if (walk->strides[i] == 1)
            return walk->extents[i] * walk->extents[0] >= TILE_AREA_MIN ? i : 0;
    return 0;
}

static Step copy(OpCall *call, Walk walk)
{
    if (walk.rank == 0)
        walk = (Walk){{1}, {1}, 1};
    uint32_t x = find_tiled_axis(&walk);
    size_t size = dtype_size(call->dtype);
    while (share_group_size(call) > 1 && size < DTYPE_SIZE_MAX && walk_widen(&walk))
        size *= 2;

    Kernel *kernel;
    TRY(share_moving_kernel(call, strided_cl, x ? "copy_tiled" : "copy_strided", size, &kernel));
    Command command;
    command_init(&command, call->work);
    Argument out = ARGUMENT_BOUND(command_use(&command, call->out, ACCESS_REPLACE));
    Argument in = ARGUMENT_BOUND(command_use(&command, call->in[0].buffer, ACCESS_READ));
    TRY(command_begin(&command));

    uint64_t count = call->out->layout.bytes / size;
    if (x) {
        Tiling tiling = tiling_of(&walk, x);
        Argument arguments[] = {out,
                                in,
                                ARGUMENT_OF(tiling.count),
                                ARGUMENT_OF(tiling.tiles),
                                ARGUMENT_OF(tiling.in_strides),
                                ARGUMENT_OF(tiling.out_strides),
                                ARGUMENT_OF(tiling.extent),
                                ARGUMENT_OF(tiling.pitch),
                                ARGUMENT_OF(tiling.shift)};
        TRY(share_launch_tasks(&command, kernel, arguments, tiling.count, count));
    } else {
        Argument arguments[] = {out, in, ARGUMENT_OF(count), ARGUMENT_OF(walk.extents),
                                ARGUMENT_OF(walk.strides)};
        TRY(share_launch_runs(&command, kernel, arguments, count, count));
    }
    return command_end(&command);
}

/* axes[i] is the input's axis that becomes axis i. */
static Step parse_axes(const OpCall *call, uint32_t axes[SHAPE_RANK_MAX])
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    const Value *given = op_param(call, "axes")->given;
    ValueList list = given ? value_as_list(given) : (ValueList){0};
    if (given && list.count != shape->rank)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "axes has %zu items, but x has the shape %s",
                       list.count, shape_describe(shape).chars);
    for (uint32_t i = 0, seen = 0; i < shape->rank; seen |= 1U << axes[i++]) {
        int64_t axis = -1 - (int64_t)i;
        if (given && !value_to_i64(&list.items[i], &axis, op_error(call)))
            return op_blame(call, "axes[%" PRIu32 "] ", i);
        TRY(axis_resolve(call, shape, axis, &axes[i]));
        if (seen >> axes[i] & 1)
            return op_fail(call, ERROR_INVALID_ARGUMENT, "axes names axis %" PRIu32 " twice",
                           axes[i]);
    }
    return STEP_DONE;
}

static Step apply_permuted(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    uint32_t axes[SHAPE_RANK_MAX] = {0};
    TRY(parse_axes(call, axes));
    call->result_shape = *shape;
    for (uint32_t i = 0; i < shape->rank; i++)
        call->result_shape.extents[i] = shape->extents[axes[i]];
    return STEP_DONE;
}

static Step run_transpose(OpCall *call)
{
    const Layout *layout = &call->in[0].buffer->layout;
    uint32_t axes[SHAPE_RANK_MAX] = {0};
    TRY(parse_axes(call, axes));
    Walk walk = {0};
    for (uint32_t i = layout->shape.rank; i--;)
        walk_add(&walk, layout->shape.extents[axes[i]], lines_of(layout, axes[i]).inner);
    return copy(call, walk);
}

static Step apply_framed(OpCall *call)
{
    const Shape *shape = &call->in[0].buffer->layout.shape;
    uint64_t length = op_param(call, "length")->count, hop = op_param(call, "hop")->count;
    if (shape->rank == 0 || shape->rank == SHAPE_RANK_MAX)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "x has the shape %s, but must have 1 to %d axes",
                       shape_describe(shape).chars, SHAPE_RANK_MAX - 1);
    if (length == 0 || hop == 0)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "%s must be at least 1, not 0",
                       length ? "hop" : "length");
    uint64_t samples = shape->extents[shape->rank - 1];
    if (length > samples)
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "length is %" PRIu64 ", more than the last axis of the shape %s", length,
                       shape_describe(shape).chars);
    call->result_shape = *shape;
    call->result_shape.extents[shape->rank - 1] = 1 + (samples - length) / hop;
    call->result_shape.extents[call->result_shape.rank++] = length;
    return STEP_DONE;
}

static Step run_frame(OpCall *call)
{
    const Layout *layout = &call->in[0].buffer->layout;
    uint32_t last = layout->shape.rank - 1;
    Lines signals = lines_of(layout, last);
    Walk walk = {0};
    walk_add(&walk, op_param(call, "length")->count, 1);
    walk_add(&walk, call->result_shape.extents[last], op_param(call, "hop")->count);
    walk_add(&walk, signals.outer, signals.length);
    return copy(call, walk);
}

static const ShapeRule permuted = {"that of x in the order of axes", .apply = apply_permuted};
static const ShapeRule framed = {"[..., n] gives [..., 1 + (n - length) / hop, length]",
                                 .apply = apply_framed};

static const Op ops[] = {
#include "kernels/strided.def"
};
OP_FAMILY(strided, ops);
