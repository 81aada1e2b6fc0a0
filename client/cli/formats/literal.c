#include "client/cli/formats/literal.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "proto/element.h"

/* Returns the end of the number, or NULL. An integer stays exact. */
static const char *scan_real(const char *start, Value *value)
{
    char *end, *integer_end;
    double real = strtod(start, &end);
    if (end == start || isspace((unsigned char)*start))
        return NULL;
    *value = (Value){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = real};

    bool is_negative = *start == '-';
    const char *digits = start + (is_negative || *start == '+');
    errno = 0;
    uint64_t magnitude = strtoull(digits, &integer_end, strncasecmp(digits, "0x", 2) ? 10 : 16);
    if (errno || integer_end != end)
        return end;
    if (!is_negative)
        *value = (Value){.type = MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = magnitude};
    else if (magnitude - 1 <= INT64_MAX) /* which leaves -0 a float */
        *value = (Value){.type = MSGPACK_OBJECT_NEGATIVE_INTEGER, .via.u64 = -magnitude};
    return end;
}

/* Returns the comma or the terminator that follows, or NULL. */
static const char *scan_number(const char *start, Number *number)
{
    *number = (Number){0};
    const char *end = scan_real(start, &number->parts[0]);
    if (end && *end == 'j') {
        *number = (Number){{{.type = MSGPACK_OBJECT_FLOAT64}, number->parts[0]}, true};
        end++;
    } else if (end && (*end == '+' || *end == '-')) {
        number->is_complex = true;
        end = scan_real(end, &number->parts[1]);
        end = end && *end == 'j' ? end + 1 : NULL;
    }
    return end && (*end == ',' || *end == '\0') ? end : NULL;
}

bool literal_number(const char *word, Number *number)
{
    const char *end = scan_number(word, number);
    return end && *end == '\0';
}

bool number_store(const Number *number, Dtype dtype, void *element, Error *error)
{
    if (number->is_complex && !dtype_is_complex(dtype))
        return error_set(error, ERROR_TYPE_MISMATCH, "is complex, but must be %s",
                         dtype_name(dtype));
    Value parts[2] = {number->parts[0], number->parts[1]};
    Value pair = {.type = MSGPACK_OBJECT_ARRAY, .via.array = {2, parts}};
    return element_from_value(number->is_complex ? &pair : parts, dtype, element, error);
}

double dtype_round(double number, Dtype dtype)
{
    if (dtype == DTYPE_F16)
        return half_to_double(half_from_double(number));
    return dtype == DTYPE_F32 ? (float)number : number;
}

/* Steps through a list, which may end with a comma. `*rest` is NULL after anything else. */
static bool next_number(const char **rest, Number *number)
{
    if (!**rest || !(*rest = scan_number(*rest, number)))
        return false;
    *rest += **rest == ',';
    return true;
}

size_t literal_count(const char *word)
{
    size_t count = 0;
    for (Number number; next_number(&word, &number);)
        count++;
    return word ? count : 0;
}

Dtype literal_dtype(const char *word)
{
    bool has_float = false, has_negative = false, has_huge = false;
    for (Number number; next_number(&word, &number);) {
        const Value *real = &number.parts[0];
        if (number.is_complex)
            return DTYPE_C128;
        has_float |= value_is_float(real);
        has_negative |= real->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
        has_huge |= real->type == MSGPACK_OBJECT_POSITIVE_INTEGER && real->via.u64 > INT64_MAX;
    }
    return has_float || (has_negative && has_huge) ? DTYPE_F64 : has_huge ? DTYPE_U64 : DTYPE_I64;
}

bool literal_store(const char *word, Dtype dtype, void *elements, Error *error)
{
    char *out = elements;
    for (Number number; next_number(&word, &number); out += dtype_size(dtype))
        if (!number_store(&number, dtype, out, error))
            return false;
    return true;
}

bool literal_shape(const char *word, Shape *shape)
{
    *shape = (Shape){0};
    for (char *end; isdigit((unsigned char)*word) && shape->rank < SHAPE_RANK_MAX; word = end + 1) {
        errno = 0;
        shape->extents[shape->rank++] = strtoull(word, &end, 10);
        if (errno || (*end != 'x' && *end != ','))
            return !errno && *end == '\0';
    }
    return false;
}

size_t literal_key_length(const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    return word[length] == '=' && !isdigit((unsigned char)word[0]) ? length : 0;
}
