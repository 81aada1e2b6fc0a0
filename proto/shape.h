/* Row-major extents. */
#pragma once

#include "proto/value.h"
#include "proto/writer.h"

#define SHAPE_RANK_MAX 8

typedef struct {
    uint32_t rank;
    uint64_t extents[SHAPE_RANK_MAX];
} Shape;

static inline Shape shape_flat(uint64_t count)
{
    return (Shape){.rank = 1, .extents = {count}};
}

/* False if the product overflows. */
bool shape_count(const Shape *shape, uint64_t *count);
bool shape_equal(const Shape *a, const Shape *b);
/* As in "[2, 3]". */
Phrase shape_describe(const Shape *shape);

bool shape_from_value(const Value *value, Shape *shape, Error *error);
void shape_write(const Shape *shape, Writer *writer);
