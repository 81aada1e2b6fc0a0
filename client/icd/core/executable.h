/* The kernels that a build, link or load has made on one device, as the daemon describes them. */
#pragma once

#include "client/c/include/clmux.h"
#include "client/icd/core/opencl.h"
#include "proto/value.h"

typedef enum {
    PARAMETER_VALUE,
    PARAMETER_BUFFER,
    PARAMETER_LOCAL,
    PARAMETER_IMAGE,
    PARAMETER_SAMPLER,
} ParameterKind;

typedef struct {
    const char *name, *type_name;
    ParameterKind kind;
    size_t size; /* of a value; 0 if unknown */
    cl_kernel_arg_address_qualifier address;
    cl_kernel_arg_access_qualifier access;
    cl_kernel_arg_type_qualifier qualifiers;
} Parameter;

typedef struct {
    const char *name, *attributes;
    Parameter *parameters;
    cl_uint parameter_count;
    size_t group_size, group_multiple, required_group[3];
    cl_ulong local_bytes, private_bytes;
    /* The largest work-group with which a launch has been accepted. It is kept here, since some
     * programs make a new kernel object for each launch. */
    size_t proven_group;
} Signature;

typedef struct {
    uint32_t id; /* of the program on the wire */
    bool prints;
    Signature *kernels;
    cl_uint kernel_count;
    clmux_value *tree; /* the whole result, which holds the strings */
} Executable;

/* From the result of `program.build`, `program.link` or `program.load`. NULL if memory ran out. */
Executable *executable_new(const Value *result);
/* Leaves the id to the caller. Accepts NULL. */
void executable_free(Executable *executable);
/* NULL if it has no such kernel. */
Signature *executable_find(const Executable *executable, const char *name);
