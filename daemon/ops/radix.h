/* The host's side of kernels/radix.cl, which records_sort() turns to for long lines on a GPU. */
#pragma once

#include "daemon/ops/records.h"

/* Whether it can do this sort, and sooner than a merge sort that needs so many passes to merge. */
bool radix_is_quicker(const OpCall *call, const Sorting *sorting, uint32_t merges);
/* `flip` is as for SOURCE in kernels/sort.cl. */
Step radix_sort(Passes *passes, Records *records, const Sorting *sorting, const uint64_t flip[2]);
