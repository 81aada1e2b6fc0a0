/* The arguments of a dispatch that are views. A client's kernel knows nothing of strides, so it
 * gets a contiguous copy of a view that has them, which is written back unless it is const. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/ops/copy.h"

typedef struct {
    size_t index; /* among the arguments */
    Buffer *view;
    bool is_written;
    PackedCopy packed;
    const PackedCopy *shared; /* its own copy, or that of an earlier argument with its elements */
} KernelView;

/* It belongs in the handler's progress. */
typedef struct {
    bool is_parsed;
    size_t count, written_back;
    KernelView *items;
} KernelViews;

/* Both of these may wait, and are safe to repeat. `given` is the dispatch's `args`, or NULL. */
Step kernel_views_prepare(KernelViews *views, Call *call, const Kernel *kernel, const Value *given);
Step kernel_views_write_back(KernelViews *views, Work *work);
/* The buffer to pass as this argument, or NULL if it is no view. */
Buffer *kernel_views_find(const KernelViews *views, size_t index);
