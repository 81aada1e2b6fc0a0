/* NumPy's .npy format, versions 1 to 3, in memory. The command reads and writes its arrays with
 * this, and the daemon its durable names. Its description of an array is also what the command's
 * readers of other formats produce. */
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
    Text comment;         /* that ends the header, without its # */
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
/* The same from only the start of a file of this size. `elements` then tells where they begin. */
bool npy_parse_start(Text start, uint64_t file_bytes, NpyArray *array, Error *error);

/* Whether the elements are already as npy_copy() would give them. */
bool npy_is_plain(const NpyArray *array);
/* Copies a run of the elements, counted and delivered row-major and little-endian. */
void npy_copy(const NpyArray *array, uint64_t first, uint64_t count, char *out);

/* Writes the header that goes before row-major, little-endian elements, and returns its length. */
size_t npy_format_header(char header[NPY_HEADER_BYTES_MAX], Dtype dtype, const Shape *shape);
/* The same, ending in a one-line comment unless that is NULL. `size` must exceed the usual room by
 * the comment's length and 64 bytes. */
size_t npy_format_commented_header(char *header, size_t size, Dtype dtype, const Shape *shape,
                                   const char *comment);
