/* What a program's kernels and their parameters are. A driver can tell that only after a build from
 * source, so it is kept beside each cached binary. */
#pragma once

#include "proto/dtype.h"
#include "proto/value.h"
#include "proto/writer.h"

/* NVIDIA's GPUs take the most, 32 KiB of arguments, which is this many pointers. */
#define KERNEL_PARAMETERS_MAX 4096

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
    char *name;
    char *type; /* as declared */
    AddressSpace space;
    TypeKind kind;
    Dtype dtype;    /* of a number */
    uint32_t width; /* of a number: 1 for a scalar. Of an image: its dimensions, 0 if unusable */
    uint32_t size;  /* 0 if unknown */
    bool is_const;  /* the kernel promises not to write through it */
    bool is_write_only, is_volatile, is_restrict;
} Parameter;

typedef struct {
    char *name;   /* as declared */
    char *symbol; /* what the driver calls it */
    char *attributes;
    uint32_t group_multiple;  /* of which a group's size had best be a multiple */
    uint32_t private_bytes;   /* of one work-item */
    uint32_t first_parameter; /* in Signatures.parameters */
    uint32_t parameter_count;
} Signature;

/* Those of all kernels of one program. It owns every string in it. */
typedef struct {
    uint32_t kernel_count, parameter_count;
    Signature *kernels;
    Parameter *parameters;
} Signatures;

void signatures_deinit(Signatures *signatures);
void signatures_save(const Signatures *signatures, Writer *writer);
/* Takes what signatures_save() wrote. Call signatures_deinit() whatever this returns. */
bool signatures_restore(Signatures *signatures, const Value *saved);

const char *address_space_name(AddressSpace space);
/* Makes the parameter a scalar or vector. */
void parameter_set_number(Parameter *parameter, Dtype dtype, uint32_t width);
/* The declared type, less any pointer and array extents: `float` for `float (*)[4]`. */
Text parameter_element_type(const Parameter *parameter);
/* Recognises OpenCL's own type names; anything else stays TYPE_UNKNOWN. */
void parameter_classify(Parameter *parameter);
