#include "daemon/ops/promotion.h"

static const char *const kind_names[] = {"bool", "int", "float", "complex"};

ScalarKind kind_of_dtype(Dtype dtype)
{
    if (dtype == DTYPE_BOOL)
        return KIND_BOOL;
    if (dtypes_have(DTYPES_INTEGER, dtype))
        return KIND_INT;
    return dtype_is_complex(dtype) ? KIND_COMPLEX : KIND_FLOAT;
}

ScalarKind kind_of_value(const Value *value)
{
    if (value->type == MSGPACK_OBJECT_BOOLEAN)
        return KIND_BOOL;
    if (value_is_array(value))
        return KIND_COMPLEX;
    return value_is_float(value) ? KIND_FLOAT : KIND_INT;
}

Dtype kind_default(ScalarKind kind)
{
    static const Dtype defaults[] = {DTYPE_BOOL, DTYPE_I64, DTYPE_F64, DTYPE_C128};
    return defaults[kind];
}

Dtype promotion_with_scalar(Dtype dtype, ScalarKind kind)
{
    if (kind <= kind_of_dtype(dtype))
        return dtype;
    return kind_of_dtype(dtype) == KIND_FLOAT ? dtype_promote(dtype, DTYPE_C64)
                                              : kind_default(kind);
}

Dtype promotion_widen(const Op *op, Dtype common)
{
    /* NumPy tries its loops in this order. */
    static const Dtype order[] = {DTYPE_I8,  DTYPE_U8,  DTYPE_I16, DTYPE_U16, DTYPE_I32,
                                  DTYPE_U32, DTYPE_I64, DTYPE_U64, DTYPE_F16, DTYPE_F32,
                                  DTYPE_F64, DTYPE_C64, DTYPE_C128};
    if (dtypes_have(op->dtypes | op->refuses, common))
        return common;
    if (op->widen)
        return op->widen(common);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (dtypes_have(op->dtypes, order[i]) && dtype_promote(common, order[i]) == order[i])
            return order[i];
    return common;
}

Dtype promotion_result(Dtype (*rule)(Dtype), Dtype dtype, bool promotes)
{
    Dtype result = rule ? rule(dtype) : dtype;
    return result == DTYPE_BOOL && dtype != DTYPE_BOOL && !promotes ? DTYPE_U8 : result;
}

bool promotion_may_store(Dtype result, Dtype out)
{
    if (result == DTYPE_BOOL || out == DTYPE_BOOL)
        return result == DTYPE_BOOL;
    return dtype_table[result].kind <= dtype_table[out].kind;
}

void promotion_write(MapWriter *map)
{
    MapWriter pairs = map_begin(map_key(map, "promotion"));
    for (Dtype a = 0; a < DTYPE_COUNT; a++) {
        MapWriter row = map_begin(map_key(&pairs, dtype_name(a)));
        for (Dtype b = 0; b < DTYPE_COUNT; b++)
            writer_string(map_key(&row, dtype_name(b)), dtype_name(dtype_promote(a, b)));
    }
    MapWriter scalars = map_begin(map_key(map, "scalars"));
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        MapWriter row = map_begin(map_key(&scalars, dtype_name(dtype)));
        for (ScalarKind kind = 0; kind <= KIND_COMPLEX; kind++)
            writer_string(map_key(&row, kind_names[kind]),
                          dtype_name(promotion_with_scalar(dtype, kind)));
    }
    MapWriter defaults = map_begin(map_key(map, "defaults"));
    for (ScalarKind kind = 0; kind <= KIND_COMPLEX; kind++)
        writer_string(map_key(&defaults, kind_names[kind]), dtype_name(kind_default(kind)));
}
