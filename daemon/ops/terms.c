#include "daemon/ops/terms.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/share.h"

#define FASTEST_REDUCED (SHAPE_RANK_MAX - 1)

enum {
    KEPT,
    REDUCED,
};

void terms_init_buffer(Terms *terms, Buffer *buffer)
{
    formula_init(&terms->formula);
    terms->root = formula_add_buffer(&terms->formula, buffer);
    terms->shape = buffer->layout.shape;
    terms->operand_dtype = buffer->layout.dtype;
    terms->is_chain = false;
}

void terms_init(Terms *terms, const OpCall *call)
{
    terms_init_buffer(terms, call->in[0].buffer);
    if (!call->chain)
        return;
    formula_init(&terms->formula);
    terms->root = formula_add_input(&terms->formula, call, 0);
    terms->is_chain = true;
}

void terms_cast(Terms *terms, Dtype dtype)
{
    terms->root = formula_add_cast(&terms->formula, terms->root, dtype);
}

void terms_apply(Terms *terms, const char *function, NodeId other)
{
    terms->root = formula_add_call(&terms->formula, catalogue_find(text_of(function)),
                                   terms_dtype(terms), (NodeId[]){terms->root, other});
}

static int64_t stride_of(const Terms *terms, size_t leaf, uint32_t axis)
{
    return buffer_broadcast_stride(terms->formula.buffers[leaf], &terms->shape, axis);
}

/* Lists the axes that have more than one element, the fastest first, and returns their number. One
 * that only repeats elements counts as the slowest. */
static size_t order_axes(const Terms *terms, bool follows_memory, uint32_t *order)
{
    uint64_t distances[SHAPE_RANK_MAX];
    size_t count = 0;
    for (uint32_t axis = terms->shape.rank; axis--;) {
        if (terms->shape.extents[axis] == 1)
            continue;
        uint64_t distance = follows_memory ? (uint64_t)llabs(stride_of(terms, 0, axis)) - 1 : 0;
        size_t place = count++;
        for (; place && distances[place - 1] > distance; place--) {
            order[place] = order[place - 1];
            distances[place] = distances[place - 1];
        }
        order[place] = axis;
        distances[place] = distance;
    }
    return count;
}

/* Makes this the slowest axis of its side so far, or merges it into the one that was. */
static void add_axis(Terms *terms, size_t side, uint32_t axis)
{
    size_t leaf_count = terms->formula.code.buffer_count, rank = terms->ranks[side];
    size_t slot = side == KEPT ? rank : FASTEST_REDUCED - rank;
    size_t before = side == KEPT ? slot - 1 : slot + 1;
    bool merges = rank > 0;
    for (size_t k = 0; merges && k < leaf_count; k++)
        merges =
            stride_of(terms, k, axis) == terms->leaves[k].strides[before] * terms->extents[before];
    if (merges) {
        terms->extents[before] *= (int64_t)terms->shape.extents[axis];
        return;
    }
    terms->ranks[side]++;
    terms->extents[slot] = (int64_t)terms->shape.extents[axis];
    for (size_t k = 0; k < leaf_count; k++)
        terms->leaves[k].strides[slot] = stride_of(terms, k, axis);
}

void terms_arrange(Terms *terms, AxisSet reduced, bool may_reorder)
{
    const uint64_t *extents = terms->shape.extents;
    terms->lines = terms->length = terms->inner = 1;
    terms->ranks[KEPT] = terms->ranks[REDUCED] = 0;
    memset(terms->extents, 0, sizeof terms->extents);
    for (size_t k = 0; k < terms->formula.code.buffer_count; k++)
        terms->leaves[k] = (Leaf){.first = buffer_first(terms->formula.buffers[k])};
    for (uint32_t axis = 0; axis < terms->shape.rank; axis++)
        *(reduced >> axis & 1 ? &terms->length : &terms->lines) *= extents[axis];
    if (terms->length == 0)
        return;

    uint32_t in_memory[SHAPE_RANK_MAX], in_shape[SHAPE_RANK_MAX];
    size_t count = order_axes(terms, !terms->is_chain, in_memory);
    order_axes(terms, false, in_shape);
    for (size_t i = 0; i < count && !(reduced >> in_memory[i] & 1); i++)
        terms->inner *= extents[in_memory[i]];
    for (size_t i = 0; i < count; i++) {
        uint32_t axis = may_reorder ? in_memory[i] : in_shape[i];
        if (reduced >> axis & 1)
            add_axis(terms, REDUCED, axis);
        if (!(reduced >> in_shape[i] & 1))
            add_axis(terms, KEPT, in_shape[i]);
    }
}

/* All that a program's source depends on, besides the formula's key, which follows it. */
typedef struct {
    uint32_t leaf_steps;
    uint16_t root;
    uint8_t fold, mode, dtype, result;
    uint8_t vector, vectors, piece, kept_rank, reduced_rank, root_is_leaf;
} Variant;

