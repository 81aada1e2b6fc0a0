#include "daemon/core/memory/saved_file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "daemon/common/quantity.h"
#include "proto/checked.h"
#include "proto/npy.h"

#define FORMAT 1
#define SUFFIX ".npy"
#define CHECKSUM_DIGITS 8
#define ENCODED_NAME_BYTES (3 * WIRE_NAME_BYTES + 1)
#define COMMENT_BYTES_MAX (ENCODED_NAME_BYTES + 96)
#define HEADER_BYTES_MAX (NPY_HEADER_BYTES_MAX + COMMENT_BYTES_MAX + 64)
/* An encoded name that is longer keeps this much, followed by a ~ and a CRC of the whole. */
#define FILE_STEM_BYTES 180
/* Small enough to be still in the processor's cache when its checksum is taken. */
#define PIECE_BYTES MIB(1)

#define damaged(error, ...) error_set(error, ERROR_DISK_ERROR, __VA_ARGS__)

NameCopy name_copy_of(Text text)
{
    NameCopy name = {.length = text.length};
    memcpy(name.chars, text.chars, text.length);
    return name;
}

/* A dot or a dash in front would make a hidden file, or one that looks like an option. */
static bool stands_for_itself(unsigned char byte, bool is_first)
{
    return (byte < 0x80 && isalnum(byte)) || byte == '_' ||
           (!is_first && (byte == '.' || byte == '-'));
}

static void encode_name(Text name, char encoded[ENCODED_NAME_BYTES])
{
    encoded[0] = '\0';
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.chars[i];
        text_append(encoded, ENCODED_NAME_BYTES, stands_for_itself(byte, i == 0) ? "%c" : "%%%02X",
                    byte);
    }
}

static bool parse_hexadecimal(const char *digits, size_t count, uint32_t *number)
{
    char copy[CHECKSUM_DIGITS + 1] = "";
    for (size_t i = 0; i < count; i++) {
        copy[i] = digits[i];
        if (!isxdigit((unsigned char)copy[i]))
            return false;
    }
    *number = (uint32_t)strtoul(copy, NULL, 16);
    return true;
}

static bool decode_name(Text encoded, NameCopy *name)
{
    name->length = 0;
    for (size_t i = 0; i < encoded.length; i++) {
        uint32_t byte = (unsigned char)encoded.chars[i];
        if (byte == '%') {
            if (i + 2 >= encoded.length || !parse_hexadecimal(encoded.chars + i + 1, 2, &byte))
                return false;
            i += 2;
        }
        if (name->length == sizeof name->chars)
            return false;
        name->chars[name->length++] = (char)byte;
    }
    return name->length && text_is_utf8(name_copy_text(name));
}

SavedFileName saved_file_name(Text name)
{
    char encoded[ENCODED_NAME_BYTES];
    SavedFileName file = {""};
    encode_name(name, encoded);
    text_append(file.chars, sizeof file.chars, "%.*s", FILE_STEM_BYTES, encoded);
    if (strlen(encoded) > FILE_STEM_BYTES)
        text_append(file.chars, sizeof file.chars, "~%08lx",
                    crc32_z(0, (const Bytef *)name.chars, name.length));
    text_append(file.chars, sizeof file.chars, SUFFIX);
    return file;
}

bool saved_file_name_decode(const char *file, NameCopy *name)
{
    size_t length = strlen(file);
    return length > strlen(SUFFIX) && decode_name((Text){file, length - strlen(SUFFIX)}, name) &&
           strcmp(saved_file_name(name_copy_text(name)).chars, file) == 0;
}

static uint32_t add_to_checksum(uint32_t checksum, const char *bytes, uint64_t length)
{
    return (uint32_t)crc32_z(checksum, (const Bytef *)bytes, length);
}

/* The length does not depend on `checksum`. */
static size_t format_header(char header[HEADER_BYTES_MAX], const SavedArray *array,
                            uint32_t checksum)
{
    char name[ENCODED_NAME_BYTES], comment[COMMENT_BYTES_MAX] = "";
    encode_name(name_copy_text(&array->name), name);
    text_append(comment, sizeof comment,
                "clmux %d name=%s readonly=%d version=%" PRIu64 " crc32=%08" PRIx32, FORMAT, name,
                array->is_readonly, array->version, checksum);
    return npy_format_commented_header(header, HEADER_BYTES_MAX, array->dtype, &array->shape,
                                       comment);
}

uint64_t saved_file_size(const SavedArray *array)
{
    char header[HEADER_BYTES_MAX];
    return format_header(header, array, 0) + array->bytes;
}

