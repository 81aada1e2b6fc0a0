#include "proto/shape.h"

#include <inttypes.h>

#include "proto/checked.h"

bool shape_count(const Shape *shape, uint64_t *count)
{
    bool fits = true;
    *count = 1;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] == 0) {
            *count = 0;
            return true;
        }
        fits = checked_mul(*count, shape->extents[axis], count) && fits;
    }
    return fits;
}

bool shape_equal(const Shape *a, const Shape *b)
{
    return a->rank == b->rank && memcmp(a->extents, b->extents, a->rank * sizeof(uint64_t)) == 0;
}

Phrase shape_describe(const Shape *shape)
{
    Phrase phrase = {"["};
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        text_append(phrase.chars, sizeof phrase.chars, "%s%" PRIu64, axis ? ", " : "",
                    shape->extents[axis]);
    text_append(phrase.chars, sizeof phrase.chars, "]");
    return phrase;
}

bool shape_from_value(const Value *value, Shape *shape, Error *error)
{
    ValueList extents = value_as_list(value);
    if (extents.count > SHAPE_RANK_MAX)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "has %zu extents, but at most %d are allowed", extents.count,
                         SHAPE_RANK_MAX);
    *shape = (Shape){.rank = (uint32_t)extents.count};
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        if (!value_to_u64(&extents.items[axis], &shape->extents[axis], error))
            return error_wrap(error, "extent %" PRIu32 " ", axis);
    return true;
}

void shape_write(const Shape *shape, Writer *writer)
{
    writer_array(writer, shape->rank);
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        writer_u64(writer, shape->extents[axis]);
}
