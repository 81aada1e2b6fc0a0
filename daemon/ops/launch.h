/* What the families' launches have in common. Temporaries are work_make_buffer(). */
#pragma once

#include "daemon/ops/op.h"

/* PoCL compiles a kernel again for each local size, and again if there is a global offset. */
#define OP_GROUP_SIZE 256

/* work_kernel() with -DT= this dtype; see kernels/prelude.clh. */
Step op_kernel(const OpCall *call, const char *source, Dtype dtype, const char *name,
               Kernel **kernel);

/* Launches at least `items` work-items in one dimension, in chunks that no driver miscounts and
 * that each have the kernel time-out to themselves. One of `arguments` is ARGUMENT_OF(*first), to
 * which the kernel adds its global id. */
Step op_launch(Command *command, Kernel *kernel, const Argument *arguments, uint64_t *first,
               uint64_t items);

/* The whole command for a kernel with no inputs, whose work-items each write one element. This
 * fills in its first arguments: out, first and count. */
#define GENERATOR_ARGUMENTS 3
Step op_generate(OpCall *call, Kernel *kernel, Argument *arguments);
