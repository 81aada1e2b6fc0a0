/* NumPy's .npy format, versions 1 to 3, in memory. Its description of an array is also what the
 * readers of the other formats produce. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"

#define NPY_HEADER_BYTES_MAX 320
#define DTYPE_UNKNOWN DTYPE_COUNT

/* Elements as a file stores them. */
typedef struct {
    Dtype dtype; /* u8 for bool */
    Shape shape;
    uint64_t count;
    bool is_bool, is_big_endian, is_fortran;
    const char *elements; /* unaligned */
} NpyArray;

/* A flat array of little-endian elements. */
static inline NpyArray npy_plain(const char *elements, uint64_t count, Dtype dtype)
{
    return (NpyArray){
        .dtype = dtype, .shape = shape_flat(count), .count = count, .elements = elements};
}

bool npy_has_magic(Text file);
/* The array points into the file. An error's message continues a sentence that starts with the
 * file's name, as in "is truncated: ...". */
bool npy_parse(Text file, NpyArray *array, Error *error);

/* Whether the elements are already as npy_copy() would give them. */
bool npy_is_plain(const NpyArray *array);
/* Copies a run of the elements, counted and delivered row-major and little-endian. */
void npy_copy(const NpyArray *array, uint64_t first, uint64_t count, char *out);

/* Writes the header that goes before row-major, little-endian elements, and returns its length. */
size_t npy_format_header(char header[NPY_HEADER_BYTES_MAX], Dtype dtype, const Shape *shape);
