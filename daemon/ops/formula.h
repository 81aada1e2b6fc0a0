/* Elementwise operations composed into one kernel. A single operation is the shortest formula. */
#pragma once

#include "daemon/ops/expression.h"
#include "daemon/ops/op.h"

#define FORMULA_NODES_MAX (OP_INPUTS_MAX + EXPRESSION_TERMS_MAX)
/* So that the kernel's arguments fit the 1024 bytes that every device takes. */
#define FORMULA_CONSTANTS_MAX 64
#define FORMULA_LEAVES_MAX (OP_INPUTS_MAX + FORMULA_CONSTANTS_MAX)

typedef uint8_t NodeId;
_Static_assert(FORMULA_NODES_MAX <= UINT8_MAX, "a NodeId is one byte");

typedef enum {
    NODE_SCALAR,
    NODE_BUFFER,
    NODE_CALL,
} NodeKind;

typedef struct {
    uint8_t kind;
    uint8_t dtype;    /* of a leaf's elements, or that a call computes in */
    uint8_t axes;     /* of a buffer, as in Broadcast */
    uint8_t function; /* of a call: an index into the elementwise family */
    NodeId arguments[OP_OPERANDS_MAX];
} Node;

/* All that the kernel's source depends on. It has no padding, so its bytes are the cache's key. */
typedef struct {
    uint8_t real_dtype, result_dtype;
    uint8_t rank;
    uint8_t lanes; /* elements for each work-item */
    uint8_t node_count;
    NodeId root;
    Node nodes[FORMULA_NODES_MAX];
} FormulaCode;

typedef struct {
    FormulaCode code;
    /* One for each node that is not a call, in order. The call's inputs come first. */
    size_t leaf_count;
    struct {
        Buffer *buffer;
        char scalar[DTYPE_SIZE_MAX];
    } leaves[FORMULA_LEAVES_MAX];
} Formula;

/* Node i is the call's input i. Arithmetic is done in `dtype`, or in its real part's. */
void formula_init(Formula *formula, const OpCall *call, Dtype dtype);
/* These two add a node, which becomes the root. The caller keeps to the limits above. */
NodeId formula_add_scalar(Formula *formula, Dtype dtype, const void *element);
NodeId formula_add_call(Formula *formula, const Op *function, const NodeId *arguments);
/* The dtype that NumPy would give this node. */
Dtype formula_dtype(const Formula *formula, NodeId id);

/* Refuses a negative scalar as the exponent of an integer, as NumPy does. */
Step formula_check_powers(const Formula *formula, const OpCall *call);
/* Computes the root into call->out. */
Step formula_run(Formula *formula, OpCall *call);
