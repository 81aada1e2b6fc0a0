/* A formula says how one element of a result follows from one element of each of some buffers, and
 * from some scalars. A single elementwise operation is a short one, and a `map` or a fused chain a
 * longer one. It knows nothing of shapes: sweep.h and the reductions put kernels around it.
 *
 * Every node has a dtype, and its value is rounded to that as if it had been stored and read again.
 * That is why a chain gives the same bits fused as unfused. Scalars are arguments of the kernel, so
 * the source depends only on the structure. */
#pragma once

#include "daemon/ops/op.h"

#define FORMULA_NODES_MAX 640
#define FORMULA_BUFFERS_MAX OP_INPUTS_MAX
#define FORMULA_SCALARS_MAX 80
#define FORMULA_ARGUMENTS_MAX 3 /* of a call */

typedef uint16_t NodeId;

typedef enum {
    NODE_SCALAR,
    NODE_BUFFER,
    NODE_CAST,
    NODE_CALL,
} NodeKind;

typedef struct {
    uint8_t kind;
    uint8_t dtype;    /* of its value */
    uint8_t computed; /* of a call: the dtype of its arguments, other than a condition */
    uint8_t index;    /* among the buffers, the scalars, or the entries of elementwise.def */
    NodeId arguments[FORMULA_ARGUMENTS_MAX];
} Node;

/* All that the source depends on. It has no padding, so its bytes can be a cache's key. A node
 * comes after its arguments. */
typedef struct {
    uint16_t node_count;
    uint8_t buffer_count, scalar_count;
    Node nodes[FORMULA_NODES_MAX];
} FormulaCode;

struct Formula {
    FormulaCode code;
    NodeId root; /* of a formula that is an OpCall's `chain` */
    Buffer *buffers[FORMULA_BUFFERS_MAX];
    _Alignas(DTYPE_SIZE_MAX) char scalars[FORMULA_SCALARS_MAX][DTYPE_SIZE_MAX];
};

void formula_init(Formula *formula);

/* These return the node for a new value. The caller keeps to the limits above. */
NodeId formula_add_buffer(Formula *formula, Buffer *buffer);
NodeId formula_add_scalar(Formula *formula, Dtype dtype, const void *element);
/* A call's input: a buffer, a scalar, or its whole `chain`, which must be the first thing added. */
NodeId formula_add_input(Formula *formula, const OpCall *call, size_t index);
/* Adds nothing if the value has that dtype already. */
NodeId formula_add_cast(Formula *formula, NodeId value, Dtype dtype);
/* An elementwise function in one of its own dtypes. The arguments are cast to that. */
NodeId formula_add_call(Formula *formula, const Op *function, Dtype dtype, const NodeId *arguments);

static inline Dtype formula_dtype(const Formula *formula, NodeId id)
{
    return formula->code.nodes[id].dtype;
}

/* The element, if the node is a scalar. Otherwise NULL. */
const char *formula_scalar(const Formula *formula, NodeId id);
/* Appends an argument for each scalar, and returns the place after them. */
Argument *formula_bind_scalars(const Formula *formula, Argument *next);
/* Roughly how many multiply-adds one element takes. */
uint64_t formula_cost(const FormulaCode *code);
/* Fails with `unsupported` if it needs fp64 and the device lacks that. */
Step formula_check_precision(const FormulaCode *code, Work *work);

static inline Text formula_key(const FormulaCode *code)
{
    return (Text){(const char *)code,
                  offsetof(FormulaCode, nodes) + code->node_count * sizeof(Node)};
}

/* Writes the start of a program that is built with -DGROUP: kernels/share.clh, the functions that
 * the formula calls, and these macros.
 *
 *     FORMULA_BUFFERS(X)     X(k, dtype) for each buffer
 *     FORMULA_SCALARS        the parameters for the scalars, each after a comma
 *     FORMULA_SCALAR_NAMES   the same as arguments
 *     FORMULA_STEPS          from `element<k>` of each buffer, declares `stored<n>` and `value<n>`
 *                            for each node, as STORED and as VALUE of its dtype */
void formula_emit(Text key, Writer *program);
