/* A zip archive is read from its end. The last record says where the directory is, and the
 * directory has an entry for each member. A size or an offset that does not fit its 32-bit field is
 * all ones there, and stands in a "zip64" record instead. The offsets of fields below are those of
 * PKWARE's APPNOTE.TXT. */
#include "client/cli/formats/npz.h"

#include <limits.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "proto/checked.h"

#define refuse(error, ...) error_set(error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

enum {
    MEMBER_HEADER_BYTES = 30,
    ENTRY_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    ZIP64_TAG = 1,
    FLAG_ENCRYPTED = 1,
    METHOD_STORED = 0,
    DEFLATE_RATIO_MAX = 1032,
};

typedef struct {
    Text name; /* without ".npy" */
    bool is_array;
    uint64_t flags, method, checksum, size, packed_size, offset;
} Member;

static uint64_t field(const char *record, size_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, record + offset, size);
    return number;
}

/* NULL unless a record with this signature and room for `size` bytes is at the offset. */
static const char *find_record(Text file, uint64_t offset, const char *signature, size_t size)
{
    return range_fits(offset, size, file.length) && memcmp(file.chars + offset, signature, 4) == 0
               ? file.chars + offset
               : NULL;
}

bool npz_has_magic(Text file)
{
    return find_record(file, 0, "PK\3\4", MEMBER_HEADER_BYTES) ||
           find_record(file, 0, "PK\5\6", END_BYTES);
}

static bool find_directory(Text file, Text *directory)
{
    /* A comment of up to 65535 bytes may follow the last record. */
    const char *end = NULL;
    for (size_t back = END_BYTES; !end && back <= min_u64(file.length, END_BYTES + UINT16_MAX);
         back++)
        end = find_record(file, file.length - back, "PK\5\6", END_BYTES);
    if (!end)
        return false;
    uint64_t size = field(end, 12, 4), offset = field(end, 16, 4);
    const char *locator =
        find_record(file, (uint64_t)(end - file.chars) - LOCATOR_BYTES, "PK\6\7", LOCATOR_BYTES);
    if (locator && (end = find_record(file, field(locator, 8, 8), "PK\6\6", END64_BYTES))) {
        size = field(end, 40, 8);
        offset = field(end, 48, 8);
    }
    if (!range_fits(offset, size, file.length))
        return false;
    *directory = (Text){file.chars + offset, size};
    return true;
}

static void read_zip64_fields(Text extra, Member *member)
{
    uint64_t *const numbers[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t at = 0; at + 4 <= extra.length; at += 4 + field(extra.chars, at + 2, 2)) {
        size_t next = at + 4;
        for (size_t i = 0; i < COUNT_OF(numbers) && field(extra.chars, at, 2) == ZIP64_TAG; i++)
            if (*numbers[i] == UINT32_MAX && next + 8 <= extra.length) {
                *numbers[i] = field(extra.chars, next, 8);
                next += 8;
            }
    }
}

static bool take_entry(Text *directory, Member *member)
{
    const char *entry = find_record(*directory, 0, "PK\1\2", ENTRY_BYTES);
    if (!entry)
        return false;
    size_t name_length = field(entry, 28, 2), extra_length = field(entry, 30, 2);
    size_t length = ENTRY_BYTES + name_length + extra_length + field(entry, 32, 2);
    if (length > directory->length)
        return false;
    const char *name = entry + ENTRY_BYTES;
    bool is_array = name_length >= 4 && memcmp(name + name_length - 4, ".npy", 4) == 0;
    *member = (Member){.name = {name, name_length - (is_array ? 4 : 0)},
                       .is_array = is_array,
                       .flags = field(entry, 8, 2),
                       .method = field(entry, 10, 2),
                       .checksum = field(entry, 16, 4),
                       .packed_size = field(entry, 20, 4),
                       .size = field(entry, 24, 4),
                       .offset = field(entry, 42, 4)};
    read_zip64_fields((Text){name + name_length, extra_length}, member);
    *directory = (Text){entry + length, directory->length - length};
    return true;
}

