/* Runs a chain of elementwise operations as one kernel, without its temporaries.
 *
 * A client frees a temporary only after it has sent the operation that uses it. So a notification
 * that makes a new buffer waits at the front of its queue, as any message may, while those after it
 * gather in the backlog. It starts once a message arrives that cannot join the chain, or the chain
 * is full, or another queue needs it, or the client has been silent for a millisecond or two. It
 * then does the work of the messages that it fuses with, and the queue drops them.
 *
 * No work is ever owed: each message has either run or is still waiting, so the usual rules order
 * it against other queues and clients. If the fused command fails, nothing has changed. The
 * messages then run one by one, and the error lands on the one that it belongs to. */
#pragma once

#include "daemon/core/runtime/timeout.h"
#include "daemon/ops/op.h"

typedef struct Fusion Fusion;

/* It belongs in the handler's progress. */
typedef struct {
    bool is_counted; /* in the queue's hints */
    Timeout *silence;
    uint64_t awaited_after; /* the last message when that time-out began */
    Fusion *fusion;         /* once it has been decided on */
} FusionProgress;

/* Comes first in the handler of `op`. If it leaves the call's `fused_count` above 0, the message
 * has been carried out. Otherwise the handler goes on as usual. */
Step fusion_attempt(Call *call, const Op *op, FusionProgress *progress);
