/* The daemon's own kernels, compiled at first use.
 *
 * A source is a string from "kernels/sources.h" and is known by its address, so finding a kernel
 * again reads only the few bytes that tell its variants apart. */
#pragma once

#include "daemon/core/programs/program.h"
#include "proto/writer.h"

#define BUILTIN_SETS 32
#define BUILTIN_WAYS 4

typedef struct {
    const char *source;
    const char *options;
    /* Optional: writes the whole program, which may depend on `source` and `variant` only. */
    void (*compose)(const char *source, Text variant, Writer *program);
    Text variant;
} Recipe;

/* A recipe and its program, which may still be building. */
typedef struct {
    Object object;
    List link;     /* among those that are building */
    Recipe recipe; /* points into `text` */
    Program *program;
    char text[];
} Builtin;

typedef struct {
    Programs *programs;
    /* Those that are ready. The most recently used comes first in each set, and the program of one
     * that drops out is left to the cache of Programs. */
    Builtin *sets[BUILTIN_SETS][BUILTIN_WAYS];
    /* Only their waiters hold these, so a build that nobody waits for any more can be dropped. */
    List building;
} Builtins;

void builtins_init(Builtins *builtins, Programs *programs);
/* A reference to what this recipe makes, or NULL if out of memory. Division and square roots are
 * correctly rounded where the device can do that. */
Builtin *builtin_obtain(Builtins *builtins, const Recipe *recipe);
/* Waits for the build. The kernel is valid for as long as the Builtin is held. */
Step builtin_await(Builtins *builtins, Builtin *builtin, Task *task, const char *name,
                   Kernel **kernel);
