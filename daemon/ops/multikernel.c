#include "daemon/ops/multikernel.h"

#include "daemon/ops/catalogue.h"
#include "daemon/ops/elementwise.h"
#include "daemon/ops/formula_source.h"
#include "daemon/ops/share.h"
#include "daemon/ops/traversal.h"
#include "kernels/sources.h"

/* Up to here, deciding everything anew for each element costs less than the launch does. */
#define ELEMENTS_MAX 1024
/* Costly functions are slow to compile too, so only so many neighbours share a kernel. */
#define COSTLY_GROUP_SIZE 8
/* No function has this index, so the kernel just stores its first input. */
#define NO_FUNCTION UINT8_MAX
#define ARRAY_COUNT (1 + FORMULA_ARGUMENTS_MAX)

typedef struct {
    uint8_t dtype, group;
} Variant;

/* The kernel's long16 for one array. */
typedef struct {
    _Alignas(128) int64_t strides[SHAPE_RANK_MAX];
    char scalar[DTYPE_SIZE_MAX];
    int64_t first;
    int64_t dtype; /* DTYPE_COUNT for a scalar */
} Place;

typedef struct {
    _Alignas(128) uint64_t extents[SHAPE_RANK_MAX];
    uint64_t count, function;
} Order;

typedef struct {
    Dtype dtype;
    uint8_t function;
    const Node *leaves[FORMULA_ARGUMENTS_MAX]; /* NULL where there is none */
} Match;

static uint8_t group_of(size_t function)
{
    bool is_costly =
        function != NO_FUNCTION && (elementwise_family.ops[function].variant & FUNCTION_IS_COSTLY);
    return is_costly ? (uint8_t)(1 + function / COSTLY_GROUP_SIZE) : 0;
}

bool multikernel_serves(const Work *work, uint64_t count)
{
    return count <= ELEMENTS_MAX && share_device_group_size(work_device_info(work)) == 1;
}

/* The kernel casts a buffer to the dtype that it computes in, and takes a condition as bytes. */
static const Node *match_leaf(const FormulaCode *code, const Node *node, bool is_condition)
{
    const Node *leaf = node->kind == NODE_CAST ? &code->nodes[node->arguments[0]] : node;
    if (leaf->kind == NODE_BUFFER)
        return !is_condition || dtype_size(leaf->dtype) == 1 ? leaf : NULL;
    return node->kind == NODE_SCALAR && !is_condition ? node : NULL;
}

static bool match_formula(const FormulaCode *code, NodeId result, Match *match)
{
    const Node *root = &code->nodes[result], *below = &code->nodes[root->arguments[0]];
    if (root->kind == NODE_CAST && root->dtype == DTYPE_U8 && below->kind == NODE_CALL &&
        below->dtype == DTYPE_BOOL)
        root = below;
    if (root->kind != NODE_CALL) {
        *match = (Match){root->dtype, NO_FUNCTION, .leaves = {match_leaf(code, root, false)}};
        return match->leaves[0];
    }
    const Op *function = &elementwise_family.ops[root->index];
    *match = (Match){root->computed, root->index, {NULL}};
    for (size_t i = 0; i < op_operand_count(function); i++)
        if (!(match->leaves[i] =
                  match_leaf(code, &code->nodes[root->arguments[i]], function->operands[i].dtypes)))
            return false;
    return true;
}

bool multikernel_fits(const Work *work, const Formula *formula, const SweepResults *results)
{
    Match match;
    return results->count == 1 && multikernel_serves(work, results->buffers[0]->layout.count) &&
           match_formula(&formula->code, results->nodes[0], &match);
}

static void emit_casts(Dtype to, Writer *program)
{
    for (Dtype from = 0; from < DTYPE_COUNT; from++) {
        bool needs_fp64 = dtype_component(from) == DTYPE_F64;
        writer_format(program, "%s#define FROM_%u CAST_FROM(%u, %s, ",
                      needs_fp64 ? "#ifdef cl_khr_fp64\n" : "", from, from, dtype_name(from));
        if (from == to)
            writer_format(program, "stored");
        else
            formula_emit_cast("value", from, to, program);
        writer_format(program, needs_fp64 ? ")\n#else\n#define FROM_%u\n#endif\n" : ")\n", from);
    }
    writer_format(program, "#define CASTS");
    for (Dtype from = 0; from < DTYPE_COUNT; from++)
        writer_format(program, " FROM_%u", from);
}

