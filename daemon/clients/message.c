#include "daemon/clients/message.h"

#include <stdlib.h>

/* Enough for the bytes and the values of a typical dispatch. */
#define ZONE_BYTES 1024
#define SPARE_MAX 256

/* Freed messages are kept with their zones, so that an ordinary one allocates nothing. */
static List spare = {&spare, &spare};
static size_t spare_count;

static Message *allocate(void)
{
    Message *message = LIST_LAST(&spare, Message, link);
    if (message) {
        list_remove(&message->link);
        spare_count--;
        return message;
    }
    message = calloc(1, sizeof *message);
    if (!message || !msgpack_zone_init(&message->zone, ZONE_BYTES)) {
        free(message);
        return NULL;
    }
    list_init(&message->link);
    return message;
}

void message_free(Message *message)
{
    list_remove(&message->link);
    object_unref(message->memory);
    if (spare_count == SPARE_MAX) {
        msgpack_zone_destroy(&message->zone);
        free(message);
        return;
    }
    msgpack_zone_clear(&message->zone);
    message->memory = NULL;
    message->refusal = NULL;
    message->weight = message->started_ns = message->timed_from_ns = message->awaited_version = 0;
    message->link_of_chain = NULL;
    message->runs_alone = message->is_fused = false;
    list_append(&spare, &message->link);
    spare_count++;
}

static bool decode(Message *message, Text bytes, Value *value)
{
    if (!message->memory) {
        char *copy = msgpack_zone_malloc(&message->zone, bytes.length);
        if (!copy)
            return false;
        bytes.chars = memcpy(copy, bytes.chars, bytes.length);
    }
    message->bytes = bytes.chars;
    return value_decode(bytes.chars, bytes.length, &message->zone, value);
}

Message *message_new(Text bytes, uint64_t value_count, HostMemory *memory, uint64_t *msgid,
                     Error *error)
{
    Message *message = allocate();
    Value value;
    *msgid = 0;
    if (message) {
        message->memory = memory ? object_ref(memory) : NULL;
        message->length = bytes.length;
        message->value_count = value_count;
    }
    if (!message || !decode(message, bytes, &value))
        error_format(error, ERROR_BAD_MESSAGE, "the host has no memory to decode the message");
    else if (envelope_parse(&value, &message->envelope, error))
        return message;
    else
        *msgid = message->envelope.msgid;
    if (message)
        message_free(message);
    return NULL;
}

bool message_refuse(Message *message, const Error *error)
{
    if (!message->refusal &&
        (message->refusal = msgpack_zone_malloc(&message->zone, sizeof *error)))
        *message->refusal = *error;
    return message->refusal;
}

static bool check_kind(const Message *message, Error *error)
{
    const Method *method = message->method;
    if (message->envelope.is_request || !(method->flags & (METHOD_SENDS_FD | METHOD_NEEDS_REQUEST)))
        return true;
    return error_set(error, ERROR_INVALID_ARGUMENT, "%s must be a request, since its answer %s",
                     method->name,
                     method->flags & METHOD_SENDS_FD ? "brings a descriptor" : "is needed");
}

bool message_set_method(Message *message, const Method *method, size_t index, Error *error)
{
    const Value *map;
    message->method = method;
    message->method_index = index;
    if (method && check_kind(message, error) &&
        envelope_arguments(&message->envelope, &map, error) &&
        method_match_keys(method, map, message->given, error)) {
        message->queue_id = message->given[method->argument_count - 1];
        return true;
    }

    /* It must still fail on the queue that it was meant for, and spoil what it would have written,
     * so take from it whatever can be understood. */
    Error ignored;
    envelope_arguments(&message->envelope, &map, &ignored);
    message->queue_id = value_find(map, "queue");
    for (size_t i = 0; method && i < method->argument_count; i++)
        message->given[i] = value_find(map, method->arguments[i].name);
    return message_refuse(message, error);
}

uint64_t message_footprint(const Message *message)
{
    return sizeof *message + ZONE_BYTES +
           (message->memory ? message->memory->size : message->length) +
           message->value_count * sizeof(Value) + message->use_count * sizeof(IdUse) +
           (message->refusal ? sizeof(Error) : 0);
}

Slot *message_find_slot(const Message *message, const Ids *ids, uint64_t id)
{
    for (size_t i = 0; i < message->use_count; i++)
        if (message->uses[i].slot->id == id)
            return message->uses[i].slot;
    return table_find(&ids->slots, id);
}
