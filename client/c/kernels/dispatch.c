/* Checks and encodes kernel launches, with no allocation and no system call. */
#include "client/c/connection/rpc.h"
#include "client/c/kernels/argument.h"
#include "client/c/kernels/program.h"
#include "client/c/queues/event.h"

#define RANGE_RANK_MAX 3

typedef struct {
    const clmux_program *program;
    const char *kernel;
    const clmux_range *range;
    const clmux_arg *args;
    size_t arg_count;
} Launch;

static clmux_status check_launch(clmux_connection *connection, const Launch *launch)
{
    clmux_status status = connection_enter(connection);
    if (status || (status = handle_check(connection, launch->program, HANDLE_PROGRAM, "program")))
        return status;
    if (!launch->kernel || !launch->range)
        return connection_refuse_null(connection, launch->kernel ? "range" : "kernel");
    if (launch->range->rank < 1 || launch->range->rank > RANGE_RANK_MAX)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "range.rank is %zu, but must be 1, 2 or 3", launch->range->rank);
    if (launch->arg_count && !launch->args)
        return connection_refuse_null(connection, "args");
    if (launch->arg_count > ARGS_MAX)
        return connection_fail(connection, CLMUX_TOO_LARGE,
                               "arg_count is %zu, past the limit of %d", launch->arg_count,
                               ARGS_MAX);
    for (size_t i = 0; i < launch->arg_count; i++) {
        if ((status = argument_check(connection, &launch->args[i]))) {
            failure_format(&connection->failure, status, "args[%zu] of kernel %s: %s", i,
                           text_quote(text_of(launch->kernel)).chars, connection->failure.message);
            break;
        }
    }
    return status;
}

static void write_sizes(const uint64_t *sizes, size_t rank, Writer *writer)
{
    if (rank > 1)
        writer_array(writer, rank);
    for (size_t axis = 0; axis < rank; axis++)
        writer_u64(writer, sizes[axis]);
}

static bool any_set(const uint64_t *sizes, size_t rank)
{
    return sizes[0] || (rank > 1 && sizes[1]) || (rank > 2 && sizes[2]);
}

static MapWriter begin_launch(clmux_connection *connection, const Launch *launch)
{
    connection->may_have_printed |= launch->program->prints;
    Writer *writer = rpc_begin(connection, "dispatch");
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "program"), launch->program->handle.id);
    writer_string(map_key(&map, "kernel"), launch->kernel);
    writer_array(map_key(&map, "args"), launch->arg_count);
    for (size_t i = 0; i < launch->arg_count; i++)
        argument_write(&launch->args[i], writer);

    const clmux_range *range = launch->range;
    write_sizes(range->global, range->rank, map_key(&map, "global"));
    if (any_set(range->local, range->rank))
        write_sizes(range->local, range->rank, map_key(&map, "local"));
    if (any_set(range->offset, range->rank))
        write_sizes(range->offset, range->rank, map_key(&map, "offset"));
    return map;
}

clmux_status clmux_dispatch(clmux_connection *connection, clmux_program *program,
                            const char *kernel, const clmux_range *range, const clmux_arg *args,
                            size_t arg_count)
{
    Launch launch = {program, kernel, range, args, arg_count};
    clmux_status status = check_launch(connection, &launch);
    if (status)
        return status;
    begin_launch(connection, &launch);
    return rpc_queue(connection);
}

clmux_status clmux_dispatch_with_event(clmux_connection *connection, clmux_program *program,
                                       const char *kernel, const clmux_range *range,
                                       const clmux_arg *args, size_t arg_count, clmux_event **event)
{
    clmux_status status = event_attach(connection, event);
    if (status)
        return status;
    status = clmux_dispatch(connection, program, kernel, range, args, arg_count);
    return event_hand_over(connection, status, event);
}

clmux_status clmux_dispatch_timed(clmux_connection *connection, clmux_program *program,
                                  const char *kernel, const clmux_range *range,
                                  const clmux_arg *args, size_t arg_count, uint64_t *device_ns)
{
    Launch launch = {program, kernel, range, args, arg_count};
    clmux_status status = check_launch(connection, &launch);
    if (status)
        return status;
    if (!device_ns)
        return connection_refuse_null(connection, "device_ns");
    MapWriter map = begin_launch(connection, &launch);
    writer_bool(map_key(&map, "timing"), true);

    const Value *answer;
    if ((status = rpc_call(connection, &answer)))
        return status;
    return answer_number(answer, "device_ns", device_ns) ? CLMUX_OK : rpc_reject_answer(connection);
}
