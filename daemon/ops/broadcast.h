/* NumPy's broadcasting. */
#pragma once

#include "daemon/ops/op.h"

extern const ShapeRule broadcast_rule;

/* Shapes line up at their last axes, at distance 0. An axis that a shape lacks has the extent 1. */
uint64_t extent_from_end(const Shape *shape, uint32_t distance);

/* The result's shape in the fewest axes, at least one, along each of which every buffer either
 * advances or stays. Buffers of one shape have a single axis. */
typedef struct {
    Shape shape;
    uint8_t axes[OP_INPUTS_MAX]; /* for each input, a bit for each axis along which it advances */
} Broadcast;

void broadcast_init(Broadcast *broadcast, const OpCall *call);
