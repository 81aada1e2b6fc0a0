/* The element types of buffers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/value.h"

typedef enum {
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_C64,
    DTYPE_C128,
    DTYPE_BOOL, /* one byte, which is true unless 0; its kind is NUMBER_UNSIGNED */
    DTYPE_COUNT
} Dtype;

typedef enum {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_FLOAT,
    NUMBER_COMPLEX,
} NumberKind;

typedef struct {
    const char *name;
    const char *numpy_name;
    const char *opencl_name;
    size_t size;
    NumberKind kind;
    Dtype component; /* of a complex type; otherwise the type itself */
} DtypeInfo;

#define DTYPE_SIZE_MAX 16
#define DTYPE_NAMES "u8 i8 u16 i16 u32 i32 u64 i64 f16 f32 f64 c64 c128 bool"

extern const DtypeInfo dtype_table[DTYPE_COUNT];

static inline size_t dtype_size(Dtype dtype)
{
    return dtype_table[dtype].size;
}

static inline const char *dtype_name(Dtype dtype)
{
    return dtype_table[dtype].name;
}

static inline Dtype dtype_component(Dtype dtype)
{
    return dtype_table[dtype].component;
}

static inline bool dtype_is_complex(Dtype dtype)
{
    return dtype_table[dtype].kind == NUMBER_COMPLEX;
}

/* The smallest dtype that holds both, as in NumPy's promote_types(). */
Dtype dtype_promote(Dtype a, Dtype b);

bool dtype_parse(Text name, Dtype *dtype);
bool dtype_from_value(const Value *value, Dtype *dtype, Error *error);
