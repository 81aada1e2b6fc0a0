/* NumPy's .npy format, versions 1 to 3, in memory. Depends on proto/ alone. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"

#define NPY_HEADER_BYTES_MAX 320

/* Elements as a file stores them. */
typedef struct {
    Dtype dtype; /* u8 for bool */
    Shape shape;
    uint64_t count;
    bool is_bool, is_big_endian, is_fortran;
    const char *elements; /* unaligned */
} NpyArray;

bool npy_has_magic(Text file);
/* The array points into the file. A message is a predicate, such as "is truncated: ...". */
bool npy_parse(Text file, NpyArray *array, Error *error);

/* Whether the elements are already as npy_copy() would give them. */
bool npy_is_plain(const NpyArray *array);
/* Copies a run of the elements, counted and delivered row-major and little-endian. */
void npy_copy(const NpyArray *array, uint64_t first, uint64_t count, char *out);

/* What precedes plain elements. Returns its length. */
size_t npy_format_header(char header[NPY_HEADER_BYTES_MAX], Dtype dtype, const Shape *shape);
