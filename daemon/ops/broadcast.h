/* NumPy's broadcasting. */
#pragma once

#include "daemon/ops/op.h"

extern const ShapeRule broadcast_rule;

/* The result's shape in the fewest axes, at least one, along each of which every buffer either
 * advances or stays. Buffers of one shape have a single axis. */
typedef struct {
    Shape shape;
    uint8_t axes[OP_INPUTS_MAX]; /* for each input, a bit for each axis along which it advances */
} Broadcast;

void broadcast_init(Broadcast *broadcast, const OpCall *call);
