#include "daemon/ops/params.h"

static const char *const kind_names[] = {
    [PARAM_COUNT] = "count", [PARAM_INTEGER] = "integer", [PARAM_REAL] = "number",
    [PARAM_FLAG] = "flag",   [PARAM_DTYPE] = "dtype",     [PARAM_CHOICE] = "choice",
    [PARAM_TEXT] = "text",   [PARAM_LIST] = "list",
};

static size_t count_params(const Op *op)
{
    size_t count = 0;
    while (count < OP_PARAMS_MAX && op->params[count].name)
        count++;
    return count;
}

static bool parse_choice(const ParamSpec *spec, Param *param, Error *error)
{
    Text text = {0};
    value_get_text(param->given, &text);
    for (param->choice = 0; spec->choices[param->choice]; param->choice++)
        if (text_is(text, spec->choices[param->choice]))
            return true;
    Phrase listed = {""};
    for (const char *const *choice = spec->choices; *choice; choice++)
        text_append(listed.chars, sizeof listed.chars, " %s", *choice);
    return error_set(error, ERROR_INVALID_ARGUMENT, "must be one of%s, not %s", listed.chars,
                     value_describe(param->given).chars);
}

static bool parse_param(const ParamSpec *spec, Param *param, Error *error)
{
    switch (spec->kind) {
    case PARAM_COUNT:
        return value_to_u64(param->given, &param->count, error);
    case PARAM_INTEGER:
        return value_to_i64(param->given, &param->integer, error);
    case PARAM_REAL:
        return value_to_double(param->given, &param->real, error);
    case PARAM_FLAG:
        return value_to_bool(param->given, &param->flag, error);
    case PARAM_DTYPE:
        return dtype_from_value(param->given, &param->dtype, error);
    case PARAM_CHOICE:
        return parse_choice(spec, param, error);
    case PARAM_TEXT:
        return value_to_text(param->given, &param->text, error);
    case PARAM_LIST:
        break;
    }
    return true;
}

static Step accept_entry(OpCall *call, const msgpack_object_kv *entry)
{
    const ParamSpec *specs = call->op->params;
    size_t count = count_params(call->op);
    Text key = {0};
    value_get_text(&entry->key, &key);
    for (size_t i = 0; i < count; i++) {
        if (!text_is(key, specs[i].name))
            continue;
        if (call->params[i].given)
            return op_fail(call, ERROR_INVALID_ARGUMENT, "%s is given twice", specs[i].name);
        call->params[i].given = &entry->val;
        return STEP_DONE;
    }
    Phrase listed = {""};
    for (size_t i = 0; i < count; i++)
        text_append(listed.chars, sizeof listed.chars, "%s%s", i ? ", " : "", specs[i].name);
    return op_fail(call, ERROR_INVALID_ARGUMENT, "there is no parameter %s; it takes %s",
                   value_describe(&entry->key).chars, count ? listed.chars : "none");
}

Step params_parse(OpCall *call, const Value *map)
{
    memset(call->params, 0, sizeof call->params);
    if (map && value_is_map(map)) {
        for (uint32_t i = 0; i < map->via.map.size; i++)
            if (!value_is_nil(&map->via.map.ptr[i].val))
                TRY(accept_entry(call, &map->via.map.ptr[i]));
    } else if (map && value_as_list(map).count) { /* Lua and PHP send an empty map as [] */
        return op_fail(call, ERROR_INVALID_ARGUMENT, "params must be a map, not %s",
                       value_describe(map).chars);
    }

    for (size_t i = 0, count = count_params(call->op); i < count; i++) {
        const ParamSpec *spec = &call->op->params[i];
        Param *param = &call->params[i];
        if (!param->given && spec->is_required)
            return op_fail(call, ERROR_INVALID_ARGUMENT, "params needs %s", spec->name);
        if (!param->given && !value_is_nil(&spec->fallback))
            param->given = &spec->fallback;
        if (param->given && !parse_param(spec, param, op_error(call)))
            return op_blame(call, "%s ", spec->name);
    }
    return STEP_DONE;
}

static void write_default(const Value *value, Writer *writer)
{
    Text text;
    if (value_get_text(value, &text))
        writer_text(writer, text);
    else if (value_is_float(value))
        writer_double(writer, value->via.f64);
    else if (value_is_number(value))
        writer_i64(writer, value->via.i64);
    else
        writer_bool(writer, value->via.boolean);
}

static void write_choices(const char *const *choices, Writer *writer)
{
    size_t count = 0;
    while (choices[count])
        count++;
    writer_array(writer, count);
    for (size_t i = 0; i < count; i++)
        writer_string(writer, choices[i]);
}

void params_write(const Op *op, Writer *writer)
{
    size_t count = count_params(op);
    writer_array(writer, count);
    for (const ParamSpec *spec = op->params; spec < op->params + count; spec++) {
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "name"), spec->name);
        writer_string(map_key(&map, "type"), kind_names[spec->kind]);
        writer_bool(map_key(&map, "required"), spec->is_required);
        if (!value_is_nil(&spec->fallback))
            write_default(&spec->fallback, map_key(&map, "default"));
        if (spec->choices)
            write_choices(spec->choices, map_key(&map, "choices"));
    }
}
