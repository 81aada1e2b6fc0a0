/* What daemon/ops and the kernels of reductions and scans both need to know.
 *
 * The operand is seen as `lines` lines, one for each element of a reduction's result, of `length`
 * terms. A line is cut into `parts` of `chunk` terms, and on a GPU `lanes` work-items share a part.
 * A fold is the partial result of some terms. */
#ifndef FOLD_H
#define FOLD_H

#ifdef __OPENCL_C_VERSION__
typedef ulong SplitField;
#else
#include <stdint.h>
typedef uint64_t SplitField;
#endif

/* The kinds of fold. Each has a file, kernels/fold_KIND.clh. */
#define FOLD_SUM 0
#define FOLD_PRODUCT 1
#define FOLD_EXTREME 2
#define FOLD_MOMENTS 3

/* The bits of a mode. A GPU has a program for each combination of FOLD_COMPILED_MODES. A CPU
 * compiles slowly, so it tests them all as it runs. */
#define FOLD_SKIPS_NAN 1
#define FOLD_FINDS_INDEX 2
#define FOLD_WALKS_ALONG 4 /* memory is read along a line, rather than across many */
#define FOLD_COMPILED_MODES 7
#define FOLD_FINDS_LEAST 8
#define FOLD_TAKES_MEAN 16
#define FOLD_TAKES_ROOT 32    /* a variance's square root, or a sum's root of degree `parameter` */
#define FOLD_NEEDS_ALL 64     /* a bool result is true if all the terms are, rather than any */
#define FOLD_ADDS_INITIAL 128 /* a scan's result starts with that of no terms */

/* How a kernel steps through one of the buffers that its terms come from. */
#define LEAF_STRIDED 0
#define LEAF_REPEATED 1
#define LEAF_ADJACENT 2
#define LEAF_ALIGNED 3 /* adjacent, and each vector of terms can be one load */

/* On a CPU: how many lines a task has if it walks across them, and if it walks along each; and how
 * many terms of one line then go in a block. */
#define FOLD_STRIP 512
#define FOLD_WIDTH 16
#define FOLD_SERIAL_BLOCK 64

#define FOLD_BYTES_MAX 56

/* A kernel takes it as a ulong8. */
typedef struct {
    SplitField lines, length, parts, chunk, lanes;
    SplitField inner; /* how many neighbouring lines lie side by side */
    SplitField mode;
    SplitField parameter; /* the bits of a number in the terms' precision */
} Split;

#endif
