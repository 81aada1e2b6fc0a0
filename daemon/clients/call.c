#include "daemon/clients/call.h"

#include <inttypes.h>

#include "daemon/clients/view_argument.h"

void call_start_progress(Call *call, size_t size)
{
    if (!call->has_progress)
        memset(call->progress, 0, size);
    call->has_progress = true;
}

void call_init(Call *call, Client *client, Work *work, Writer *result)
{
    *call = (Call){.client = client,
                   .engine = client->engine,
                   .runtime = client->runtime,
                   .work = work,
                   .task = &work->task,
                   .error = &work->task.error,
                   .result = result,
                   .fd = -1};
}

void call_end(Call *call)
{
    work_end_message(call->work);
    while (call->new_id_count) {
        Slot *slot = call->new_ids[--call->new_id_count].slot;
        slot->is_reserved = false;
        object_unref(slot);
    }
    call->message = NULL;
    call->has_started = call->has_progress = call->must_give_way = false;
}

Slot *call_find_slot(const Call *call, uint64_t id)
{
    return message_find_slot(call->message, &call->client->ids, id);
}

void *call_find(const Call *call, uint64_t id, const ObjectType *type)
{
    const Slot *slot = call_find_slot(call, id);
    Object *object = slot ? slot->target : NULL;
    if (!object)
        error_format(call->error, ERROR_NOT_FOUND,
                     "%" PRIu64 " names no %s of this connection; it was freed or never created",
                     id, type ? type->name : "object");
    else if (type && object->type != type)
        error_format(call->error, ERROR_TYPE_MISMATCH,
                     "%" PRIu64 " is of the kind \"%s\", not \"%s\"", id, object->type->name,
                     type->name);
    else
        return object;
    return NULL;
}

Slot *call_reserved_slot(const Call *call, uint64_t id, const ObjectType *type)
{
    for (size_t i = 0; i < call->new_id_count; i++)
        if (call->new_ids[i].asked_for == id && call->new_ids[i].type == type)
            return call->new_ids[i].slot;
    return NULL;
}

Step call_reserve(Call *call, uint64_t id, const ObjectType *type)
{
    Ids *ids = &call->client->ids;
    if (call_reserved_slot(call, id, type))
        return STEP_DONE;
    Slot *slot = id ? call_find_slot(call, id) : NULL;
    if (slot && (slot->target || slot->is_reserved))
        return call_fail(call, ERROR_ALREADY_EXISTS,
                         "id %" PRIu64 " is in use (%s); free it first, or choose another", id,
                         slot->target ? slot->target->type->name : "being created");
    TRY(ids_check_room(ids, call->task, type, call->client->scratch.count + call->new_id_count));

    if (slot)
        object_ref(slot);
    else if (!(slot = id ? ids_hold(ids, (uint32_t)id) : ids_hold_unused(ids)))
        return task_out_of_memory(call->task);
    slot->is_reserved = true;
    call->new_ids[call->new_id_count++] = (NewId){(uint32_t)id, type, slot};
    return STEP_DONE;
}

Slot *call_add(Call *call, uint64_t id, void *object)
{
    Slot *slot = call_reserved_slot(call, id, ((Object *)object)->type);
    slot_fill(slot, object);
    return slot;
}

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
    case ARG_VIEW:
        return value_to_u64(view_id(arg->given), &arg->number, call->error) &&
               (arg->object = call_find(call, arg->number, spec->type)) &&
               (arg->object = view_parse(call->task, call->message, arg->given, arg->object));
    case ARG_OBJECT:
        return value_to_u64(arg->given, &arg->number, call->error) &&
               (arg->object = call_find(call, arg->number, spec->type));
    }
    return false;
}

Step call_parse_arguments(Call *call, const Method *method, const Value *const *given, Arg *args)
{
    for (size_t i = 0; i < method->argument_count; i++) {
        const ArgSpec *spec = &method->arguments[i];
        Arg *arg = &args[i];
        *arg = (Arg){.given = given[i]};
        if (arg->given && !parse_argument(call, spec, arg))
            return call_blame(call, "%s ", spec->name);
        if (!arg->given && (spec->kind == ARG_TEXT || spec->kind == ARG_NAME))
            arg->text = text_of("");
        /* The daemon picks a method's own id if it is left out, but makes no event unasked. */
        if (spec->kind == ARG_NEW_ID && (arg->given || i < method->own_count))
            TRY(call_reserve(call, arg->number, spec->type));
    }
    return STEP_DONE;
}
