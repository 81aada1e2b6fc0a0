#include "client/cli/formats/array_file.h"

#include <iconv.h>
#include <stdlib.h>

#include "client/cli/formats/file_kind.h"
#include "client/cli/formats/npz.h"

#define refuse(error, ...) error_set(error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static bool starts_with(Text text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.chars, prefix, strlen(prefix)) == 0;
}

/* Gives the contents without their byte order mark, converting UTF-16 into `*memory`. Other
 * encodings need no conversion, since they agree on digits. False if the contents are not text. */
static bool decode_text(Text contents, Text *text, char **memory)
{
    *text = contents;
    if (starts_with(contents, "\xff\xfe") || starts_with(contents, "\xfe\xff")) {
        size_t room = contents.length / 2 * 3, unread = contents.length;
        char *in = (char *)contents.chars, *out = *memory = malloc(room);
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter == -1)
            return false;
        bool is_converted = out && iconv(converter, &in, &unread, &out, &room) != (size_t)-1;
        iconv_close(converter);
        if (!is_converted)
            return false;
        *text = (Text){*memory, (size_t)(out - *memory)};
    }
    while (starts_with(*text, "\ufeff"))
        *text = (Text){text->chars + 3, text->length - 3};
    /* DOS programs end a text file with Ctrl-Z. */
    text->length -= text->length && text->chars[text->length - 1] == '\x1a';
    for (size_t i = 0; i < text->length; i++) {
        unsigned char byte = (unsigned char)text->chars[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' && byte != '\f')
            return false;
    }
    return text->length > 0;
}

static bool parse_raw(Text contents, Dtype dtype, const char *path, NpyArray *array, Error *error)
{
    if (dtype == DTYPE_UNKNOWN && contents.length == 0)
        return refuse(error, "is empty");
    if (dtype == DTYPE_UNKNOWN)
        return refuse(error,
                      "is not a .npy file, a .npz file or a text table; if it holds raw elements, "
                      "name their dtype, as in %s:f32",
                      path);
    if (contents.length % dtype_size(dtype))
        return refuse(error, "is truncated or not %s: %zu bytes do not divide by %zu",
                      dtype_name(dtype), contents.length, dtype_size(dtype));
    *array = npy_plain(contents.chars, contents.length / dtype_size(dtype), dtype);
    return true;
}

static bool parse_numpy(Text contents, bool is_archive, const ArrayFileRequest *request,
                        ArrayFile *file, Error *error)
{
    if (table_options_are_given(&request->table))
        return refuse(error, "is a NumPy file, so the options of a text table do not apply");
    if (is_archive ? !npz_parse(contents, request->member, &file->array, &file->memory, error)
                   : !npy_parse(contents, &file->array, error))
        return false;
    return request->dtype == DTYPE_UNKNOWN || request->dtype == file->array.dtype ||
           refuse(error, "holds %s, not %s; `clmux op cast` converts",
                  dtype_name(file->array.dtype), dtype_name(request->dtype));
}

static bool has_line_end(Text text)
{
    return memchr(text.chars, '\n', text.length) || memchr(text.chars, '\r', text.length);
}

/* Whether text that is no table may be read as raw elements after all. The characters of prose are
 * elements of one byte. Wider elements can be printable by chance, as 0.7 in f32 is "333?", but
 * then they form neither lines of valid text nor rows of numbers. */
static bool may_be_raw(Text text, Dtype dtype, const Error *table_error)
{
    bool has_lines = has_line_end(text);
    bool has_numbers = table_error->code != ERROR_NOT_FOUND;
    if (dtype_size(dtype) == 1)
        return !has_numbers;
    if (has_lines && has_numbers)
        return false;
    if (!text_is_utf8(text))
        return true;
    bool is_json = text.chars[0] == '[' && memchr(text.chars, ']', text.length);
    return !has_lines && !has_numbers && !is_json;
}

