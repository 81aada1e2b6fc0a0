/* Checks and encodes kernel launches, with no allocation and no system call. */
#include "client/c/rpc.h"
#include "proto/element.h"

#define RANGE_RANK_MAX 3
#define VECTOR_WIDTH_MAX 16
/* Far past any device's limits, and far short of what would make a message unacceptable. */
#define ARGS_MAX 4096
#define ARG_BYTES_MAX KIB(64)

typedef struct {
    const clmux_program *program;
    const char *kernel;
    const clmux_range *range;
    const clmux_arg *args;
    size_t arg_count;
} Launch;

static clmux_status check_arg(clmux_connection *connection, const clmux_arg *arg)
{
    switch (arg->kind) {
    case CLMUX_ARG_INT:
    case CLMUX_ARG_UINT:
    case CLMUX_ARG_FLOAT:
    case CLMUX_ARG_LOCAL:
        return CLMUX_OK;
    case CLMUX_ARG_BUFFER:
        return handle_check(connection, arg->as.pointer, HANDLE_BUFFER, "the buffer");
    case CLMUX_ARG_VECTOR:
        if (!clmux_dtype_size(arg->dtype) || arg->size == 0 || arg->size > VECTOR_WIDTH_MAX)
            return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                                   "a vector needs a dtype and 1 to %d elements, not dtype %d and "
                                   "%zu elements",
                                   VECTOR_WIDTH_MAX, (int)arg->dtype, arg->size);
        return arg->as.pointer ? CLMUX_OK : connection_refuse_null(connection, "the elements");
    case CLMUX_ARG_BYTES:
        if (arg->size > ARG_BYTES_MAX)
            return connection_fail(connection, CLMUX_TOO_LARGE,
                                   "%zu bytes are too many to pass by value; use a buffer",
                                   arg->size);
        return arg->as.pointer ? CLMUX_OK : connection_refuse_null(connection, "the bytes");
    }
    return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                           "%d is no kind of argument; make one with a clmux_arg_ function",
                           (int)arg->kind);
}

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
        if ((status = check_arg(connection, &launch->args[i]))) {
            failure_format(&connection->failure, status, "args[%zu] of kernel %s: %s", i,
                           text_quote(text_of(launch->kernel)).chars, connection->failure.message);
            break;
        }
    }
    return status;
}

static Writer *tagged(Writer *writer, const char *tag)
{
    writer_map(writer, 1);
    writer_string(writer, tag);
    return writer;
}

static void write_arg(const clmux_arg *arg, Writer *writer)
{
    switch (arg->kind) {
    case CLMUX_ARG_BUFFER:
        writer_u64(tagged(writer, "buffer"), clmux_buffer_id(arg->as.pointer));
        break;
    case CLMUX_ARG_INT:
        writer_i64(writer, arg->as.i64);
        break;
    case CLMUX_ARG_UINT:
        writer_u64(writer, arg->as.u64);
        break;
    case CLMUX_ARG_FLOAT:
        writer_double(writer, arg->as.f64);
        break;
    case CLMUX_ARG_VECTOR:
        elements_write_list(arg->as.pointer, arg->size, (Dtype)arg->dtype, writer);
        break;
    case CLMUX_ARG_BYTES:
        writer_bin(tagged(writer, "bytes"), arg->as.pointer, arg->size);
        break;
    case CLMUX_ARG_LOCAL:
        writer_u64(tagged(writer, "local"), arg->size);
        break;
    }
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

static MapWriter write_launch(const Launch *launch, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "program"), clmux_program_id(launch->program));
    writer_string(map_key(&map, "kernel"), launch->kernel);
    writer_array(map_key(&map, "args"), launch->arg_count);
    for (size_t i = 0; i < launch->arg_count; i++)
        write_arg(&launch->args[i], writer);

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
    write_launch(&launch, rpc_begin(connection, RPC_NOTIFICATION, "dispatch"));
    return rpc_queue(connection);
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
    MapWriter map = write_launch(&launch, rpc_begin(connection, RPC_REQUEST, "dispatch"));
    writer_bool(map_key(&map, "timing"), true);

    const Value *answer;
    if ((status = rpc_call(connection, &answer)))
        return status;
    const Value *found = value_find(answer, "device_ns");
    Integer time;
    if (!found || !value_get_integer(found, &time))
        return rpc_reject_answer(connection);
    *device_ns = time.magnitude;
    return CLMUX_OK;
}
