/* What a kernel's parameters are. Plain data, so that it can be kept beside a cached binary. */
#pragma once

#include "proto/dtype.h"

/* PoCL makes file names of a kernel's name, and aborts if they pass 255 bytes. */
#define KERNEL_NAME_SIZE 240
#define KERNEL_PARAMETERS_MAX 256

typedef enum {
    SPACE_PRIVATE, /* passed by value */
    SPACE_GLOBAL,
    SPACE_CONSTANT,
    SPACE_LOCAL,
} AddressSpace;

/* For a pointer, this describes what it points to. */
typedef enum {
    TYPE_UNKNOWN, /* not even the size is known */
    TYPE_NUMBER,  /* a scalar or a vector */
    TYPE_OPAQUE,  /* a struct, a union or void */
    TYPE_IMAGE,
    TYPE_SAMPLER,
} TypeKind;

typedef struct {
    char name[64];
    char type[128]; /* as declared */
    AddressSpace space;
    TypeKind kind;
    Dtype dtype;    /* of a number */
    uint32_t width; /* of a number: 1 for a scalar. Of an image: its dimensions, 0 if unusable */
    uint32_t size;  /* 0 if unknown */
    bool is_const;  /* the kernel promises not to write through it */
} Parameter;

typedef struct {
    char name[KERNEL_NAME_SIZE];
    uint32_t first_parameter; /* in Signatures.parameters */
    uint32_t parameter_count;
} Signature;

/* Those of all kernels of one program. */
typedef struct {
    uint32_t kernel_count, parameter_count;
    Signature *kernels;
    Parameter *parameters;
} Signatures;

void signatures_deinit(Signatures *signatures);
const char *address_space_name(AddressSpace space);
/* Makes the parameter a scalar or vector. */
void parameter_set_number(Parameter *parameter, Dtype dtype, uint32_t width);
/* The declared type, less any pointer and array extents: `float` for `float (*)[4]`. */
Text parameter_element_type(const Parameter *parameter);
/* Recognises OpenCL's own type names; anything else stays TYPE_UNKNOWN. */
void parameter_classify(Parameter *parameter);
