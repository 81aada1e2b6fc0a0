/* The daemon's built-in operations. */
#include <inttypes.h>

#include "client/c/connection/staging.h"
#include "client/c/kernels/argument.h"
#include "client/c/memory/buffer.h"
#include "client/c/queues/event.h"

#define RESULTS_MAX 8

static clmux_status blame(clmux_connection *connection, const clmux_operation *operation,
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

static clmux_status check_operation(clmux_connection *connection, const clmux_operation *operation)
{
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!operation)
        return connection_refuse_null(connection, "operation");
    if (operation->flags & ~(uint64_t)CLMUX_PROMOTE)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "flags is %" PRIu64 ", but only CLMUX_PROMOTE applies",
                               operation->flags);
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
    } else if (operand->kind == CLMUX_ARG_STRIDED) {
        argument_write(operand, writer);
    } else {
        MapWriter map = map_begin(writer);
        argument_write(operand, map_key(&map, "scalar"));
    }
}

static void write_operation(const clmux_operation *operation, const clmux_arg *out,
                            size_t out_count, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), operation->name);
    /* An older daemon knows neither this key nor a list as `out`. */
    if (operation->flags & CLMUX_PROMOTE)
        writer_bool(map_key(&map, "promote"), true);
    map_key(&map, "out");
    if (out_count > 1)
        writer_array(writer, out_count);
    for (size_t i = 0; i < out_count; i++)
        write_operand(&out[i], writer);
    writer_array(map_key(&map, "in"), operation->in_count);
    for (size_t i = 0; i < operation->in_count; i++)
        write_operand(&operation->in[i], writer);
    writer_map(map_key(&map, "params"), operation->param_count);
    for (size_t i = 0; i < operation->param_count; i++) {
        writer_string(writer, operation->params[i].name);
        argument_write(&operation->params[i].value, writer);
    }
}

static clmux_status call(clmux_connection *connection, const clmux_operation *operation,
                         const clmux_arg *out, size_t out_count, const Value **answer)
{
    Writer arguments = {0};
    write_operation(operation, out, out_count, &arguments);
    return staging_call_written(connection, "op", &arguments, answer);
}

static clmux_status make_results(clmux_connection *connection, const clmux_operation *operation,
                                 clmux_buffer *const *made, size_t count)
{
    clmux_arg out[RESULTS_MAX];
    for (size_t i = 0; i < count; i++)
        out[i] = clmux_arg_buffer(made[i]);
    const Value *answer = NULL;
    clmux_status status = call(connection, operation, out, count, &answer);
    if (status)
        return status;
    ValueList layouts = value_as_list(answer);
    if (layouts.count != count)
        return connection_fail(connection, CLMUX_PROTOCOL_ERROR,
                               "the daemon described %zu results, not %zu", layouts.count, count);
    for (size_t i = 0; !status && i < count; i++)
        if (!(status = buffer_adopt_layout(made[i], &layouts.items[i])))
            handle_set_bytes(&made[i]->handle, buffer_bytes(made[i]));
    return status;
}

clmux_status clmux_operate(clmux_connection *connection, const clmux_operation *operation,
                           clmux_buffer **results, size_t result_count)
{
    bool has_room = result_count >= 1 && result_count <= RESULTS_MAX;
    for (size_t i = 0; results && has_room && i < result_count; i++)
        results[i] = NULL;
    clmux_status status = check_operation(connection, operation);
    if (status)
        return status;
    if (!results)
        return connection_refuse_null(connection, "out");
    if (!has_room)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "result_count is %zu, but must be 1 to %d", result_count,
                               RESULTS_MAX);
    clmux_buffer *made[RESULTS_MAX];
    size_t count = 0;
    while (count < result_count && (made[count] = buffer_new(connection, &(clmux_buffer){0})))
        count++;
    status = count == result_count ? make_results(connection, operation, made, count)
                                   : CLMUX_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        buffer_hand_over(made[i], status, &results[i]);
    return status;
}

clmux_status clmux_operate_into(clmux_connection *connection, const clmux_operation *operation,
                                clmux_arg out)
{
    clmux_status status = check_operation(connection, operation);
    if (status)
        return status;
    if (out.kind != CLMUX_ARG_BUFFER && out.kind != CLMUX_ARG_STRIDED)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "out must be a buffer or a strided view");
    status = out.kind == CLMUX_ARG_BUFFER
                 ? handle_check(connection, out.as.pointer, HANDLE_BUFFER, "out")
                 : argument_check(connection, &out);
    if (status)
        return status;
    /* The operation's temporaries count against the budget. */
    if (staging_may_be_in_the_way(connection))
        return call(connection, operation, &out, 1, NULL);
    write_operation(operation, &out, 1, rpc_begin(connection, "op"));
    return rpc_queue(connection);
}

clmux_status clmux_op(clmux_connection *connection, const char *name, const clmux_arg *in,
                      size_t in_count, const clmux_param *params, size_t param_count,
                      clmux_buffer **out)
{
    return clmux_operate(connection, &(clmux_operation){name, in, in_count, params, param_count, 0},
                         out, 1);
}

clmux_status clmux_op_into(clmux_connection *connection, const char *name, const clmux_arg *in,
                           size_t in_count, const clmux_param *params, size_t param_count,
                           clmux_buffer *out)
{
    return clmux_operate_into(connection,
                              &(clmux_operation){name, in, in_count, params, param_count, 0},
                              clmux_arg_buffer(out));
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
