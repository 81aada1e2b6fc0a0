/* Eight sizes to each doubling, so that rounding up wastes less than an eighth. */
#pragma once

#include <stdint.h>

#define SIZE_CLASS_COUNT (64 * 8)

static inline unsigned size_class_step_bits(uint64_t size)
{
    return size <= 16 ? 0 : 60 - (unsigned)__builtin_clzll(size - 1);
}

/* For sizes from 16 up to 2^63. */
static inline uint64_t size_class_round(uint64_t size)
{
    unsigned bits = size_class_step_bits(size);
    return (((size - 1) >> bits) + 1) << bits;
}

static inline unsigned size_class_index(uint64_t size)
{
    unsigned bits = size_class_step_bits(size);
    return bits * 8 + (unsigned)((size - 1) >> bits & 7);
}
