#include "daemon/ops/formula_source.h"

#include <stdio.h>

#include "daemon/ops/catalogue.h"
#include "kernels/sources.h"

static void emit_functions_of(Dtype dtype, Writer *program)
{
    writer_format(program, "#define ELEMENT %s\n", dtype_name(dtype));
    writer_append(program, text_of(elementwise_cl));
    writer_format(program, "#undef ELEMENT\n");
}

void formula_emit_functions(DtypeSet dtypes, Writer *program)
{
    writer_append(program, text_of(formula_cl));
    /* On a CPU, narrower floats borrow some functions of f64. */
    if (dtypes & DTYPES_FLOAT) {
        writer_format(program, "#if %d || BORROWS_F64\n", dtypes_have(dtypes, DTYPE_F64));
        emit_functions_of(DTYPE_F64, program);
        writer_format(program, "#endif\n");
    }
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes_have(dtypes, dtype) && dtype != DTYPE_F64)
            emit_functions_of(dtype, program);
}

void formula_emit_cast(const char *value, Dtype from, Dtype to, Writer *program)
{
    const char *target = dtype_name(to), *part = dtype_is_complex(from) ? ".x" : "";
    Dtype real = dtype_component(from);
    if (to == DTYPE_BOOL && dtype_is_complex(from))
        writer_format(program, "(uchar)(%s.x != 0 || %s.y != 0)", value, value);
    else if (to == DTYPE_BOOL)
        writer_format(program, "(uchar)(%s != 0)", value);
    else if (dtype_is_complex(to) && dtype_is_complex(from))
        writer_format(program, "TO_COMPLEX(%s, %s.x, %s.y)", target, value, value);
    else if (dtype_is_complex(to))
        writer_format(program, "TO_COMPLEX(%s, %s, 0)", target, value);
    else if (dtypes_have(DTYPES_INTEGER, to) && dtypes_have(DTYPES_FLOAT, real))
        writer_format(program, "SATURATE(%s, %s, %s%s)", target, dtype_name(real), value, part);
    else if (to == DTYPE_F16 && real == DTYPE_F64)
        writer_format(program, "half_encode_double(%s%s)", value, part);
    else
        writer_format(program, "ENCODE(%s, (VALUE(%s))%s%s)", target, target, value, part);
}

static void emit_call(const Node *node, Writer *program)
{
    const Op *function = &elementwise_family.ops[node->index];
    writer_format(program, "ENCODE(%s, %s_%s(", dtype_name(node->dtype), function->name,
                  dtype_name(node->computed));
    for (size_t i = 0; i < op_operand_count(function); i++)
        writer_format(program, "%svalue%u", i ? ", " : "", node->arguments[i]);
    writer_format(program, "))");
}

static void emit_step(const FormulaCode *code, NodeId id, Writer *program)
{
    const Node *node = &code->nodes[id];
    const char *dtype = dtype_name(node->dtype);
    writer_format(program, " \\\n    STORED(%s) stored%u = ", dtype, id);
    if (node->kind == NODE_CALL) {
        emit_call(node, program);
    } else if (node->kind == NODE_CAST) {
        char value[16];
        snprintf(value, sizeof value, "value%u", node->arguments[0]);
        formula_emit_cast(value, code->nodes[node->arguments[0]].dtype, node->dtype, program);
    } else {
        writer_format(program, "%s%u", node->kind == NODE_BUFFER ? "element" : "scalar",
                      node->index);
    }
    writer_format(program, "; VALUE(%s) value%u = DECODE(%s, stored%u);", dtype, id, dtype, id);
}

static void emit_leaves(const FormulaCode *code, Writer *program)
{
    const Node *end = code->nodes + code->node_count;
    writer_format(program, "#define FORMULA_BUFFERS(X)");
    for (const Node *node = code->nodes; node < end; node++)
        if (node->kind == NODE_BUFFER)
            writer_format(program, " X(%u, %s)", node->index, dtype_name(node->dtype));
    writer_format(program, "\n#define FORMULA_SCALARS");
    for (const Node *node = code->nodes; node < end; node++)
        if (node->kind == NODE_SCALAR)
            writer_format(program, " , STORED(%s) scalar%u", dtype_name(node->dtype), node->index);
    writer_format(program, "\n#define FORMULA_SCALAR_NAMES");
    for (unsigned i = 0; i < code->scalar_count; i++)
        writer_format(program, " , scalar%u", i);
}

void formula_emit(Text key, Writer *program)
{
    FormulaCode code;
    memcpy(&code, key.chars, key.length);
    DtypeSet dtypes = 0;
    for (NodeId id = 0; id < code.node_count; id++)
        if (code.nodes[id].kind == NODE_CALL)
            dtypes |= 1U << code.nodes[id].computed;
    formula_emit_functions(dtypes, program);
    emit_leaves(&code, program);
    writer_format(program, "\n#define FORMULA_STEPS");
    for (NodeId id = 0; id < code.node_count; id++)
        emit_step(&code, id, program);
    writer_format(program, "\n");
}
