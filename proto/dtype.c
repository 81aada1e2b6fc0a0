#include "proto/dtype.h"

const DtypeInfo dtype_table[DTYPE_COUNT] = {
    [DTYPE_U8] = {"u8", "uint8", "uchar", 1, NUMBER_UNSIGNED, DTYPE_U8},
    [DTYPE_I8] = {"i8", "int8", "char", 1, NUMBER_SIGNED, DTYPE_I8},
    [DTYPE_U16] = {"u16", "uint16", "ushort", 2, NUMBER_UNSIGNED, DTYPE_U16},
    [DTYPE_I16] = {"i16", "int16", "short", 2, NUMBER_SIGNED, DTYPE_I16},
    [DTYPE_U32] = {"u32", "uint32", "uint", 4, NUMBER_UNSIGNED, DTYPE_U32},
    [DTYPE_I32] = {"i32", "int32", "int", 4, NUMBER_SIGNED, DTYPE_I32},
    [DTYPE_U64] = {"u64", "uint64", "ulong", 8, NUMBER_UNSIGNED, DTYPE_U64},
    [DTYPE_I64] = {"i64", "int64", "long", 8, NUMBER_SIGNED, DTYPE_I64},
    [DTYPE_F16] = {"f16", "float16", "half", 2, NUMBER_FLOAT, DTYPE_F16},
    [DTYPE_F32] = {"f32", "float32", "float", 4, NUMBER_FLOAT, DTYPE_F32},
    [DTYPE_F64] = {"f64", "float64", "double", 8, NUMBER_FLOAT, DTYPE_F64},
    [DTYPE_C64] = {"c64", "complex64", "float2", 8, NUMBER_COMPLEX, DTYPE_F32},
    [DTYPE_C128] = {"c128", "complex128", "double2", 16, NUMBER_COMPLEX, DTYPE_F64},
    [DTYPE_BOOL] = {"bool", "bool", "uchar", 1, NUMBER_UNSIGNED, DTYPE_BOOL},
};

/* The smallest dtype of this kind whose components have this many bytes, or else the largest. */
static Dtype smallest_of(NumberKind kind, size_t size)
{
    for (Dtype dtype = 0; dtype < DTYPE_BOOL; dtype++)
        if (dtype_table[dtype].kind == kind && dtype_size(dtype_component(dtype)) >= size)
            return dtype;
    return kind == NUMBER_COMPLEX ? DTYPE_C128 : DTYPE_F64;
}

Dtype dtype_promote(Dtype a, Dtype b)
{
    if (a == b || a == DTYPE_BOOL || b == DTYPE_BOOL)
        return a == DTYPE_BOOL ? b : a;
    if (dtype_table[a].kind > dtype_table[b].kind) {
        Dtype higher = a;
        a = b;
        b = higher;
    }
    /* An integer needs twice its size to fit into a later kind. */
    NumberKind kind = dtype_table[b].kind;
    bool grows = dtype_table[a].kind <= NUMBER_SIGNED && dtype_table[a].kind != kind;
    size_t needed = dtype_size(dtype_component(a)) << grows;
    return needed <= dtype_size(dtype_component(b)) ? b : smallest_of(kind, needed);
}

/* "s32" for "i32" */
static bool is_signed_spelling(Text name, const DtypeInfo *info)
{
    return info->kind == NUMBER_SIGNED && name.length > 1 &&
           (name.chars[0] == 's' || name.chars[0] == 'S') &&
           text_is((Text){name.chars + 1, name.length - 1}, info->name + 1);
}

bool dtype_parse(Text name, Dtype *dtype)
{
    for (int i = 0; i < DTYPE_COUNT; i++) {
        const DtypeInfo *info = &dtype_table[i];
        if (text_is_ignoring_case(name, info->name) ||
            text_is_ignoring_case(name, info->numpy_name) || is_signed_spelling(name, info)) {
            *dtype = (Dtype)i;
            return true;
        }
    }
    return false;
}

bool dtype_from_value(const Value *value, Dtype *dtype, Error *error)
{
    Text name;
    return (value_get_text(value, &name) && dtype_parse(name, dtype)) ||
           error_set(error, ERROR_INVALID_ARGUMENT, "must be one of " DTYPE_NAMES ", not %s",
                     value_describe(value).chars);
}
