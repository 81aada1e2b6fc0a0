/* Axes as operations name them, and an array seen along one of them. */
#pragma once

#include "daemon/ops/op.h"

typedef struct {
    uint64_t outer, length, inner;
} Lines;

/* An `axis` that stands for the flattened array. */
#define AXIS_NONE UINT32_MAX

/* A bit for each axis, from the lowest. */
typedef uint32_t AxisSet;
#define AXES_ALL UINT32_MAX

/* Resolves an axis that may count from the end. */
Step axis_resolve(const OpCall *call, const Shape *shape, int64_t given, uint32_t *axis);
/* The parameter `axis`, for the first input: as an integer, or as one or a list of them. */
Step axis_of_call(const OpCall *call, uint32_t *axis);
Step axes_of_call(const OpCall *call, AxisSet *axes);
Lines lines_of(const Layout *layout, uint32_t axis);
