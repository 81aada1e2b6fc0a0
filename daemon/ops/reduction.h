/* Shares a reduction's terms among work-items, and launches kernels/reduce.cl:
 *
 *     terms_init, terms_arrange, reduction_plan, reduction_prepare,
 *     command_init, reduction_bind, command_begin, reduction_launch
 *
 * The plan, and with it the order of the arithmetic, follows from the terms' lines, length, inner
 * and dtype, and from constants. It never depends on the device's size, so results repeat. */
#pragma once

#include "daemon/ops/terms.h"

/* It is made afresh in each run of a launch. Only `partials` has to last through a wait. */
typedef struct {
    Terms terms;
    Folding folding;
    Blocking blocking;
    Split split;
    uint32_t group;
    Kernel *reduce, *merge;
    Buffer *partials; /* NULL if each line is one part */
    const Binding *bound_out, *bound_partials;
} Reduction;

/* There is at least one line. For an extreme, it is not empty. */
void reduction_plan(Reduction *reduction, const OpCall *call, Folding folding);
/* `partials` belongs in the launch's progress. */
Step reduction_prepare(Reduction *reduction, const OpCall *call, Buffer **partials);
void reduction_bind(Reduction *reduction, Command *command, Buffer *out);
/* The first pass, which writes the result only if each line is one part. */
Step reduction_launch_parts(const Reduction *reduction, Command *command);
Step reduction_launch(const Reduction *reduction, Command *command);

/* Launches another kernel that takes the same arguments as the first pass. */
Step reduction_launch_like(const Reduction *reduction, Command *command, Kernel *kernel,
                           const Split *split, uint64_t tasks);
/* How many tasks cover all the lines once. */
uint64_t reduction_tiles(const Reduction *reduction);
