#include "daemon/common/envelope.h"

#include "proto/wire.h"

static bool is_type(ValueList parts, uint64_t type, size_t count)
{
    Integer first;
    return parts.count == count && value_get_integer(&parts.items[0], &first) && !first.negative &&
           first.magnitude == type;
}

bool envelope_parse(const Value *message, Envelope *envelope, Error *error)
{
    ValueList parts = value_as_list(message);
    *envelope = (Envelope){.is_request = is_type(parts, WIRE_REQUEST, 4)};
    if (!envelope->is_request && !is_type(parts, WIRE_NOTIFICATION, 3))
        return error_set(error, ERROR_BAD_MESSAGE,
                         "a message must be [0, msgid, method, params] or [2, method, params], but "
                         "this is %s",
                         value_describe(message).chars);

    if (envelope->is_request) {
        Integer msgid;
        if (!value_get_integer(&parts.items[1], &msgid) || msgid.negative)
            return error_set(error, ERROR_BAD_MESSAGE,
                             "msgid must be an integer of 0 or more, not %s",
                             value_describe(&parts.items[1]).chars);
        envelope->msgid = msgid.magnitude;
    }

    const Value *method = &parts.items[parts.count - 2];
    envelope->params = &parts.items[parts.count - 1];
    return value_get_text(method, &envelope->method) ||
           error_set(error, ERROR_BAD_MESSAGE, "method must be a string, not %s",
                     value_describe(method).chars);
}

static bool is_nothing(const Value *value)
{
    return value_is_nil(value) || (value_is_array(value) && value->via.array.size == 0);
}

bool envelope_arguments(const Envelope *envelope, const Value **arguments, Error *error)
{
    const Value *params = envelope->params;
    *arguments = NULL;
    if (is_nothing(params))
        return true;
    if (value_is_array(params) && params->via.array.size == 1) {
        const Value *only = params->via.array.ptr;
        if (value_is_map(only))
            *arguments = only;
        if (*arguments || is_nothing(only))
            return true;
    }
    return error_set(error, ERROR_INVALID_ARGUMENT,
                     "params must be an array that holds one map of named arguments, as in "
                     "[{\"id\": 1}], not %s",
                     value_describe(params).chars);
}

static void write_start(Writer *writer, uint64_t msgid)
{
    writer_array(writer, 4);
    writer_u64(writer, WIRE_RESPONSE);
    writer_u64(writer, msgid);
}

void envelope_write_success(Writer *writer, uint64_t msgid)
{
    write_start(writer, msgid);
    writer_nil(writer);
}

static void write_halt(const HaltDetails *halt, MapWriter *map)
{
    writer_string(map_key(map, "method"), halt->method);
    writer_u64(map_key(map, "sequence"), halt->sequence);
    writer_u64(map_key(map, "queue"), halt->queue);
    writer_string(map_key(map, "cause"), halt->cause);
    if (halt->origin_queue != halt->queue)
        writer_u64(map_key(map, "origin_queue"), halt->origin_queue);
}

void envelope_write_error(Writer *writer, uint64_t msgid, const Error *error, ErrorDetails details)
{
    bool has_details = details.halt || details.log || details.files.length || error->reason ||
                       error->has_amounts || error->driver_status;
    write_start(writer, msgid);
    writer_array(writer, has_details ? 3 : 2);
    writer_string(writer, error_code_name(error->code));
    writer_string(writer, error->message);
    if (has_details) {
        MapWriter map = map_begin(writer);
        if (details.halt)
            write_halt(details.halt, &map);
        if (error->driver_status)
            writer_i64(map_key(&map, "driver_status"), error->driver_status);
        if (error->reason)
            writer_string(map_key(&map, "reason"), error->reason);
        if (error->summary)
            writer_string(map_key(&map, "summary"), error->summary);
        if (details.files.length)
            writer_append(map_key(&map, "files"), details.files);
        if (details.log)
            writer_string(map_key(&map, "log"), details.log);
        if (error->has_amounts) {
            writer_u64(map_key(&map, "requested"), error->requested);
            writer_u64(map_key(&map, "used"), error->used);
            writer_u64(map_key(&map, "limit"), error->limit);
        }
    }
    writer_nil(writer);
}
