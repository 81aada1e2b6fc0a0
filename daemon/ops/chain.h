/* The operations at the front of a queue's backlog, read ahead of their turn. Nothing here changes
 * anything that a client could see. fusion.h tells what it is for.
 *
 * A chain is an unbroken run of notifications: elementwise operations, with any `free`s between
 * them. It may end with a reduction, or with an operation that writes to an existing buffer. It
 * stops before any message that would fail or would have to wait for another queue. */
#pragma once

#include "daemon/ops/elementwise.h"

#define CHAIN_STEPS_MAX 32
#define CHAIN_NONE UINT8_MAX

/* One `op` message, checked. It is kept with the message, and so outlives the messages before it:
 * it refers to their results only by slot. */
struct Link {
    const Op *op; /* NULL if the message cannot be in a chain */
    Elementwise elementwise;
    size_t input_count;
    struct {
        Slot *slot;   /* NULL for a scalar */
        Buffer *view; /* NULL for the whole buffer. Its storage may not have existed yet. */
        Dtype dtype;
        char scalar[DTYPE_SIZE_MAX];
    } in[FORMULA_ARGUMENTS_MAX];
    Slot *slot;
    Buffer *out_view;
    Buffer result; /* only its layout is set */
};

/* A link's place in the present chain. Steps are named by their indices, or CHAIN_NONE. */
typedef struct {
    Message *message;
    const Link *link;
    uint8_t sources[FORMULA_ARGUMENTS_MAX]; /* the steps that compute its inputs */
    Buffer *buffers[FORMULA_ARGUMENTS_MAX]; /* or else these, unless they are scalars */
    Buffer *existing;                       /* that it writes to */
    uint8_t first_use, last_use;            /* of its result */
    uint8_t overwritten_by;                 /* the next step with the same `out` */
    uint32_t version;                       /* how many such steps came before it */
    uint32_t holds;                         /* on its slot, by the chain's messages */
    Message *free;
} ChainStep;

typedef enum {
    CHAIN_IS_OPEN,   /* the next message to arrive could change it */
    CHAIN_IS_CLOSED, /* by a message that cannot be in it */
    CHAIN_IS_FULL,
} ChainEnd;

typedef struct {
    ChainEnd end;
    uint64_t last_sequence; /* of the messages that it has looked at */
    size_t count;
    ChainStep steps[CHAIN_STEPS_MAX];
} Chain;

/* Starts at the call's own message, which holds its ids. */
void chain_read(Chain *chain, const Call *call);
/* Whether nothing can read the result of this step, other than the steps up to `last`. */
bool chain_is_temporary(const Chain *chain, size_t step, size_t last);
/* The checked call for the step's reduction, whose input has only a layout. */
Step chain_check_step(const Chain *chain, size_t step, const Call *call, OpCall *op);

/* NULL unless the slot is filled with a buffer. */
static inline Buffer *slot_buffer(const Slot *slot)
{
    return slot->target && slot->target->type == &buffer_type ? (Buffer *)slot->target : NULL;
}

static inline bool link_is_reduction(const Link *link)
{
    return link->op->takes & TAKES_FORMULA;
}
