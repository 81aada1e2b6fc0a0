/* One run of the compiler, or of the disk cache in its place, and what comes of it.
 *
 * Everything here blocks, and runs on a lane. The loop fills in the first half of a Build,
 * and leaves all of it alone until the run has ended. */
#pragma once

#include "daemon/core/programs/build_input.h"
#include "daemon/core/runtime/runtime.h"
#include "daemon/opencl/kernel.h"
#include "daemon/opencl/signature.h"

typedef struct Program Program;

/* What the driver was last given for a parameter, to skip giving it the same again. */
typedef struct {
    uint32_t size; /* 0 if unknown */
    char bytes[20];
} ArgumentMemo;

/* How clients have launched a kernel; see variants.h. */
typedef struct {
    uint64_t serial;         /* 0 before the first launch */
    uint64_t first_sizes[4]; /* hashes of its first global sizes that came without a local size */
    uint32_t new_variants;   /* since its files were last trimmed */
} VariantHistory;

typedef struct {
    Program *program; /* which owns the build */
    Text name;
    const Signature *signature;
    uint32_t parameter_count;
    const Parameter *parameters;
    ArgumentMemo *memos;
    DeviceKernel *handle;
    KernelLimits limits;
    uint64_t hash; /* of its program's key and its name */
    VariantHistory history;
} Kernel;

typedef struct Build Build;
struct Build {
    const Runtime *runtime;
    Program *program;
    Text key; /* the encoded input, which is all that the result depends on */
    uint64_t hash;
    BuildInput input;
    bool is_cacheable;
    /* While a link runs: for each unit, the build that has it compiled already, or NULL. */
    const Build **objects;

    bool has_succeeded;
    DeviceProgram *handle; /* NULL without kernels, except in an object that was just compiled */
    Signatures signatures;
    Kernel *kernels;
    ArgumentMemo *memos;
    char *log;
    uint64_t binary_bytes;
    bool has_variables; /* or may have; see opencl/variables.h. Such a program is in no cache. */
    bool came_from_disk;
    Error error;
};

/* Loads the program if it is in the disk cache now. Otherwise the build is as it was. */
void build_load(Build *build);
/* Compiles and stores the program, or loads it if another worker has done that meanwhile. */
void build_run(Build *build);
/* Releases all results except the log. */
void build_discard(Build *build);
