/* Makes the buffer that a word of the command line describes, or opens the named one. array_word.h
 * has the forms of that word. */
#pragma once

#include "client/cli/arrays/array_word.h"
#include "proto/dtype.h"
#include "proto/shape.h"

/* How much is moved between two updates of the progress bar. */
#define ARRAY_CHUNK_BYTES (UINT64_C(8) << 20)

typedef struct {
    clmux_buffer *buffer; /* owned by the connection */
    bool is_named;        /* so other clients may write it at any time */
    bool holds_truths;    /* it is u8, from a file of bool */
} Array;

/* `implied` is the dtype for numbers, zeros, a text table or a raw file if the word names none. It
 * may be DTYPE_UNKNOWN. */
ExitCode array_load(clmux_connection *connection, const char *text, Dtype implied, Array *array);

static inline Dtype array_dtype(const Array *array)
{
    return (Dtype)clmux_buffer_dtype(array->buffer);
}

Shape array_shape(const Array *array);
