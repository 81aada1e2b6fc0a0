/* Reads decoded msgpack values by what they mean, however the sender's language encoded them.
 *
 * Error messages from here are predicates ("must be ..."): the caller puts the subject in front. */
#pragma once

#include <msgpack.h>

#include "proto/error.h"
#include "proto/text.h"

typedef msgpack_object Value;

typedef struct {
    const Value *items;
    size_t count;
} ValueList;

/* Any integer from -2^63 to 2^64 - 1. */
typedef struct {
    bool negative;
    uint64_t magnitude;
} Integer;

static inline bool value_is_nil(const Value *value)
{
    return value->type == MSGPACK_OBJECT_NIL;
}

static inline bool value_is_array(const Value *value)
{
    return value->type == MSGPACK_OBJECT_ARRAY;
}

static inline bool value_is_map(const Value *value)
{
    return value->type == MSGPACK_OBJECT_MAP;
}

static inline bool value_is_float(const Value *value)
{
    return value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64;
}

static inline bool value_is_number(const Value *value)
{
    return value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
           value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER || value_is_float(value);
}

/* The items of an array; any other value is a list of itself. */
static inline ValueList value_as_list(const Value *value)
{
    if (value_is_array(value))
        return (ValueList){value->via.array.ptr, value->via.array.size};
    return (ValueList){value, 1};
}

/* Takes str and bin alike. The text points into the message. */
static inline bool value_get_text(const Value *value, Text *text)
{
    if (value->type == MSGPACK_OBJECT_STR)
        *text = (Text){value->via.str.ptr, value->via.str.size};
    else if (value->type == MSGPACK_OBJECT_BIN)
        *text = (Text){value->via.bin.ptr, value->via.bin.size};
    else
        return false;
    return true;
}

/* Takes an integer, or a whole float up to 2^53. */
bool value_get_integer(const Value *value, Integer *integer);
bool value_get_double(const Value *value, double *number);

/* The value under a key of a map. NULL if `map` is NULL or no map, or the key is absent or nil. */
const Value *value_find(const Value *map, const char *key);
/* The X of {key: X}, or NULL if the value is anything else. */
const Value *value_unwrap(const Value *value, const char *key);

bool value_to_u64(const Value *value, uint64_t *number, Error *error);
bool value_to_i64(const Value *value, int64_t *number, Error *error);
bool value_to_double(const Value *value, double *number, Error *error);
bool value_to_bool(const Value *value, bool *flag, Error *error);
bool value_to_text(const Value *value, Text *text, Error *error);

/* The value as an error message shows it. */
Phrase value_describe(const Value *value);

/* Decodes one message that frame_scan() has accepted; never call it on anything else. The result
 * lives in `zone` and points into `bytes`. False means that memory ran out. */
bool value_decode(const char *bytes, size_t length, msgpack_zone *zone, Value *value);
