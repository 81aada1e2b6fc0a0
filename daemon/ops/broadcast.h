/* NumPy's broadcasting. */
#pragma once

#include "daemon/ops/op.h"

extern const ShapeRule broadcast_rule;

/* Shapes line up at their last axes, at distance 0. An axis that a shape lacks has the extent 1. */
uint64_t extent_from_end(const Shape *shape, uint32_t distance);

/* Stretches `shape` to what both broadcast to. False, with no change, if there is no such shape. */
bool shape_broadcast(Shape *shape, const Shape *other);

static inline bool shape_broadcasts_to(const Shape *shape, const Shape *target)
{
    Shape both = *shape;
    return shape_broadcast(&both, target) && shape_equal(&both, target);
}
