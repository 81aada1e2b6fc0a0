/* A histogram's edges as NumPy places them, and their translation into the elements' dtype. */
#pragma once

#include "proto/dtype.h"
#include "proto/value.h"

typedef struct {
    uint32_t bins;
    double first, last;
    const Value *listed; /* bins + 1 numbers that do not decrease, or NULL for equal bins */
} Edges;

/* The dtype of the floors. */
static inline Dtype edges_floor_dtype(Dtype dtype)
{
    return dtype == DTYPE_F16 ? DTYPE_F32 : dtype;
}

/* What kernels/histogram.cl takes besides the floors. */
typedef struct {
    uint32_t bins; /* up to the last that an element can fall in */
    float line[2];
} Floors;

/* Writes up to bins + 1 floors for elements of this dtype. */
Floors edges_write_floors(const Edges *edges, Dtype dtype, void *floors);
