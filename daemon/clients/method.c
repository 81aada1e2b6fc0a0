#include "daemon/clients/method.h"

size_t method_find_argument(const Method *method, Text name)
{
    size_t i = 0;
    while (i < method->argument_count &&
           !text_equal(name, (Text){method->arguments[i].name, method->arguments[i].name_length}))
        i++;
    return i;
}

static bool refuse_key(const Method *method, const Value *key, Error *error)
{
    error_format(error, ERROR_INVALID_ARGUMENT, "%s has no argument %s; it takes%s", method->name,
                 value_describe(key).chars, method->own_count ? "" : " none");
    for (size_t i = 0; i < method->own_count; i++)
        text_append(error->message, sizeof error->message, "%s %s", i ? "," : "",
                    method->arguments[i].name);
    return false;
}

bool method_match_keys(const Method *method, const Value *map, const Value **given, Error *error)
{
    memset(given, 0, method->argument_count * sizeof(Value *));
    for (uint32_t at = 0; map && at < map->via.map.size; at++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[at];
        if (value_is_nil(&entry->val))
            continue;
        Text key = {0};
        value_get_text(&entry->key, &key);
        size_t i = method_find_argument(method, key);
        if (i == method->argument_count ||
            (i == method->own_count && (method->flags & (METHOD_NO_EVENT | METHOD_UNQUEUED))))
            return refuse_key(method, &entry->key, error);
        if (given[i])
            return error_set(error, ERROR_INVALID_ARGUMENT, "%s is given twice",
                             method->arguments[i].name);
        given[i] = &entry->val;
    }
    for (size_t i = 0; i < method->own_count; i++)
        if (!given[i] && method->arguments[i].is_required)
            return error_set(error, ERROR_INVALID_ARGUMENT, "%s needs the argument %s",
                             method->name, method->arguments[i].name);
    return true;
}
