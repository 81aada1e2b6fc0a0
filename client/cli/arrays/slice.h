/* NumPy's slices at the end of a word of the command line, as in "x.npy[1:,::-1]". They make a
 * strided view, so nothing is copied. */
#pragma once

#include "client/cli/arrays/array.h"

/* `view` points into the rest, so a Slice must not move. */
typedef struct {
    clmux_strided view;
    uint64_t shape[SHAPE_RANK_MAX];
    int64_t strides[SHAPE_RANK_MAX];
} Slice;

/* The length of the word before its brackets. That is all of it if it has none, or names a file. */
size_t slice_start(const char *word);
/* `brackets` is the rest of the word. */
ExitCode slice_parse(const char *brackets, const Array *array, Slice *slice);
