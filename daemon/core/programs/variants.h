/* For a driver that compiles a variant of a kernel for each local size, as PoCL does.
 *
 * Left to itself it picks another local size for nearly every global size, and each compile holds
 * up all of the worker's launches. But its picks are the fastest. So it chooses for a kernel's
 * first few global sizes, which is all that most kernels ever get. Later ones get one of a few
 * local sizes, until one of them has lost about as much time that way as its own compile would
 * take.
 *
 * The driver also keeps each variant's files for as long as the program lives, so the oldest are
 * removed. It aborts if a file goes just as it loads it, so that is only done while no launch of a
 * kernel of that name is in flight. A variant that is needed again is compiled again.
 *
 * PoCL 3 never unloads a variant, and would abort once the process has too many mappings. So past a
 * limit on those that are loaded, it is told to make no more. */
#pragma once

#include "daemon/core/programs/build.h"
#include "daemon/core/queues/queue.h"

#define VARIANT_SETS 1024
#define VARIANT_WAYS 4
#define VARIANT_NAME_BUCKETS 256

/* A kernel together with a global or a local size. */
typedef struct {
    uint64_t key;
    uint64_t cost; /* what its launches have added up to; 0 if there have been none */
} VariantRecord;

typedef struct {
    VariantRecord recent[VARIANT_SETS][VARIANT_WAYS]; /* each set has its latest first */
    Object names[VARIANT_NAME_BUCKETS];               /* a launch holds the one for its kernel */
    uint64_t libraries_at_start;
    bool is_at_limit;
} Variants;

void variants_init(Variants *variants);

/* Comes before a client's launch. It may fill in a missing local size, and wait for the queue's
 * earlier commands. On other drivers it does nothing, and nor does variants_hold(). */
Step variants_prepare(Variants *variants, Queue *queue, Task *task, Kernel *kernel, Grid *grid);
/* Comes after the launch's last wait. `asked` is the grid as it was before variants_prepare(). */
Step variants_hold(Variants *variants, Queue *queue, Task *task, Kernel *kernel, const Grid *asked,
                   const Grid *grid);
