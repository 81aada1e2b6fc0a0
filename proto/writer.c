#include "proto/writer.h"

#include <msgpack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/checked.h"

void writer_deinit(Writer *writer)
{
    free(writer->bytes);
    *writer = (Writer){0};
}

void writer_rewind(Writer *writer, size_t length)
{
    writer->length = length;
    writer->failed = false;
}

static bool grow(Writer *writer, size_t extra)
{
    size_t capacity = max_u64(writer->length + extra, max_u64(2 * writer->capacity, 512));
    char *bytes = extra <= SIZE_MAX / 2 ? realloc(writer->bytes, capacity) : NULL;
    if (!bytes) {
        writer->failed = true;
        return false;
    }
    writer->bytes = bytes;
    writer->capacity = capacity;
    return true;
}

void writer_raw(Writer *writer, const void *bytes, size_t length)
{
    if (length == 0 || (length > writer->capacity - writer->length && !grow(writer, length)))
        return;
    memcpy(writer->bytes + writer->length, bytes, length);
    writer->length += length;
}

void writer_format(Writer *writer, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        writer->failed = true;
        return;
    }
    writer_raw(writer, text, (size_t)length);
    free(text);
}

/* Most headers and numbers are one byte, for which a call of memcpy() is most of the cost. */
static inline int append(void *context, const char *bytes, size_t length)
{
    Writer *writer = context;
    if (length == 1 && writer->length < writer->capacity)
        writer->bytes[writer->length++] = *bytes;
    else
        writer_raw(writer, bytes, length);
    return 0;
}

/* msgpack-c's packers are inline, so a constant callback lets the compiler flatten them. */
#define PACKER(writer) (&(msgpack_packer){(writer), append})

void writer_nil(Writer *writer)
{
    msgpack_pack_nil(PACKER(writer));
}

void writer_bool(Writer *writer, bool flag)
{
    if (flag)
        msgpack_pack_true(PACKER(writer));
    else
        msgpack_pack_false(PACKER(writer));
}

void writer_u64(Writer *writer, uint64_t number)
{
    msgpack_pack_uint64(PACKER(writer), number);
}

void writer_i64(Writer *writer, int64_t number)
{
    msgpack_pack_int64(PACKER(writer), number);
}

void writer_double(Writer *writer, double number)
{
    msgpack_pack_double(PACKER(writer), number);
}

/* Returns the repaired length; with a writer, also writes the repaired bytes. */
static size_t repair_utf8(Text text, Writer *writer)
{
    size_t total = 0;
    while (text.length) {
        size_t length = text_first_character(text);
        Text character = length ? (Text){text.chars, length} : text_of("\xef\xbf\xbd");
        if (writer)
            writer_raw(writer, character.chars, character.length);
        total += character.length;
        length = length ? length : 1;
        text = (Text){text.chars + length, text.length - length};
    }
    return total;
}

void writer_text(Writer *writer, Text text)
{
    if (text_is_utf8(text)) {
        msgpack_pack_str(PACKER(writer), text.length);
        writer_raw(writer, text.chars, text.length);
    } else {
        msgpack_pack_str(PACKER(writer), repair_utf8(text, NULL));
        repair_utf8(text, writer);
    }
}

void writer_string(Writer *writer, const char *string)
{
    writer_text(writer, text_of(string));
}

void writer_bin_header(Writer *writer, size_t length)
{
    msgpack_pack_bin(PACKER(writer), length);
}

void writer_bin(Writer *writer, const void *bytes, size_t length)
{
    writer_bin_header(writer, length);
    writer_raw(writer, bytes, length);
}

void writer_array(Writer *writer, size_t count)
{
    msgpack_pack_array(PACKER(writer), count);
}

void writer_map(Writer *writer, size_t count)
{
    msgpack_pack_map(PACKER(writer), count);
}

MapWriter map_begin(Writer *writer)
{
    static const unsigned char empty_map16[] = {0xde, 0, 0};
    MapWriter map = {writer, writer->length, 0};
    writer_raw(writer, empty_map16, sizeof empty_map16);
    return map;
}

Writer *map_key(MapWriter *map, const char *key)
{
    Writer *writer = map->writer;
    map->count++;
    if (!writer->failed) {
        writer->bytes[map->header + 1] = (char)(map->count >> 8);
        writer->bytes[map->header + 2] = (char)map->count;
    }
    writer_string(writer, key);
    return writer;
}
