/* A buffer that a word of the command line describes. The word is "@name", or else a file, "-",
 * "zeros" or a list of numbers, with an optional ":DTYPE" and ":SHAPE". */
#pragma once

#include "client/cli/base/cli.h"
#include "proto/dtype.h"
#include "proto/shape.h"

/* How much is moved between two updates of the progress bar. */
#define ARRAY_CHUNK_BYTES (UINT64_C(8) << 20)
#define DTYPE_UNKNOWN DTYPE_COUNT

typedef struct {
    clmux_buffer *buffer; /* owned by the connection */
    bool is_named;        /* so other clients may write it at any time */
} Array;

/* `implied` is the dtype of a list, of zeros, or of a .bin or .raw file, whose word names none. */
ExitCode array_load(clmux_connection *connection, const char *word, Dtype implied, Array *array);
/* Whether the word ends in what an input would take as ":DTYPE" or ":SHAPE". */
bool array_has_suffix(const char *word);
/* Whether the word's dtype can only come from `implied`. */
bool array_needs_dtype(const char *word);

static inline Dtype array_dtype(const Array *array)
{
    return (Dtype)clmux_buffer_dtype(array->buffer);
}

Shape array_shape(const Array *array);
bool path_has_extension(const char *path, const char *extension);
