/* The daemon's built-in operations. */
#include "client/c/connection/staging.h"
#include "client/c/kernels/argument.h"
#include "client/c/memory/buffer.h"
#include "client/c/queues/event.h"

typedef struct {
    const char *name;
    const clmux_arg *in;
    size_t in_count;
    const clmux_param *params;
    size_t param_count;
} Operation;

static clmux_status blame(clmux_connection *connection, const Operation *operation,
                          const char *list, size_t index)
{
    Failure *failure = &connection->failure;
    failure_format(failure, failure->status, "%s[%zu] of operation %s: %s", list, index,
                   text_quote(text_of(operation->name)).chars, failure->message);
    return failure->status;
}

static clmux_status check_param(clmux_connection *connection, const clmux_param *param)
{
    if (!param->name)
        return connection_refuse_null(connection, "the name");
    return argument_check(connection, &param->value);
}

static clmux_status check_operation(clmux_connection *connection, const Operation *operation)
{
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!operation->name)
        return connection_refuse_null(connection, "name");
    if (operation->in_count && !operation->in)
        return connection_refuse_null(connection, "in");
    if (operation->param_count && !operation->params)
        return connection_refuse_null(connection, "params");
    if (operation->in_count > ARGS_MAX || operation->param_count > ARGS_MAX)
        return connection_fail(connection, CLMUX_TOO_LARGE,
                               "in_count is %zu and param_count %zu, but the limit is %d",
                               operation->in_count, operation->param_count, ARGS_MAX);
    for (size_t i = 0; i < operation->in_count; i++)
        if (argument_check(connection, &operation->in[i]))
            return blame(connection, operation, "in", i);
    for (size_t i = 0; i < operation->param_count; i++)
        if (check_param(connection, &operation->params[i]))
            return blame(connection, operation, "params", i);
    return CLMUX_OK;
}

static void write_operand(const clmux_arg *operand, Writer *writer)
{
    if (operand->kind == CLMUX_ARG_BUFFER) {
        writer_u64(writer, clmux_buffer_id(operand->as.pointer));
    } else {
        MapWriter map = map_begin(writer);
        argument_write(operand, map_key(&map, "scalar"));
    }
}

static void write_operation(const Operation *operation, const clmux_buffer *out, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), operation->name);
    writer_u64(map_key(&map, "out"), out->handle.id);
    writer_array(map_key(&map, "in"), operation->in_count);
    for (size_t i = 0; i < operation->in_count; i++)
        write_operand(&operation->in[i], writer);
    writer_map(map_key(&map, "params"), operation->param_count);
    for (size_t i = 0; i < operation->param_count; i++) {
        writer_string(writer, operation->params[i].name);
        argument_write(&operation->params[i].value, writer);
    }
}

static clmux_status call(clmux_connection *connection, const Operation *operation,
                         const clmux_buffer *out, const Value **answer)
{
    Writer arguments = {0};
    write_operation(operation, out, &arguments);
    return staging_call_written(connection, "op", &arguments, answer);
}

clmux_status clmux_op(clmux_connection *connection, const char *name, const clmux_arg *in,
                      size_t in_count, const clmux_param *params, size_t param_count,
                      clmux_buffer **out)
{
    if (out)
        *out = NULL;
    Operation operation = {name, in, in_count, params, param_count};
    clmux_status status = check_operation(connection, &operation);
    if (status)
        return status;
    if (!out)
        return connection_refuse_null(connection, "out");
    clmux_buffer *made = buffer_new(connection, &(clmux_buffer){0});
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    const Value *answer = NULL;
    if (!(status = call(connection, &operation, made, &answer)) &&
        !(status = buffer_adopt_layout(made, answer)))
        handle_set_bytes(&made->handle, buffer_bytes(made));
    return buffer_hand_over(made, status, out);
}

clmux_status clmux_op_into(clmux_connection *connection, const char *name, const clmux_arg *in,
                           size_t in_count, const clmux_param *params, size_t param_count,
                           clmux_buffer *out)
{
    Operation operation = {name, in, in_count, params, param_count};
    clmux_status status = check_operation(connection, &operation);
    if (status || (status = handle_check(connection, out, HANDLE_BUFFER, "out")))
        return status;
    /* The operation's temporaries count against the budget. */
    if (staging_may_be_in_the_way(connection))
        return call(connection, &operation, out, NULL);
    write_operation(&operation, out, rpc_begin(connection, "op"));
    return rpc_queue(connection);
}

clmux_status clmux_op_into_with_event(clmux_connection *connection, const char *name,
                                      const clmux_arg *in, size_t in_count,
                                      const clmux_param *params, size_t param_count,
                                      clmux_buffer *out, clmux_event **event)
{
    clmux_status status = event_attach(connection, event);
    if (status)
        return status;
    status = clmux_op_into(connection, name, in, in_count, params, param_count, out);
    return event_hand_over(connection, status, event);
}
