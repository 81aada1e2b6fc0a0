/* One run of a kernel, as the command line describes it. launch_bind.c matches the words to the
 * kernel's parameters without touching any data. launch_load.c then loads the arrays, creates the
 * outputs and works out the sizes that were left out. */
#pragma once

#include "client/cli/arrays/array.h"
#include "client/cli/base/input_file.h"

#define VECTOR_WIDTH_MAX 16

typedef enum {
    SLOT_BUFFER,
    SLOT_LOCAL,
    SLOT_VALUE,
} SlotKind;

/* A parameter of the kernel, and its argument. */
typedef struct {
    const char *name, *type;
    SlotKind kind;
    bool is_writable;
    Dtype dtype;          /* DTYPE_UNKNOWN for a struct or void */
    uint64_t width, size; /* 0 where unknown */

    const char *word; /* NULL for an output that starts as zeros */
    bool is_output;
    const char *target; /* NULL for an output that is printed */

    Array array;
    InputFile bytes;
    char numbers[VECTOR_WIDTH_MAX * sizeof(uint64_t)];
} Slot;

typedef struct {
    const char *kernel;
    Slot *slots;
    clmux_arg *args;
    size_t count;
    clmux_range range;
} Launch;

/* Finds the kernel, and gives each parameter its word and its output. Moves no data. Even after a
 * failure, the launch must be given to launch_deinit(). */
ExitCode launch_bind(Launch *launch, const Invocation *invocation, const clmux_program *program);
/* Makes `args` and `range`. */
ExitCode launch_load(Launch *launch, const Invocation *invocation, clmux_connection *connection);
void launch_deinit(Launch *launch);
