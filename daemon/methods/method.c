#include "daemon/methods/method.h"

#include <inttypes.h>

static bool parse_name(const Value *value, Text *name, Error *error)
{
    if (!value_to_text(value, name, error))
        return false;
    if (name->length && name->length <= WIRE_NAME_BYTES && text_is_utf8(*name))
        return true;
    return error_set(error, ERROR_INVALID_ARGUMENT, "must be 1 to %d bytes of UTF-8, not %s",
                     WIRE_NAME_BYTES, text_quote(*name).chars);
}

static bool parse_new_id(const Value *value, uint64_t *id, Error *error)
{
    if (value_to_u64(value, id, error) && *id >= 1 && *id < WIRE_FIRST_DAEMON_ID)
        return true;
    return error_set(error, ERROR_INVALID_ARGUMENT,
                     "must be from 1 to %" PRIu32 ", not %s; or leave it to the daemon",
                     WIRE_FIRST_DAEMON_ID - 1, value_describe(value).chars);
}

static bool parse_argument(Call *call, const ArgSpec *spec, Arg *arg)
{
    bool flag;
    switch (spec->kind) {
    case ARG_ANY:
        return true;
    case ARG_COUNT:
        return value_to_u64(arg->given, &arg->number, call->error);
    case ARG_FLAG:
        if (!value_to_bool(arg->given, &flag, call->error))
            return false;
        arg->number = flag;
        return true;
    case ARG_TEXT:
        return value_to_text(arg->given, &arg->text, call->error);
    case ARG_NAME:
        return parse_name(arg->given, &arg->text, call->error);
    case ARG_DTYPE:
        return dtype_from_value(arg->given, &arg->dtype, call->error);
    case ARG_NEW_ID:
        return parse_new_id(arg->given, &arg->number, call->error);
    case ARG_OBJECT:
        return value_to_u64(arg->given, &arg->number, call->error) &&
               (arg->object = session_find(call->session, arg->number, spec->type, call->error));
    }
    return false;
}

static Step refuse_key(const Method *method, Call *call, const Value *key)
{
    error_format(call->error, ERROR_INVALID_ARGUMENT, "%s has no argument %s; it takes%s",
                 method->name, value_describe(key).chars,
                 method->argument_count > 1 ? "" : " none");
    for (size_t i = 0; i + 1 < method->argument_count; i++)
        text_append(call->error->message, sizeof call->error->message, "%s %s", i ? "," : "",
                    method->arguments[i].name);
    return STEP_FAILED;
}

static Step match_keys(const Method *method, Call *call, const msgpack_object_map *map, Arg *args)
{
    for (const msgpack_object_kv *entry = map->ptr; entry && entry < map->ptr + map->size;
         entry++) {
        if (value_is_nil(&entry->val))
            continue;
        Text key = {0};
        value_get_text(&entry->key, &key);
        size_t i = 0;
        while (
            i < method->argument_count &&
            !text_equal(key, (Text){method->arguments[i].name, method->arguments[i].name_length}))
            i++;
        if (i == method->argument_count)
            return refuse_key(method, call, &entry->key);
        if (args[i].given)
            return call_fail(call, ERROR_INVALID_ARGUMENT, "%s is given twice",
                             method->arguments[i].name);
        args[i].given = &entry->val;
    }
    return STEP_DONE;
}

Step method_parse_arguments(const Method *method, Call *call, const Value *map, Arg *args)
{
    size_t count = method->argument_count;
    memset(args, 0, count * sizeof *args);
    if (map)
        TRY(match_keys(method, call, &map->via.map, args));
    for (size_t i = 0; i < count; i++)
        if (!args[i].given && method->arguments[i].is_required)
            return call_fail(call, ERROR_INVALID_ARGUMENT, "%s needs the argument %s", method->name,
                             method->arguments[i].name);

    for (size_t i = 0; i < count; i++) {
        const ArgSpec *spec = &method->arguments[i];
        if (args[i].given && !parse_argument(call, spec, &args[i]))
            return call_blame(call, "%s ", spec->name);
        if (!args[i].given && (spec->kind == ARG_TEXT || spec->kind == ARG_NAME))
            args[i].text = text_of("");
        if (spec->kind == ARG_NEW_ID)
            TRY(session_reserve(call->session, (uint32_t)args[i].number, spec->type));
    }
    if (args[count - 1].number != 0)
        return call_fail(call, ERROR_UNSUPPORTED,
                         "queue is %" PRIu64 ", but a connection has only queue 0; open another "
                         "connection for work that should run alongside",
                         args[count - 1].number);
    return STEP_DONE;
}
