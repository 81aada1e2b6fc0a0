#include "daemon/common/record.h"

#include "proto/frame.h"

/* The longest list that a record can have is of five values for each queue of a client, and
 * --queues can be 65,536. Bytes are not copied, so they need no limit. */
#define VALUES_MAX (1 << 19)
#define DEPTH_MAX 6

MapWriter record_begin(Writer *writer, const char *kind)
{
    MapWriter record = map_begin(writer);
    writer_string(map_key(&record, "is"), kind);
    return record;
}

void record_put(MapWriter *record, const char *key, uint64_t number)
{
    if (number)
        writer_u64(map_key(record, key), number);
}

void record_put_bytes(MapWriter *record, const char *key, Text bytes)
{
    if (bytes.length)
        writer_bin(map_key(record, key), bytes.chars, bytes.length);
}

void record_put_string(MapWriter *record, const char *key, const char *string)
{
    if (string)
        record_put_bytes(record, key, text_of(string));
}

bool record_take(Text *rest, msgpack_zone *zone, Value *map)
{
    Frame frame = {0};
    FrameLimits limits = {rest->length, VALUES_MAX, DEPTH_MAX};
    if (frame_scan(&frame, &limits, rest->chars, rest->length) != FRAME_COMPLETE ||
        !value_decode(rest->chars, frame.length, zone, map))
        return false;
    *rest = (Text){rest->chars + frame.length, rest->length - frame.length};
    return value_is_map(map);
}

bool record_is(Record record, const char *kind)
{
    return text_is(record_bytes(record, "is", UINT64_MAX), kind);
}

bool record_expect(Record record, const char *key, bool claim)
{
    if (!claim && record_is_sound(record))
        error_format(record.error, ERROR_BAD_MESSAGE, "its \"%s\" is invalid", key);
    return record_is_sound(record);
}

uint64_t record_number(Record record, const char *key, uint64_t most)
{
    const Value *value = value_find(record.map, key);
    bool is_valid =
        value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= most;
    record_expect(record, key, is_valid || !value);
    return is_valid ? value->via.u64 : 0;
}

bool record_flag(Record record, const char *key)
{
    return record_number(record, key, 1);
}

Text record_bytes(Record record, const char *key, uint64_t most)
{
    const Value *value = value_find(record.map, key);
    Text bytes;
    bool is_valid = value && value_get_text(value, &bytes) && bytes.length <= most;
    record_expect(record, key, is_valid || !value);
    return is_valid && bytes.length ? bytes : text_of("");
}

void record_string(Record record, const char *key, char *string, size_t size)
{
    Text bytes = record_bytes(record, key, size - 1);
    memcpy(string, bytes.chars, bytes.length);
    string[bytes.length] = '\0';
}

ValueList record_list(Record record, const char *key)
{
    const Value *value = value_find(record.map, key);
    return value && record_expect(record, key, value_is_array(value)) ? value_as_list(value)
                                                                      : (ValueList){0};
}

Record record_part(Record record, const char *key)
{
    const Value *value = value_find(record.map, key);
    bool is_valid = value && record_expect(record, key, value_is_map(value));
    return (Record){is_valid ? value : NULL, record.error};
}
