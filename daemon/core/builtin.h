/* The daemon's own kernels, compiled at first use.
 *
 * A source is a string from "kernels/sources.h" and is known by its address, so finding a kernel
 * again reads only the few bytes that tell its variants apart. */
#pragma once

#include "daemon/core/programs/program.h"
#include "proto/writer.h"

#define BUILTIN_SETS 32
#define BUILTIN_WAYS 4

typedef struct Session Session;

typedef struct {
    const char *source;
    const char *options;
    /* Optional: writes the whole program, which may depend on `source` and `variant` only. */
    void (*compose)(const char *source, Text variant, Writer *program);
    Text variant;
} Recipe;

typedef struct {
    Recipe recipe; /* owns one allocation, which starts at its options */
    Program *program;
} Builtin;

/* The most recently used comes first in each set. One that drops out is left to Programs. */
typedef struct {
    Builtin sets[BUILTIN_SETS][BUILTIN_WAYS];
} Builtins;

/* Each of these waits for the build and takes one draft, which keeps the kernel valid until the
 * message ends. Division and square roots are correctly rounded where the device can do that. */
Step builtin_kernel(Session *session, const char *source, const char *options, const char *name,
                    Kernel **kernel);
Step builtin_kernel_from(Session *session, const Recipe *recipe, const char *name, Kernel **kernel);
