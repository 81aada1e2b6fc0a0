#include "daemon/ops/formula.h"

#include "daemon/ops/catalogue.h"
#include "daemon/ops/elementwise.h"

#define COSTLY_CALL_PRODUCTS 8

void formula_init(Formula *formula)
{
    formula->code.node_count = formula->code.buffer_count = formula->code.scalar_count = 0;
}

static NodeId add_node(Formula *formula, Node node)
{
    formula->code.nodes[formula->code.node_count] = node;
    return formula->code.node_count++;
}

NodeId formula_add_buffer(Formula *formula, Buffer *buffer)
{
    uint8_t index = formula->code.buffer_count++;
    formula->buffers[index] = buffer;
    return add_node(formula, (Node){NODE_BUFFER, (uint8_t)buffer->layout.dtype, .index = index});
}

NodeId formula_add_scalar(Formula *formula, Dtype dtype, const void *element)
{
    uint8_t index = formula->code.scalar_count++;
    memcpy(formula->scalars[index], element, dtype_size(dtype));
    return add_node(formula, (Node){NODE_SCALAR, (uint8_t)dtype, .index = index});
}

NodeId formula_add_input(Formula *formula, const OpCall *call, size_t index)
{
    const Operand *input = &call->in[index];
    const Formula *chain = index == 0 ? call->chain : NULL;
    if (!chain)
        return input->buffer ? formula_add_buffer(formula, input->buffer)
                             : formula_add_scalar(formula, input->dtype, input->scalar);
    memcpy(&formula->code, &chain->code, formula_key(&chain->code).length);
    memcpy(formula->buffers, chain->buffers, sizeof chain->buffers);
    memcpy(formula->scalars, chain->scalars, chain->code.scalar_count * sizeof *chain->scalars);
    return chain->root;
}

NodeId formula_add_cast(Formula *formula, NodeId value, Dtype dtype)
{
    if (formula_dtype(formula, value) == dtype)
        return value;
    return add_node(formula, (Node){NODE_CAST, (uint8_t)dtype, .arguments = {value}});
}

NodeId formula_add_call(Formula *formula, const Op *function, Dtype dtype, const NodeId *arguments)
{
    Node node = {NODE_CALL, (uint8_t)(function->result ? function->result(dtype) : dtype),
                 (uint8_t)dtype, .index = (uint8_t)(function - elementwise_family.ops)};
    for (size_t i = 0; i < op_operand_count(function); i++)
        node.arguments[i] = formula_add_cast(formula, arguments[i],
                                             function->operands[i].dtypes ? DTYPE_BOOL : dtype);
    return add_node(formula, node);
}

const char *formula_scalar(const Formula *formula, NodeId id)
{
    const Node *node = &formula->code.nodes[id];
    return node->kind == NODE_SCALAR ? formula->scalars[node->index] : NULL;
}

Argument *formula_bind_scalars(const Formula *formula, Argument *next)
{
    const FormulaCode *code = &formula->code;
    for (const Node *node = code->nodes; node < code->nodes + code->node_count; node++)
        if (node->kind == NODE_SCALAR)
            *next++ = (Argument){ARGUMENT_VALUE, formula->scalars[node->index],
                                 dtype_size(node->dtype), NULL};
    return next;
}

uint64_t formula_cost(const FormulaCode *code)
{
    uint64_t cost = 0;
    for (const Node *node = code->nodes; node < code->nodes + code->node_count; node++)
        if (node->kind == NODE_CALL)
            cost += elementwise_family.ops[node->index].variant & FUNCTION_IS_COSTLY
                        ? COSTLY_CALL_PRODUCTS
                        : 1;
    return cost;
}

Step formula_check_precision(const FormulaCode *code, Work *work)
{
    for (size_t i = 0; !work_device_info(work)->fp64 && i < code->node_count; i++)
        TRY(work_check_precision(work, code->nodes[i].dtype));
    return STEP_DONE;
}
