#include "tests/unit/support.h"

Value unsigned_value(uint64_t number)
{
    return (Value){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = number}};
}

Value signed_value(int64_t number)
{
    if (number >= 0)
        return unsigned_value((uint64_t)number);
    return (Value){MSGPACK_OBJECT_NEGATIVE_INTEGER, {.i64 = number}};
}

Value float_value(double number)
{
    return (Value){MSGPACK_OBJECT_FLOAT64, {.f64 = number}};
}

Value string_value(const char *string)
{
    return (Value){MSGPACK_OBJECT_STR, {.str = {(uint32_t)strlen(string), string}}};
}

Value array_value(Value *items, uint32_t count)
{
    return (Value){MSGPACK_OBJECT_ARRAY, {.array = {count, items}}};
}

uint64_t random_next(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}
