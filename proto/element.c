#include "proto/element.h"

#include <inttypes.h>
#include <math.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00,
    HALF_FRACTION_BITS = 10,
    HALF_MIN_EXPONENT = -14,
};

/* Straight from double: going through float would round twice. */
uint16_t half_from_double(double number)
{
    int sign = signbit(number) ? HALF_SIGN : 0;
    double magnitude = fabs(number);
    if (isnan(number))
        return (uint16_t)(sign | HALF_NAN);
    if (magnitude >= 65520.0)
        return (uint16_t)(sign | HALF_INFINITY);

    int exponent = magnitude < 0x1p-14 ? HALF_MIN_EXPONENT : ilogb(magnitude);
    int significand = (int)nearbyint(ldexp(magnitude, HALF_FRACTION_BITS - exponent));
    /* The significand's leading bit, and any carry out of it, adds into the exponent field. */
    return (uint16_t)(sign |
                      (((exponent - HALF_MIN_EXPONENT) << HALF_FRACTION_BITS) + significand));
}

double half_to_double(uint16_t half)
{
    int field = (half & HALF_INFINITY) >> HALF_FRACTION_BITS;
    int fraction = half & ((1 << HALF_FRACTION_BITS) - 1);
    double magnitude;
    if ((half & HALF_INFINITY) == HALF_INFINITY)
        magnitude = fraction ? NAN : INFINITY;
    else if (field == 0)
        magnitude = ldexp(fraction, HALF_MIN_EXPONENT - HALF_FRACTION_BITS);
    else
        magnitude = ldexp(fraction | 1 << HALF_FRACTION_BITS,
                          field - 1 + HALF_MIN_EXPONENT - HALF_FRACTION_BITS);
    return half & HALF_SIGN ? -magnitude : magnitude;
}

static bool store_integer(const Value *value, Dtype dtype, void *element, Error *error)
{
    bool is_signed = dtype_table[dtype].kind == NUMBER_SIGNED;
    uint64_t highest =
        dtype == DTYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * dtype_size(dtype) + is_signed);
    uint64_t lowest_magnitude = is_signed ? highest + 1 : 0;

    Integer integer;
    if (!value_get_integer(value, &integer)) {
        if (isfinite(value->via.f64) && fabs(value->via.f64) > 0x1p53)
            return error_set(error, ERROR_OUT_OF_RANGE,
                             "is %s, a float past 2^53 that may have lost digits; send %s as an "
                             "integer or as bytes",
                             value_describe(value).chars, dtype_name(dtype));
        return error_set(error, ERROR_TYPE_MISMATCH, "is %s, but %s holds whole numbers",
                         value_describe(value).chars, dtype_name(dtype));
    }
    if (integer.magnitude > (integer.negative ? lowest_magnitude : highest))
        return error_set(error, ERROR_OUT_OF_RANGE, "is %s, but %s holds %s%" PRIu64 " to %" PRIu64,
                         value_describe(value).chars, dtype_name(dtype), is_signed ? "-" : "",
                         lowest_magnitude, highest);

    uint64_t bits = integer.negative ? 0 - integer.magnitude : integer.magnitude;
    memcpy(element, &bits, dtype_size(dtype));
    return true;
}

/* Integers go straight to float: going through double would round twice. */
static float nearest_float(const Value *value)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (float)value->via.u64;
    if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return (float)value->via.i64;
    return (float)value->via.f64;
}

static bool store_real(const Value *value, Dtype dtype, void *element, Error *error)
{
    if (dtype == DTYPE_BOOL && value->type == MSGPACK_OBJECT_BOOLEAN) {
        *(char *)element = (char)value->via.boolean;
        return true;
    }
    double number;
    if (!value_get_double(value, &number))
        return error_set(error, ERROR_TYPE_MISMATCH, "must be a number for %s, not %s",
                         dtype_name(dtype), value_describe(value).chars);
    if (dtype == DTYPE_F16) {
        uint16_t half = half_from_double(number);
        memcpy(element, &half, sizeof half);
    } else if (dtype == DTYPE_F32) {
        float single = nearest_float(value);
        memcpy(element, &single, sizeof single);
    } else if (dtype == DTYPE_F64) {
        memcpy(element, &number, sizeof number);
    } else {
        return store_integer(value, dtype, element, error);
    }
    return true;
}

bool element_from_value(const Value *value, Dtype dtype, void *element, Error *error)
{
    if (!dtype_is_complex(dtype))
        return store_real(value, dtype, element, error);
    if (value_is_array(value) && value->via.array.size == 2)
        return elements_from_list(value_as_list(value), dtype, element, error);
    if (!value_is_number(value))
        return error_set(error, ERROR_TYPE_MISMATCH,
                         "must be a number or [real, imaginary] for %s, not %s", dtype_name(dtype),
                         value_describe(value).chars);
    memset(element, 0, dtype_size(dtype));
    return store_real(value, dtype_component(dtype), element, error);
}

bool elements_from_list(ValueList numbers, Dtype dtype, void *elements, Error *error)
{
    Dtype component = dtype_component(dtype);
    char *next = elements;
    for (size_t i = 0; i < numbers.count; i++, next += dtype_size(component))
        if (!store_real(&numbers.items[i], component, next, error))
            return error_wrap(error, "item %zu ", i);
    return true;
}

double element_to_double(const void *element, Dtype dtype)
{
    union {
        uint16_t half;
        float single;
        double number;
    } as = {0};
    memcpy(&as, element, dtype_size(dtype));
    if (dtype == DTYPE_F16)
        return half_to_double(as.half);
    return dtype == DTYPE_F32 ? as.single : as.number;
}

static void write_real(const void *element, Dtype dtype, Writer *writer)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
    memcpy(&bits, element, dtype_size(dtype));
    if (dtype == DTYPE_BOOL)
        writer_bool(writer, bits != 0);
    else if (dtype_table[dtype].kind == NUMBER_FLOAT)
        writer_double(writer, element_to_double(element, dtype));
    else if (dtype_table[dtype].kind == NUMBER_SIGNED)
        writer_i64(writer, (int64_t)((bits ^ sign) - sign));
    else
        writer_u64(writer, bits);
}

void elements_write_list(const void *elements, uint64_t count, Dtype dtype, Writer *writer)
{
    Dtype component = dtype_component(dtype);
    uint64_t numbers = dtype_is_complex(dtype) ? 2 * count : count;
    const char *next = elements;
    writer_array(writer, numbers);
    for (uint64_t i = 0; i < numbers; i++, next += dtype_size(component))
        write_real(next, component, writer);
}
