/* The host's side of kernels/marks.cl: which elements pass a test, how many, and where they are.
 *
 * The marks are a private record of an input. Whatever another client writes to that input while
 * the host waits for the count, the list that follows has exactly that many entries. */
#pragma once

#include "daemon/ops/route.h"

/* Running sums of counts. Like Marks, it belongs in the launch's progress. */
typedef struct {
    Buffer *starts, *chunk_totals, *bases;
    Buffer *total; /* one u64, which saturates; NULL if there are no counts */
    uint32_t shift;
} Sums;

#define SUMS_ARGUMENTS(passes, sums)                                                               \
    passes_read(passes, (sums).starts), passes_read(passes, (sums).bases), ARGUMENT_OF((sums).shift)

/* The counts are contiguous integers. A negative one saturates the total. */
Step sums_add_up(Passes *passes, Sums *sums, Buffer *counts);

typedef struct {
    Buffer *words;
    Sums sums; /* whose total is the number of marks */
} Marks;

/* These mark the elements of a contiguous buffer that are not zero, and those of a sorted one that
 * differ from the element before. */
Step marks_of_nonzero(Passes *passes, Marks *marks, Buffer *in);
Step marks_of_changes(Passes *passes, Marks *marks, Buffer *in, bool nans_are_equal);

/* Writes to `out`, from element `first` on, where each marked element of the shape lies. */
Step marks_list(Passes *passes, Marks *marks, const Shape *shape, const Strides *strides,
                Buffer *out, uint64_t first);
/* Fills `out` with the marked elements of a table that has a mark's bit for each of its own. */
Step marks_gather(Passes *passes, Marks *marks, Buffer *table, Buffer *out);