/* For contents that are text. `raw_dtype` is DTYPE_UNKNOWN if they cannot be raw elements. */
static bool parse_text(Text contents, Text text, FileKind kind, Dtype raw_dtype,
                       const ArrayFileRequest *request, ArrayFile *file, Error *error)
{
    bool is_named = request->dtype != DTYPE_UNKNOWN;
    TableRequest table = {request->table, is_named ? request->dtype : request->implied, is_named};
    bool is_table = table_parse(text, &table, &file->array, &file->memory, error);
    /* Raw bytes that all happen to be digits would make a table too. */
    if (is_table && kind == FILE_UNKNOWN && raw_dtype != DTYPE_UNKNOWN && file->array.count == 1 &&
        contents.length % dtype_size(raw_dtype) == 0 && !has_line_end(text))
        return refuse(error, "may be the number %s or raw bytes; end its line, or add :raw",
                      text_quote(text).chars);
    if (raw_dtype == DTYPE_UNKNOWN || (is_table && kind != FILE_RAW))
        return is_table;
    if (kind == FILE_RAW && is_table && file->array.count > 1)
        return refuse(error, "is named as raw elements but holds a text table; rename it to .txt, "
                             "or add :raw to take its bytes");
    if (kind == FILE_RAW || may_be_raw(text, raw_dtype, error))
        return parse_raw(contents, raw_dtype, request->path, &file->array, error);
    text_append(error->message, sizeof error->message, " (:raw would take the file's bytes)");
    return false;
}

/* For a file that neither its name nor its first bytes mark as NumPy's or as foreign. */
static bool parse_table_or_raw(Text contents, FileKind kind, const ArrayFileRequest *request,
                               ArrayFile *file, Error *error)
{
    bool must_be_table =
        kind == FILE_CSV || kind == FILE_TSV || table_options_are_given(&request->table);
    Dtype raw_dtype = must_be_table ? DTYPE_UNKNOWN : request->dtype;
    if (kind == FILE_RAW && raw_dtype == DTYPE_UNKNOWN && !must_be_table)
        raw_dtype = request->implied;
    bool wants_bytes = raw_dtype != DTYPE_UNKNOWN && dtype_size(raw_dtype) == 1;
    bool is_bytes = kind == FILE_RAW && wants_bytes;

    Text text;
    char *decoded = NULL;
    bool is_parsed;
    if (!is_bytes && decode_text(contents, &text, &decoded))
        is_parsed = parse_text(contents, text, kind, raw_dtype, request, file, error);
    else if (must_be_table || (kind == FILE_TEXT && !wants_bytes))
        is_parsed =
            refuse(error, "is %s",
                   contents.length > 3 ? "not text; save it as UTF-8, or add :raw to take its bytes"
                                       : "empty");
    else
        is_parsed = parse_raw(contents, raw_dtype, request->path, &file->array, error);
    free(decoded);
    return is_parsed;
}

bool array_file_parse(Text contents, const ArrayFileRequest *request, ArrayFile *file, Error *error)
{
    *file = (ArrayFile){0};
    FileKind kind = file_kind_of_name(request->path);
    bool is_npy = npy_has_magic(contents);
    bool is_archive = npz_has_magic(contents) || (kind == FILE_NPZ && !is_npy);
    if (request->is_raw && (request->member || table_options_are_given(&request->table)))
        return refuse(error, "is read as :raw, which takes only a dtype and a shape");
    if (request->is_raw)
        return parse_raw(contents,
                         request->dtype != DTYPE_UNKNOWN ? request->dtype : request->implied,
                         request->path, &file->array, error);
    if (request->member && !is_archive)
        return refuse(error, "is not a .npz file, and %s is no dtype, shape or option",
                      text_quote(text_of(request->member)).chars);
    if (is_npy || is_archive || kind == FILE_NPY)
        return parse_numpy(contents, is_archive, request, file, error);

    /* A table's header may happen to spell a signature, as in "TIME,MS,WAVE". */
    const char *format = foreign_format_of(contents);
    Text start = {contents.chars, contents.length < 16 ? contents.length : 16}, text;
    char *decoded = NULL;
    if (format && (kind == FILE_CSV || kind == FILE_TSV) && decode_text(start, &text, &decoded))
        format = NULL;
    free(decoded);
    if (format || kind == FILE_FOREIGN)
        return refuse(error,
                      "is %s%s, which clmux does not read; convert it to .npy or CSV, or add "
                      ":raw:u8 to take its bytes",
                      format ? format : "in the format ",
                      format ? "" : strrchr(request->path, '.'));
    return parse_table_or_raw(contents, kind, request, file, error);
}

void array_file_deinit(ArrayFile *file)
{
    free(file->memory);
    *file = (ArrayFile){0};
}
