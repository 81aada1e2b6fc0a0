#include "daemon/ops/formula.h"

#include "daemon/ops/broadcast.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/formula_source.h"
#include "daemon/ops/launch.h"
#include "kernels/sources.h"

/* The widest access of a GPU's thread, which it needs to reach the memory's bandwidth. */
#define PACK_BYTES 16

static NodeId add_node(FormulaCode *code, Node node)
{
    code->root = code->node_count++;
    code->nodes[code->root] = node;
    return code->root;
}

NodeId formula_add_scalar(Formula *formula, Dtype dtype, const void *element)
{
    formula->leaves[formula->leaf_count].buffer = NULL;
    memcpy(formula->leaves[formula->leaf_count++].scalar, element, dtype_size(dtype));
    return add_node(&formula->code, (Node){NODE_SCALAR, .dtype = (uint8_t)dtype});
}

void formula_init(Formula *formula, const OpCall *call, Dtype dtype)
{
    formula->leaf_count = formula->code.node_count = 0;
    formula->code.real_dtype = (uint8_t)dtype_component(dtype);
    for (const Operand *input = call->in; input < call->in + call->input_count; input++) {
        if (input->buffer) {
            formula->leaves[formula->leaf_count++].buffer = input->buffer;
            add_node(&formula->code, (Node){NODE_BUFFER, .dtype = (uint8_t)input->dtype});
        } else {
            formula_add_scalar(formula, input->dtype, input->scalar);
        }
    }
}

NodeId formula_add_call(Formula *formula, const Op *function, const NodeId *arguments)
{
    Node node = {NODE_CALL, .dtype = formula->code.real_dtype,
                 .function = (uint8_t)(function - elementwise_family.ops)};
    for (size_t i = 0; i < op_operand_count(function); i++) {
        Dtype dtype = formula_dtype(formula, arguments[i]);
        node.arguments[i] = arguments[i];
        if (dtype_is_complex(dtype) && !function->operands[i].dtypes)
            node.dtype = (uint8_t)dtype;
    }
    return add_node(&formula->code, node);
}

Dtype formula_dtype(const Formula *formula, NodeId id)
{
    return node_dtype(&formula->code.nodes[id]);
}

static bool is_negative_integer(const Formula *formula, NodeId id)
{
    const Node *nodes = formula->code.nodes;
    if (nodes[id].kind != NODE_SCALAR || dtype_table[nodes[id].dtype].kind != NUMBER_SIGNED)
        return false;
    size_t leaf = 0;
    for (NodeId earlier = 0; earlier < id; earlier++)
        leaf += nodes[earlier].kind != NODE_CALL;
    return (unsigned char)formula->leaves[leaf].scalar[dtype_size(nodes[id].dtype) - 1] >> 7;
}

Step formula_check_powers(const Formula *formula, const OpCall *call)
{
    const FormulaCode *code = &formula->code;
    for (const Node *node = code->nodes; node < code->nodes + code->node_count; node++)
        if (node->kind == NODE_CALL && strcmp(node_function(node)->name, "pow") == 0 &&
            is_negative_integer(formula, node->arguments[1]))
            return op_fail(call, ERROR_OUT_OF_RANGE,
                           "%s cannot hold a negative power; cast to a float dtype first",
                           dtype_name(node->dtype));
    return STEP_DONE;
}

static uint8_t choose_lanes(const OpCall *call, const Shape *shape)
{
    uint64_t widest = dtype_size(call->result_dtype);
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i].buffer)
            widest = max_u64(widest, dtype_size(call->in[i].dtype));
    uint8_t lanes = (uint8_t)(PACK_BYTES / widest);
    /* A work-item's elements have to be in one row. */
    return shape->rank == 1 || shape->extents[shape->rank - 1] % lanes == 0 ? lanes : 1;
}

static Step find_kernel(FormulaCode *code, const OpCall *call, const Broadcast *broadcast,
                        Kernel **kernel)
{
    code->result_dtype = (uint8_t)call->result_dtype;
    code->rank = (uint8_t)broadcast->shape.rank;
    code->lanes = choose_lanes(call, &broadcast->shape);
    for (size_t i = 0; i < call->input_count; i++)
        code->nodes[i].axes = call->in[i].buffer ? broadcast->axes[i] : 0;
    Text key = {(const char *)code, offsetof(FormulaCode, nodes) + code->node_count * sizeof(Node)};
    Recipe recipe = {elementwise_cl, "", formula_compose, key};
    return work_kernel_from(call->work, &recipe, "elementwise", kernel);
}

static void bind_leaves(const Formula *formula, Command *command, Argument *arguments)
{
    const Node *node = formula->code.nodes;
    for (size_t leaf = 0; leaf < formula->leaf_count; leaf++, node++) {
        while (node->kind == NODE_CALL)
            node++;
        Buffer *buffer = formula->leaves[leaf].buffer;
        arguments[leaf] = buffer ? ARGUMENT_BOUND(command_use(command, buffer, ACCESS_READ))
                                 : (Argument){ARGUMENT_VALUE, formula->leaves[leaf].scalar,
                                              dtype_size(node->dtype), NULL};
    }
}

Step formula_run(Formula *formula, OpCall *call)
{
    Broadcast broadcast;
    broadcast_init(&broadcast, call);
    Kernel *kernel;
    TRY(find_kernel(&formula->code, call, &broadcast, &kernel));

    Command command;
    command_init(&command, call->work);
    uint64_t first, count = call->out->layout.count, lanes = formula->code.lanes;
    Argument arguments[FORMULA_LEAVES_MAX + 4], *next = arguments;
    *next++ = ARGUMENT_BOUND(command_use(&command, call->out, ACCESS_REPLACE));
    *next++ = ARGUMENT_OF(first);
    *next++ = ARGUMENT_OF(count);
    if (broadcast.shape.rank > 1)
        *next++ = ARGUMENT_OF(broadcast.shape.extents);
    bind_leaves(formula, &command, next);
    TRY(command_begin(&command));
    TRY(op_launch(&command, kernel, arguments, &first, round_up(count, lanes) / lanes));
    return command_end(&command);
}