static void emit_calls(Variant variant, Writer *program)
{
    static const char *const arguments[] = {"", "a", "a, b", "a, b, c"};
    writer_format(program, "\n#define CALLS");
    for (size_t i = 0; i < elementwise_family.count; i++) {
        const Op *function = &elementwise_family.ops[i];
        Dtype result = function->result ? function->result(variant.dtype) : variant.dtype;
        bool becomes_float =
            dtypes_have(DTYPES_INTEGER, variant.dtype) && dtypes_have(DTYPES_FLOAT, result);
        if (group_of(i) == variant.group && dtypes_have(function->dtypes, variant.dtype) &&
            !becomes_float && !(function->variant & FUNCTION_IS_CAST))
            writer_format(program, " CALL(%zu, %s, %s_%s(%s))", i, dtype_name(result),
                          function->name, dtype_name(variant.dtype),
                          function->operands[0].dtypes ? "CONDITION, b, c"
                                                       : arguments[op_operand_count(function)]);
    }
}

static void compose(const char *source, Text key, Writer *program)
{
    Variant variant;
    memcpy(&variant, key.chars, sizeof variant);
    formula_emit_functions(1U << variant.dtype, program);
    emit_casts(variant.dtype, program);
    emit_calls(variant, program);
    writer_format(program, "\n#define T %s\n", dtype_name(variant.dtype));
    writer_append(program, text_of(source));
}

static void place_array(Place *place, const Placement *array)
{
    place->first = array->first;
    memcpy(place->strides, array->strides, sizeof place->strides);
}

Step multikernel_run(Work *work, const Formula *formula, const SweepResults *results)
{
    Match match;
    Kernel *kernel;
    match_formula(&formula->code, results->nodes[0], &match);
    Variant variant = {(uint8_t)match.dtype, group_of(match.function)};
    Recipe recipe = {
        multikernel_cl, "-DGROUP=1", compose, {(const char *)&variant, sizeof variant}};
    TRY(work_kernel_from(work, &recipe, "elementwise", &kernel));

    Buffer *buffers[1 + FORMULA_BUFFERS_MAX] = {results->buffers[0]};
    memcpy(buffers + 1, formula->buffers, formula->code.buffer_count * sizeof(Buffer *));
    Traversal traversal;
    traversal_init(&traversal, buffers, 1U + formula->code.buffer_count);
    Order order = {.count = traversal.count, .function = match.function};
    memcpy(order.extents, traversal.extents, sizeof order.extents);

    Command command;
    command_init(&command, work);
    Place places[ARRAY_COUNT] = {0};
    const Binding *bound[ARRAY_COUNT] = {command_use_storage(&command, buffers[0], ACCESS_REPLACE)};
    place_array(&places[0], &traversal.arrays[0]);
    for (size_t i = 1; i < ARRAY_COUNT; i++) {
        const Node *leaf = match.leaves[i - 1];
        places[i].dtype = leaf && leaf->kind == NODE_BUFFER ? leaf->dtype : DTYPE_COUNT;
        if (leaf && leaf->kind == NODE_BUFFER) {
            bound[i] = command_use_storage(&command, buffers[1 + leaf->index], ACCESS_READ);
            place_array(&places[i], &traversal.arrays[1 + leaf->index]);
        } else if (leaf) {
            memcpy(places[i].scalar, formula->scalars[leaf->index], dtype_size(leaf->dtype));
        }
    }
    Argument arguments[1 + 2 * ARRAY_COUNT] = {ARGUMENT_OF(order)};
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        arguments[1 + 2 * i] = ARGUMENT_BOUND(bound[i]);
        arguments[2 + 2 * i] = ARGUMENT_OF(places[i]);
    }
    TRY(command_begin(&command));
    TRY(command_launch(&command, kernel, arguments, &(Grid){1, {1}, {1}, {0}}));
    return command_end(&command);
}