static bool choose_member(Text directory, const char *name, Member *chosen, Error *error)
{
    char names[300] = "";
    size_t arrays = 0, matches = 0;
    for (Member member; directory.length;) {
        if (!take_entry(&directory, &member))
            return refuse(error, "is damaged: its zip directory is malformed");
        if (!member.is_array)
            continue;
        text_append(names, sizeof names, "%s%s", arrays++ ? ", " : "",
                    text_quote(member.name).chars);
        /* Of two members with one name the later counts, as it does for NumPy. */
        if (!name || text_is(member.name, name)) {
            *chosen = member;
            matches++;
        }
    }
    if (!arrays)
        return refuse(error, "is a zip archive with no .npy file in it; unpack it, or if it is a "
                             "spreadsheet, save it as CSV");
    if (!matches)
        return refuse(error, "has no array %s; it has %s", text_quote(text_of(name)).chars, names);
    return name || arrays == 1 ||
           refuse(error, "has %zu arrays; add :array=NAME to choose one of %s", arrays, names);
}

/* True if the stream is whole and gives exactly `size` bytes. */
static bool inflate_whole(Text packed, void *out, uint64_t size)
{
    z_stream stream = {.next_in = (const Bytef *)packed.chars, .next_out = out};
    int status = inflateInit2(&stream, -MAX_WBITS);
    /* zlib counts in 32 bits, so a large member takes several rounds. */
    while (status == Z_OK) {
        stream.avail_in = (uInt)min_u64(packed.length - stream.total_in, UINT_MAX);
        stream.avail_out = (uInt)min_u64(size - stream.total_out, UINT_MAX);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    bool is_whole = status == Z_STREAM_END && stream.total_out == size;
    inflateEnd(&stream);
    return is_whole;
}

static bool unpack(Text file, const Member *member, Text *contents, void **memory, Error *error)
{
    if (member->flags & FLAG_ENCRYPTED)
        return refuse(error, "is encrypted; unzip it first");
    if (member->method != METHOD_STORED && member->method != Z_DEFLATED)
        return refuse(error, "is compressed by a method other than deflate; unzip it first");
    const char *header = find_record(file, member->offset, "PK\3\4", MEMBER_HEADER_BYTES);
    if (!header)
        return refuse(error, "is damaged: it is not where the directory says");
    uint64_t start =
        member->offset + MEMBER_HEADER_BYTES + field(header, 26, 2) + field(header, 28, 2);
    /* The bound on the ratio keeps a false size from asking for any amount of memory. */
    if (!range_fits(start, member->packed_size, file.length) ||
        member->size / DEFLATE_RATIO_MAX > member->packed_size)
        return refuse(error, "is damaged: its size is impossible");

    *contents = (Text){file.chars + start, member->packed_size};
    if (member->method == Z_DEFLATED) {
        if (!(*memory = malloc(max_u64(member->size, 1))))
            return error_set(error, ERROR_OUT_OF_MEMORY, "takes %s, which does not fit in memory",
                             text_bytes(member->size).chars);
        if (!inflate_whole(*contents, *memory, member->size))
            return refuse(error, "is damaged: it does not decompress");
        *contents = (Text){*memory, member->size};
    }
    return crc32_z(0, (const Bytef *)contents->chars, contents->length) == member->checksum ||
           refuse(error, "is damaged: its checksum is wrong");
}

bool npz_parse(Text file, const char *name, NpyArray *array, void **memory, Error *error)
{
    *memory = NULL;
    Text directory, contents;
    Member member = {0};
    if (!find_directory(file, &directory))
        return refuse(error, "is truncated or not a zip archive: it has no directory at its end");
    if (!choose_member(directory, name, &member, error))
        return false;
    return (unpack(file, &member, &contents, memory, error) && npy_parse(contents, array, error)) ||
           error_wrap(error, "has an array %s that ", text_quote(member.name).chars);
}