static void compose(const char *source, Text key, Writer *program)
{
    Variant v;
    memcpy(&v, key.chars, sizeof v);
    formula_emit((Text){key.chars + sizeof v, key.length - sizeof v}, program);
    writer_format(program, "#define T %s\n#define R %s\n#define ROOT %u\n", dtype_name(v.dtype),
                  dtype_name(v.result), v.root);
    writer_format(program, "#define FOLD %u\n#define MODE %u\n#define LEAF_STEPS %uU\n", v.fold,
                  v.mode, v.leaf_steps);
    writer_format(program, "#define VECTOR %u\n#define VECTORS %u\n#define PIECE %u\n", v.vector,
                  v.vectors, v.piece);
    writer_format(program, "#define KEPT_RANK %u\n#define REDUCED_RANK %u\n", v.kept_rank,
                  v.reduced_rank);
    writer_format(program, "#define ROOT_IS_LEAF %u\n", v.root_is_leaf);
    writer_append(program, text_of(source));
}

static uint32_t step_on_a_gpu(const Leaf *leaf, int64_t piece)
{
    int64_t stride = leaf->strides[FASTEST_REDUCED], starts = leaf->first;
    if (stride != 1)
        return stride ? LEAF_STRIDED : LEAF_REPEATED;
    for (size_t slot = 0; slot < FASTEST_REDUCED; slot++)
        starts |= leaf->strides[slot];
    return piece > 1 && starts % piece == 0 ? LEAF_ALIGNED : LEAF_ADJACENT;
}

/* A CPU's program copes with any strides, and is only quicker with those that it was built for. So
 * an operand that is alone needs just one. */
static void describe_for_a_cpu(const Terms *terms, bool is_along, Variant *variant)
{
    size_t count = terms->formula.code.buffer_count;
    variant->root_is_leaf =
        count == 1 && terms->formula.code.nodes[terms->root].kind == NODE_BUFFER;
    for (size_t k = 0; k < count; k++) {
        bool repeats = count > 1 && !terms->leaves[k].strides[is_along ? FASTEST_REDUCED : 0];
        variant->leaf_steps |= (uint32_t)(repeats ? LEAF_REPEATED : LEAF_ADJACENT) << 2 * k;
    }
}

static void describe_for_a_gpu(const Terms *terms, bool is_along, Variant *variant)
{
    variant->kept_rank = (uint8_t)max_u64(terms->ranks[KEPT], 1);
    variant->reduced_rank = (uint8_t)max_u64(terms->ranks[REDUCED], 1);
    bool straddles = terms->ranks[REDUCED] > 1 && terms->extents[FASTEST_REDUCED] % variant->vector;
    variant->piece = straddles ? 1 : variant->vector;
    for (size_t k = 0; is_along && k < terms->formula.code.buffer_count; k++)
        variant->leaf_steps |= step_on_a_gpu(&terms->leaves[k], variant->piece) << 2 * k;
}

Step terms_kernel(const Terms *terms, const OpCall *call, const Folding *folding, Blocking blocking,
                  const char *source, const char *name, Kernel **kernel)
{
    TRY(formula_check_precision(&terms->formula.code, call->work));
    uint32_t group = share_group_size(call);
    Variant variant = {.root = terms->root,
                       .fold = (uint8_t)folding->fold,
                       .mode = group > 1 ? folding->mode & FOLD_COMPILED_MODES : 0,
                       .dtype = (uint8_t)terms_dtype(terms),
                       .result = (uint8_t)folding->result,
                       .vector = (uint8_t)blocking.vector,
                       .vectors = (uint8_t)blocking.vectors};
    (group > 1 ? describe_for_a_gpu : describe_for_a_cpu)(terms, folding->mode & FOLD_WALKS_ALONG,
                                                          &variant);
    Text formula = formula_key(&terms->formula.code);
    char key[sizeof(Variant) + sizeof(FormulaCode)], options[SHARE_OPTIONS_SIZE];
    memcpy(key, &variant, sizeof variant);
    memcpy(key + sizeof variant, formula.chars, formula.length);
    snprintf(options, sizeof options, "-DGROUP=%u", group);
    Recipe recipe = {source, options, compose, {key, sizeof variant + formula.length}};
    return work_kernel_from(call->work, &recipe, name, kernel);
}

void terms_bind(Terms *terms, Command *command)
{
    /* A chain that broadcasts does far more work than its buffers' sizes tell the scheduler. */
    if (terms->is_chain)
        command->access.products += terms->lines * terms->length;
    for (size_t k = 0; k < terms->formula.code.buffer_count; k++)
        terms->leaves[k].binding =
            command_use_storage(command, terms->formula.buffers[k], ACCESS_READ);
}

void terms_arguments(const Terms *terms, Argument *next)
{
    *next++ = ARGUMENT_OF(terms->extents);
    *next++ = ARGUMENT_OF(terms->ranks);
    for (size_t k = 0; k < terms->formula.code.buffer_count; k++) {
        *next++ = ARGUMENT_BOUND(terms->leaves[k].binding);
        *next++ = ARGUMENT_OF(terms->leaves[k].first);
        *next++ = ARGUMENT_OF(terms->leaves[k].strides);
    }
    formula_bind_scalars(&terms->formula, next);
}
