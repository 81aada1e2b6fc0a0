/* A program, and what it has become on each device. */
#pragma once

#include "client/icd/core/context.h"
#include "client/icd/core/executable.h"

struct _cl_program {
    Object object;
    Context *context;
    /* By slot; NULL where there is none. They do not change while the program has kernels. */
    Executable *executables[DEVICES_MAX];
    size_t attached_kernels;
};
