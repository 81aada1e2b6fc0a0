/* A kernel of a program, with the arguments set so far, and its launches.
 *
 * An argument is encoded for the wire when it is set, so a launch only copies bytes. */
#pragma once

#include "client/icd/core/command.h"
#include "client/icd/core/program.h"

typedef struct {
    Writer encoded; /* empty until it is set */
    Memory *memory; /* watched, since an argument does not keep its object alive */
    size_t local_bytes;
} Argument;

/* The kernel on one device. */
typedef struct {
    Signature *signature; /* NULL if the program is not built there */
} KernelInstance;

struct _cl_kernel {
    Object object;
    Program *program;
    const Signature *signature; /* any of the instances' */
    Argument *arguments;
    Use *uses; /* room for one for each argument */
    KernelInstance instances[];
};

/* The sizes of a launch. Those past `dimensions` are 1, and offsets 0. */
typedef struct {
    cl_uint dimensions;
    size_t global[3], local[3], offset[3];
    bool has_local, has_offset;
} Grid;

/* The program must have a kernel of this name on some device. */
cl_int kernel_new(Program *program, const char *name, Kernel **made);
cl_int kernel_clone(const Kernel *original, Kernel **made);

/* Sets an argument to {form: value}, and returns the writer to which the value goes. Afterwards,
 * call kernel_end_argument(). `memory` is the object that it names, or NULL. */
Writer *kernel_begin_argument(Kernel *kernel, cl_uint index, const char *form, Memory *memory);
cl_int kernel_end_argument(Kernel *kernel, cl_uint index);

/* The kernel's own local memory and that of its arguments, at most UINT64_MAX. */
cl_ulong kernel_local_bytes(const Kernel *kernel, unsigned slot);
/* Submits `command` as a launch. Every argument must be set, and its object alive. Unlocks. */
cl_int kernel_launch(Kernel *kernel, const Grid *grid, Command *command);
