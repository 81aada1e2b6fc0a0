/* Looks at the kernels that have been on the device for long, which a donor must either wait for or
 * leave behind. */
#pragma once

#include "daemon/core/queues/queue.h"

/* A kernel that has run for this long may well keep everything else from the device. */
#define LONG_KERNEL_NS (250 * NS_PER_MS)

/* What is on the device. A kernel counts as long once it has been there for LONG_KERNEL_NS. */
typedef struct {
    bool has_orphan;   /* there is a long kernel whose client has gone */
    bool has_others;   /* there is any work besides such orphans and the donor's own copies */
    uint64_t least_ns; /* the age of the youngest long kernel whose client is still there, or 0 */
} LongWork;

/* `copy_queue` is the donor's own. */
LongWork long_work_find(const Queues *queues, const Queue *copy_queue);
/* Whether the queue's kernels may be writing to a buffer that somebody still has. */
bool long_work_is_wanted(const Queue *queue);
