/* Only numbers and the catalogue's own names are written here, never a client's text. */
#include "daemon/ops/formula_source.h"

#include <stdio.h>

#include "daemon/ops/catalogue.h"

const Op *node_function(const Node *node)
{
    return &elementwise_family.ops[node->function];
}

Dtype node_dtype(const Node *node)
{
    if (node->kind == NODE_CALL && node_function(node)->result)
        return node_function(node)->result(node->dtype);
    return node->dtype;
}

PRINTF_LIKE(2, 3) static void emit(Writer *program, const char *format, ...)
{
    Phrase phrase;
    va_list args;
    va_start(args, format);
    vsnprintf(phrase.chars, sizeof phrase.chars, format, args);
    va_end(args);
    writer_raw(program, phrase.chars, strlen(phrase.chars));
}

/* The type that moves all of a work-item's elements in one access. */
static void emit_pack_type(Writer *program, const FormulaCode *code, Dtype dtype)
{
    static const char *const by_size[] = {
        [2] = "ushort", [4] = "uint", [8] = "uint2", [16] = "uint4"};
    if (code->lanes == 1)
        emit(program, "STORED(%s)", dtype_name(dtype));
    else
        emit(program, "%s", by_size[code->lanes * dtype_size(dtype)]);
}

static void emit_leaf(Writer *program, const FormulaCode *code, NodeId id)
{
    const Node *node = &code->nodes[id];
    bool is_streamed = node->axes >> (code->rank - 1) & 1;
    emit(program, " X(%s, %u, %s, %u, ",
         node->kind == NODE_SCALAR ? "SCALAR"
         : is_streamed             ? "STREAMED"
                                   : "REPEATED",
         id, dtype_name(node->dtype), node->axes);
    if (is_streamed)
        emit_pack_type(program, code, node->dtype);
    emit(program, "%s", is_streamed ? ")" : "void)");
}

static const char *conversion(const FormulaCode *code, const Node *call, size_t index)
{
    bool is_complex = dtype_is_complex(node_dtype(&code->nodes[call->arguments[index]]));
    if (node_function(call)->operands[index].dtypes)
        return is_complex ? "COMPLEX_TRUTH" : "REAL_TRUTH";
    if (is_complex)
        return "";
    return dtype_is_complex(call->dtype) ? "AS_COMPLEX" : "AS_REAL";
}

static void emit_call(Writer *program, const FormulaCode *code, NodeId id)
{
    const Node *node = &code->nodes[id];
    const Op *function = node_function(node);
    emit(program, " %s v%u = %s_%s(", dtype_is_complex(node_dtype(node)) ? "Complex" : "Real", id,
         dtype_is_complex(node->dtype) ? "complex" : "real", function->name);
    for (size_t i = 0; i < op_operand_count(function); i++)
        emit(program, "%s%s(v%u)", i ? ", " : "", conversion(code, node, i), node->arguments[i]);
    emit(program, ");");
}

void formula_compose(const char *source, Text variant, Writer *program)
{
    FormulaCode code;
    memcpy(&code, variant.chars, variant.length);
    emit(program, "#define T %s\n#define RESULT %s\n#define RANK %u\n#define LANES %u\n",
         dtype_name(code.real_dtype), dtype_name(code.result_dtype), code.rank, code.lanes);
    emit(program, "#define ROOT v%u\n#define ROOT_IS_COMPLEX %d\n#define RESULT_PACK ", code.root,
         dtype_is_complex(node_dtype(&code.nodes[code.root])));
    emit_pack_type(program, &code, code.result_dtype);
    emit(program, "\n#define LEAVES(X)");
    for (NodeId id = 0; id < code.node_count; id++)
        if (code.nodes[id].kind != NODE_CALL)
            emit_leaf(program, &code, id);
    emit(program, "\n#define CALLS");
    for (NodeId id = 0; id < code.node_count; id++)
        if (code.nodes[id].kind == NODE_CALL)
            emit_call(program, &code, id);
    emit(program, "\n");
    writer_raw(program, source, strlen(source));
}
