/* A stable sort of every line of an array, as passes. This is the host's side of kernels/sort.cl,
 * and leaves a GPU's long lines to radix.h. */
#pragma once

#include "daemon/ops/lines.h"
#include "daemon/ops/passes.h"

typedef enum {
    ORDER_ASCENDING,
    ORDER_DESCENDING, /* with NaN still last */
    ORDER_REVERSED,   /* with NaN first; gives only indices */
} Order;

typedef struct {
    Buffer *in; /* contiguous, and real or bool */
    Lines lines;
    uint64_t keep; /* how many of each sorted line are wanted; at most its length */
    Order order;
    bool is_small; /* promises unsigned elements below 2^32, which halves the records */
    /* The results, [outer, keep, inner]. Either may be NULL. */
    Buffer *values, *indices;
} Sorting;

/* The temporaries of one sort. It belongs in the launch's progress. */
typedef struct {
    Buffer *candidates[2], *runs[2];
    Buffer *orders[2], *counts; /* of a radix sort */
} Records;

Step records_sort(Passes *passes, Records *records, const Sorting *sorting);
/* Sorts the lines whole, into a flat temporary. `order` is optional. */
Step records_sort_aside(Passes *passes, Records *records, Sorting sorting, Buffer **values,
                        Buffer **order);
