/* Encodes msgpack into a growing buffer. A zeroed Writer is ready for use.
 *
 * Running out of memory is sticky: write a whole message, then look at `failed` once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/text.h"

typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
} Writer;

/* A map whose entries are counted as they are written. */
typedef struct {
    Writer *writer;
    size_t header;
    uint16_t count;
} MapWriter;

void writer_deinit(Writer *writer);
/* Forgets everything past `length`, a failure included. */
void writer_rewind(Writer *writer, size_t length);

void writer_raw(Writer *writer, const void *bytes, size_t length);
/* Plain text, not msgpack, and not terminated. */
void writer_format(Writer *writer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void writer_nil(Writer *writer);
void writer_bool(Writer *writer, bool flag);
void writer_u64(Writer *writer, uint64_t number);
void writer_i64(Writer *writer, int64_t number);
void writer_double(Writer *writer, double number);
/* Always valid UTF-8: a stray byte becomes U+FFFD. */
void writer_text(Writer *writer, Text text);
void writer_string(Writer *writer, const char *string);
void writer_bin(Writer *writer, const void *bytes, size_t length);
/* For a bin whose bytes are sent from elsewhere. */
void writer_bin_header(Writer *writer, size_t length);
void writer_array(Writer *writer, size_t count);
void writer_map(Writer *writer, size_t count);

static inline void writer_append(Writer *writer, Text text)
{
    writer_raw(writer, text.chars, text.length);
}

static inline Text writer_contents(const Writer *writer)
{
    return (Text){writer->bytes ? writer->bytes : "", writer->length};
}

MapWriter map_begin(Writer *writer);
/* Writes a key and returns the writer, which must be given exactly one value next. */
Writer *map_key(MapWriter *map, const char *key);
