#include "daemon/methods/client_files.h"

#include "proto/checked.h"
#include "proto/wire.h"

/* Lua and PHP cannot tell an empty array from an empty map. */
static size_t count_entries(const Value *value)
{
    if (!value)
        return 0;
    return value_is_map(value) ? value->via.map.size : value_as_list(value).count;
}

static bool read_text(const Value *value, Text *text, Error *error)
{
    if (!value_to_text(value, text, error))
        return false;
    /* Contents without chars would stand for no file at all. */
    *text = text->length ? *text : text_of("");
    return true;
}

static bool read_header(const msgpack_object_kv *entry, ClientFile *file, Error *error)
{
    file->is_embedded = true;
    if (!read_text(&entry->key, &file->path, error))
        return error_wrap(error, "each name in headers ");
    return read_text(&entry->val, &file->contents, error) ||
           error_wrap(error, "headers[%s] ", text_quote(file->path).chars);
}

static bool read_field(const msgpack_object_kv *entry, ClientFile *file, Error *error)
{
    const struct {
        const char *key;
        Text *text;
    } fields[] = {{"path", &file->path},
                  {"contents", &file->contents},
                  {"folder", &file->folder},
                  {"error", &file->error}};
    Text key = {0};
    value_get_text(&entry->key, &key);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_is(key, fields[i].key))
            return value_is_nil(&entry->val) || read_text(&entry->val, fields[i].text, error) ||
                   error_wrap(error, "%s ", fields[i].key);
    return error_set(error, ERROR_INVALID_ARGUMENT,
                     "has the key %s; the keys are path, contents, folder and error",
                     value_describe(&entry->key).chars);
}

static bool read_file(const Value *entry, ClientFile *file, Error *error)
{
    for (size_t i = 0; value_is_map(entry) && i < entry->via.map.size; i++)
        if (!read_field(&entry->via.map.ptr[i], file, error))
            return false;
    return file->path.chars ||
           error_set(error, ERROR_INVALID_ARGUMENT, "must be a map with a path, not %s",
                     value_describe(entry).chars);
}

bool client_files_parse(const Value *headers, const Value *files, Writer *list, Error *error)
{
    size_t header_count = count_entries(headers), file_count = count_entries(files);
    if (header_count && !value_is_map(headers))
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "headers must be a map from names to contents, not %s",
                         value_describe(headers).chars);
    if (file_count && !value_is_array(files))
        return error_set(error, ERROR_INVALID_ARGUMENT, "files must be an array, not %s",
                         value_describe(files).chars);
    if (header_count + file_count > WIRE_HEADER_PATHS)
        return error_set(error, ERROR_TOO_LARGE,
                         "headers and files have %zu entries, past the limit of %d",
                         header_count + file_count, WIRE_HEADER_PATHS);

    for (size_t i = 0; i < header_count; i++) {
        ClientFile file = {0};
        if (!read_header(&headers->via.map.ptr[i], &file, error))
            return false;
        writer_raw(list, &file, sizeof file);
    }
    for (size_t i = 0; i < file_count; i++) {
        ClientFile file = {0};
        if (!read_file(&files->via.array.ptr[i], &file, error))
            return error_wrap(error, "files[%zu] ", i);
        writer_raw(list, &file, sizeof file);
    }
    return !list->failed || error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
}
