/* What two releases of the daemon tell each other in an upgrade is made of records.
 *
 * A record is a msgpack map whose key "is" names its kind. A reader ignores keys that it does not
 * know, and takes a missing one for 0, false or empty. So a field can be added without a new
 * version, provided that leaving it out is harmless.
 *
 * Reading trusts nothing. The first field that is malformed or out of bounds sets the error, and
 * reads as if it were missing. So read all the fields, then ask record_is_sound() once. */
#pragma once

#include "proto/value.h"
#include "proto/writer.h"

MapWriter record_begin(Writer *writer, const char *kind);
/* These leave out what a reader would assume. */
void record_put(MapWriter *record, const char *key, uint64_t number);
void record_put_bytes(MapWriter *record, const char *key, Text bytes);
void record_put_string(MapWriter *record, const char *key, const char *string);

typedef struct {
    const Value *map;
    Error *error; /* its code is ERROR_NONE for as long as all is well */
} Record;

/* Takes one record off the front of `rest`. It lives in `zone` and points into those bytes. */
bool record_take(Text *rest, msgpack_zone *zone, Value *map);
bool record_is(Record record, const char *kind);

static inline bool record_is_sound(Record record)
{
    return record.error->code == ERROR_NONE;
}

/* Blames the field unless the claim holds. Returns whether the record is still sound. */
bool record_expect(Record record, const char *key, bool claim);
uint64_t record_number(Record record, const char *key, uint64_t most);
bool record_flag(Record record, const char *key);
Text record_bytes(Record record, const char *key, uint64_t most);
/* `size` includes the terminator. */
void record_string(Record record, const char *key, char *string, size_t size);
ValueList record_list(Record record, const char *key);
/* A map within the record, which reads as a record itself. Its `map` is NULL if it is missing. */
Record record_part(Record record, const char *key);
