/* NumPy's matmul, tensordot and einsum. Each only labels the axes of its inputs; contraction.h does
 * the rest. */
#include <inttypes.h>

#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/lines.h"
#include "daemon/ops/subscripts.h"

enum {
    A,
    B
};

static const Shape *shape_of(const OpCall *call, int operand)
{
    return &call->in[operand].buffer->layout.shape;
}

static Step refuse_shapes(const OpCall *call, ErrorCode code, const char *reason)
{
    return op_fail(call, code, "a has shape %s and b has shape %s, but %s",
                   shape_describe(shape_of(call, A)).chars, shape_describe(shape_of(call, B)).chars,
                   reason);
}

static void add_to_result(Contraction *contraction, Label label, uint64_t extent)
{
    contraction->result[contraction->result_rank++] = label;
    contraction->extents[label] = extent;
}

/* A vector is a row on the left and a column on the right. A batch axis is labelled by its distance
 * from the last axis. */
static Step label_matmul(const OpCall *call, Contraction *contraction)
{
    const Label column = 0, row = 1, depth = SHAPE_RANK_MAX;
    const Shape *a = shape_of(call, A), *b = shape_of(call, B);
    if (a->rank == 0 || b->rank == 0)
        return refuse_shapes(call, ERROR_INVALID_ARGUMENT, "each needs an axis; use mul to scale");
    contraction->extents[depth] = extent_from_end(a, 0);
    if (extent_from_end(a, 0) != extent_from_end(b, b->rank > 1))
        return refuse_shapes(call, ERROR_INVALID_ARGUMENT,
                             "the rows of a must be as long as the columns of b");
    for (uint32_t distance = (uint32_t)max_u64(a->rank, b->rank) - 1; distance > row; distance--) {
        uint64_t in_a = extent_from_end(a, distance), in_b = extent_from_end(b, distance);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return refuse_shapes(call, ERROR_INVALID_ARGUMENT,
                                 "the axes before the last two must be equal or 1");
        add_to_result(contraction, (Label)distance, in_a == 1 ? in_b : in_a);
    }
    if (a->rank > 1)
        add_to_result(contraction, row, extent_from_end(a, row));
    if (b->rank > 1)
        add_to_result(contraction, column, extent_from_end(b, column));

    for (int operand = A; operand <= B; operand++)
        for (uint32_t axis = 0, rank = shape_of(call, operand)->rank; axis < rank; axis++)
            contraction->inputs[operand][axis] = (Label)(rank - 1 - axis);
    contraction->inputs[A][a->rank - 1] = depth;
    contraction->inputs[B][b->rank - 1 - (b->rank > 1)] = depth;
    return STEP_DONE;
}

/* The axes of one operand that tensordot sums over. */
typedef struct {
    size_t count;
    uint32_t items[SHAPE_RANK_MAX];
} Axes;

static Step parse_axis_list(const OpCall *call, int operand, const Value *given, Axes *axes)
{
    ValueList list = value_as_list(given);
    uint32_t seen = 0;
    for (axes->count = 0; axes->count < list.count;) {
        int64_t number;
        uint32_t axis;
        if (!value_to_i64(&list.items[axes->count], &number, op_error(call)))
            return op_blame(call, "each of axes ");
        TRY(axis_resolve(call, shape_of(call, operand), number, &axis));
        if (seen >> axis & 1)
            return op_fail(call, ERROR_INVALID_ARGUMENT, "axes names axis %" PRIu32 " of %s twice",
                           axis, operand == A ? "a" : "b");
        seen |= 1U << axis;
        axes->items[axes->count++] = axis;
    }
    return STEP_DONE;
}

static Step parse_axes(const OpCall *call, Axes axes[2])
{
    const Value *given = op_param(call, "axes")->given;
    ValueList pair = value_as_list(given);
    if (value_is_array(given) && pair.count == 2) {
        TRY(parse_axis_list(call, A, &pair.items[A], &axes[A]));
        return parse_axis_list(call, B, &pair.items[B], &axes[B]);
    }
    uint64_t count;
    uint32_t a_rank = shape_of(call, A)->rank;
    if (!value_to_u64(given, &count, op_error(call)))
        return op_fail(call, ERROR_INVALID_ARGUMENT,
                       "axes must be a count or [axes of a, axes of b], not %s",
                       value_describe(given).chars);
    if (count > min_u64(a_rank, shape_of(call, B)->rank))
        return refuse_shapes(call, ERROR_INVALID_ARGUMENT, "axes counts more than one of them has");
    axes[A].count = axes[B].count = count;
    for (uint32_t i = 0; i < count; i++) {
        axes[A].items[i] = a_rank - (uint32_t)count + i;
        axes[B].items[i] = i;
    }
    return STEP_DONE;
}

/* The pairs of axes that are summed over get the first labels. */
static Step label_tensordot(const OpCall *call, Contraction *contraction)
{
    Axes axes[2] = {0};
    TRY(parse_axes(call, axes));
    size_t pairs = axes[A].count;
    if (pairs != axes[B].count)
        return op_fail(call, ERROR_INVALID_ARGUMENT, "axes names %zu of a but %zu of b", pairs,
                       axes[B].count);
    if (shape_of(call, A)->rank + shape_of(call, B)->rank - 2 * pairs > SHAPE_RANK_MAX)
        return refuse_shapes(call, ERROR_TOO_LARGE, "the result may have at most 8 axes");
    for (size_t i = 0; i < pairs; i++) {
        contraction->extents[i] = shape_of(call, A)->extents[axes[A].items[i]];
        if (contraction->extents[i] != shape_of(call, B)->extents[axes[B].items[i]])
            return refuse_shapes(call, ERROR_INVALID_ARGUMENT,
                                 "the axes that are summed together must be equally long");
    }
    Label next = (Label)pairs;
    for (int operand = A; operand <= B; operand++) {
        for (uint32_t axis = 0; axis < shape_of(call, operand)->rank; axis++) {
            Label pair = 0;
            while (pair < pairs && axes[operand].items[pair] != axis)
                pair++;
            contraction->inputs[operand][axis] = pair < pairs ? pair : next;
            if (pair == pairs)
                add_to_result(contraction, next++, shape_of(call, operand)->extents[axis]);
        }
    }
    return STEP_DONE;
}

static Step label_einsum(const OpCall *call, Contraction *contraction)
{
    return subscripts_parse(call, op_param(call, "subscripts")->text, contraction);
}

enum {
    MATMUL,
    TENSORDOT,
    EINSUM
};

static Step label(const OpCall *call, Contraction *contraction)
{
    static Step (*const labellers[])(const OpCall *, Contraction *) = {
        [MATMUL] = label_matmul, [TENSORDOT] = label_tensordot, [EINSUM] = label_einsum};
    contraction->result_rank = 0;
    return labellers[call->op->variant](call, contraction);
}

static Step apply_labels(OpCall *call)
{
    Contraction contraction;
    TRY(label(call, &contraction));
    call->result_shape = contraction_shape(&contraction);
    return STEP_DONE;
}

static Step run_contraction(OpCall *call)
{
    Contraction contraction;
    TRY(label(call, &contraction));
    return contraction_run(call, &contraction);
}

static const ShapeRule of_matmul = {"[..., m, k] and [..., k, n] give [..., m, n]",
                                    .apply = apply_labels};
static const ShapeRule of_tensordot = {"the axes of a that are not summed over, then those of b",
                                       .apply = apply_labels};
static const ShapeRule of_einsum = {"as the subscripts say", .apply = apply_labels};

static const Op ops[] = {
#include "kernels/matmul.def"
};
OP_FAMILY(matmul, ops);