static bool write_at(int fd, const char *bytes, uint64_t length, uint64_t offset)
{
    for (uint64_t done = 0; done < length;) {
        ssize_t written = pwrite(fd, bytes + done, length - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (uint64_t)written : 0;
    }
    return true;
}

bool saved_file_write(int fd, SavedArray *array, const char *elements)
{
    char header[HEADER_BYTES_MAX];
    size_t header_bytes = format_header(header, array, 0);
    array->checksum = add_to_checksum(0, header, header_bytes);
    for (uint64_t at = 0; at < array->bytes; at += PIECE_BYTES) {
        uint64_t length = min_u64(PIECE_BYTES, array->bytes - at);
        array->checksum = add_to_checksum(array->checksum, elements + at, length);
        if (!write_at(fd, elements + at, length, header_bytes + at))
            return false;
    }
    format_header(header, array, array->checksum);
    return write_at(fd, header, header_bytes, 0);
}

static bool read_at(int fd, char *bytes, uint64_t length, uint64_t offset, Error *error)
{
    for (uint64_t done = 0; done < length;) {
        ssize_t count = pread(fd, bytes + done, length - done, (off_t)(offset + done));
        if (count == 0)
            return damaged(error, "is damaged: it was truncated while it was being read");
        if (count < 0 && errno != EINTR)
            return damaged(error, "cannot be read: %s", strerror(errno));
        done += count > 0 ? (uint64_t)count : 0;
    }
    return true;
}

/* The next word of the comment without its prefix, or NULL if it has no such prefix. */
static const char *take_word(char **rest, const char *prefix)
{
    const char *word = strsep(rest, " ");
    return word && strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static bool take_count(char **rest, const char *prefix, uint64_t *count)
{
    Error unused;
    const char *word = take_word(rest, prefix);
    return word && quantity_parse_count(word, count, &unused);
}

static bool parse_fields(char *rest, SavedArray *array)
{
    uint64_t readonly;
    const char *name = take_word(&rest, "name=");
    if (!name || !decode_name(text_of(name), &array->name) ||
        !take_count(&rest, "readonly=", &readonly) ||
        !take_count(&rest, "version=", &array->version))
        return false;
    array->is_readonly = readonly;
    const char *digits = take_word(&rest, "crc32=");
    return digits && !rest && strlen(digits) == CHECKSUM_DIGITS &&
           parse_hexadecimal(digits, CHECKSUM_DIGITS, &array->checksum);
}

static bool parse_comment(Text comment, SavedArray *array, Error *error)
{
    if (comment.length == 0)
        return damaged(error, "has no checksum, so it is damaged or clmux did not save it");
    char copy[COMMENT_BYTES_MAX] = "", *rest = copy;
    uint64_t format = 0;
    text_append(copy, sizeof copy, "%.*s", (int)comment.length, comment.chars);
    bool has_format = take_word(&rest, "clmux") && take_count(&rest, "", &format);
    if (has_format && format > FORMAT)
        return damaged(error, "is damaged or from a newer clmux: it has format %" PRIu64 ", not %d",
                       format, FORMAT);
    return (has_format && parse_fields(rest, array)) ||
           damaged(error, "is damaged: its header ends in %s", text_quote(comment).chars);
}

bool saved_file_read_header(int fd, SavedHeader *header, Error *error)
{
    struct stat info;
    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
        return damaged(error, "is not a plain file");
    char start[HEADER_BYTES_MAX];
    uint64_t size = (uint64_t)info.st_size, length = min_u64(size, sizeof start);
    NpyArray npy;
    if (!read_at(fd, start, length, 0, error))
        return false;
    if (!npy_parse_start((Text){start, length}, size, &npy, error)) {
        error->code = ERROR_DISK_ERROR;
        return error_wrap(error, "is damaged: it ");
    }
    *header = (SavedHeader){.array = {.dtype = npy.is_bool ? DTYPE_BOOL : npy.dtype,
                                      .shape = npy.shape,
                                      .bytes = npy.count * dtype_size(npy.dtype)},
                            .header_bytes = (uint64_t)(npy.elements - start)};
    if (!parse_comment(npy.comment, &header->array, error))
        return false;
    size_t comment_end = (size_t)(npy.comment.chars - start) + npy.comment.length;
    memset(start + comment_end - CHECKSUM_DIGITS, '0', CHECKSUM_DIGITS);
    header->header_checksum = add_to_checksum(0, start, header->header_bytes);
    return true;
}

bool saved_file_read_elements(int fd, const SavedHeader *header, char *elements, Error *error)
{
    const SavedArray *array = &header->array;
    uint32_t checksum = header->header_checksum;
    char discarded[KIB(32)];
    uint64_t step = elements ? PIECE_BYTES : sizeof discarded;
    for (uint64_t at = 0; at < array->bytes; at += step) {
        uint64_t length = min_u64(step, array->bytes - at);
        char *piece = elements ? elements + at : discarded;
        if (!read_at(fd, piece, length, header->header_bytes + at, error))
            return false;
        checksum = add_to_checksum(checksum, piece, length);
    }
    return checksum == array->checksum ||
           damaged(error, "is damaged: its contents do not match their checksum");
}
