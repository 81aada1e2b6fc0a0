#include "proto/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define LARGEST_EXACT_FLOAT 0x1p53

bool value_get_integer(const Value *value, Integer *integer)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
        *integer = (Integer){false, value->via.u64};
        return true;
    }
    if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER) {
        *integer = (Integer){true, 0 - (uint64_t)value->via.i64};
        return true;
    }
    if (!value_is_float(value))
        return false;
    double magnitude = fabs(value->via.f64);
    if (!(magnitude <= LARGEST_EXACT_FLOAT) || magnitude != floor(magnitude))
        return false;
    *integer = (Integer){value->via.f64 < 0, (uint64_t)magnitude};
    return true;
}

bool value_get_double(const Value *value, double *number)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *number = (double)value->via.u64;
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        *number = (double)value->via.i64;
    else if (value_is_float(value))
        *number = value->via.f64;
    else
        return false;
    return true;
}

const Value *value_find(const Value *map, const char *key)
{
    if (!map || !value_is_map(map))
        return NULL;
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        Text name;
        if (value_get_text(&entry->key, &name) && text_is(name, key) && !value_is_nil(&entry->val))
            return &entry->val;
    }
    return NULL;
}

static bool expect(bool found, const char *wanted, const Value *value, Error *error)
{
    return found || error_set(error, ERROR_INVALID_ARGUMENT, "must be %s, not %s", wanted,
                              value_describe(value).chars);
}

bool value_to_u64(const Value *value, uint64_t *number, Error *error)
{
    Integer integer = {0};
    bool found = value_get_integer(value, &integer) && !integer.negative;
    *number = integer.magnitude;
    return expect(found, "an integer of 0 or more", value, error);
}

bool value_to_i64(const Value *value, int64_t *number, Error *error)
{
    Integer integer = {0};
    bool found =
        value_get_integer(value, &integer) && (integer.negative || integer.magnitude <= INT64_MAX);
    *number = (int64_t)(integer.negative ? 0 - integer.magnitude : integer.magnitude);
    return expect(found, "an integer below 2^63", value, error);
}

bool value_to_double(const Value *value, double *number, Error *error)
{
    return expect(value_get_double(value, number), "a number", value, error);
}

bool value_to_bool(const Value *value, bool *flag, Error *error)
{
    bool found = value->type == MSGPACK_OBJECT_BOOLEAN;
    *flag = found && value->via.boolean;
    return expect(found, "true or false", value, error);
}

bool value_to_text(const Value *value, Text *text, Error *error)
{
    return expect(value_get_text(value, text), "a string", value, error);
}

Phrase value_describe(const Value *value)
{
    Phrase phrase = {""};
    char *out = phrase.chars;
    size_t size = sizeof phrase.chars;
    switch (value->type) {
    case MSGPACK_OBJECT_NIL:
        return (Phrase){"nil"};
    case MSGPACK_OBJECT_BOOLEAN:
        return value->via.boolean ? (Phrase){"true"} : (Phrase){"false"};
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        snprintf(out, size, "%" PRIu64, value->via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        snprintf(out, size, "%" PRId64, value->via.i64);
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        snprintf(out, size, "%.16g", value->via.f64);
        break;
    case MSGPACK_OBJECT_STR:
        return text_quote((Text){value->via.str.ptr, value->via.str.size});
    case MSGPACK_OBJECT_BIN:
        snprintf(out, size, "%" PRIu32 " bytes of bin", value->via.bin.size);
        break;
    case MSGPACK_OBJECT_ARRAY:
        snprintf(out, size, "an array of %" PRIu32, value->via.array.size);
        break;
    case MSGPACK_OBJECT_MAP:
        return (Phrase){"a map"};
    default:
        return (Phrase){"a msgpack extension"};
    }
    return phrase;
}

bool value_decode(const char *bytes, size_t length, msgpack_zone *zone, Value *value)
{
    /* Unlike msgpack_unpack_next(), this call takes a zone that is reused across messages. */
    size_t offset = 0;
    return msgpack_unpack(bytes, length, &offset, zone, value) == MSGPACK_UNPACK_SUCCESS;
}

const Value *value_unwrap(const Value *value, const char *key)
{
    const Value *inner = value_find(value, key);
    for (uint32_t i = 0; inner && i < value->via.map.size; i++) {
        const Value *other = &value->via.map.ptr[i].val;
        if (other != inner && !value_is_nil(other))
            return NULL;
    }
    return inner;
}
