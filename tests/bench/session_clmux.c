#include <clmux.h>
#include <stdlib.h>

#include "proto/text.h"
#include "tests/bench/job.h"
#include "tests/bench/session.h"

typedef struct {
    Session session;
    clmux_connection *connection;
    clmux_program *program;
} Client;

static clmux_connection *connection_of(Session *session)
{
    return ((Client *)session)->connection;
}

static void check(Session *session, clmux_status status)
{
    if (bench.expects_losses && (status == CLMUX_DEVICE_ERROR || status == CLMUX_DISCONNECTED))
        bench_exit(BENCH_EXIT_LOST);
    if (status != CLMUX_OK)
        bench_fail("%s: %s", clmux_status_name(status),
                   clmux_error_message(connection_of(session)));
}

static void *client_create(Session *session, size_t count, uint32_t fill)
{
    uint64_t shape = count;
    clmux_buffer *buffer;
    check(session,
          clmux_buffer_create_filled(connection_of(session), CLMUX_U32, 1, &shape, &fill, &buffer));
    return buffer;
}

static void client_release(Session *session, void *buffer)
{
    (void)session;
    clmux_buffer_free(buffer);
}

static void client_launch(Session *session, void *buffer, size_t count, uint32_t steps)
{
    Client *client = (Client *)session;
    clmux_range range = {.rank = 1, .global = {count}, .local = {session->group_size}};
    clmux_arg args[] = {clmux_arg_buffer(buffer), clmux_arg_uint(steps)};
    check(session, clmux_dispatch(client->connection, client->program, JOB_KERNEL, &range, args,
                                  COUNT_OF(args)));
}

static void client_finish(Session *session)
{
    check(session, clmux_sync(connection_of(session)));
}

static void client_write(Session *session, void *buffer, HostMemory from)
{
    clmux_connection *connection = connection_of(session);
    if (from.pinned)
        check(session, clmux_buffer_write_shm(connection, buffer, 0, from.count, from.pinned, 0));
    else
        check(session, clmux_buffer_write(connection, buffer, 0, from.count, from.words));
    client_finish(session);
}

static void client_read(Session *session, void *buffer, size_t offset, HostMemory to)
{
    clmux_connection *connection = connection_of(session);
    if (to.pinned)
        check(session, clmux_buffer_read_shm(connection, buffer, offset, to.count, to.pinned, 0));
    else
        check(session, clmux_buffer_read(connection, buffer, offset, to.count, to.words));
}

static HostMemory client_pin(Session *session, size_t count)
{
    clmux_shm *shm;
    check(session, clmux_shm_create(connection_of(session), count * sizeof(uint32_t), &shm));
    return (HostMemory){clmux_shm_data(shm), count, shm};
}

static void client_close(Session *session)
{
    clmux_disconnect(connection_of(session));
    free(session);
}

Session *session_clmux(const char *socket, uint64_t flags)
{
    Client *client = bench_allocate(1, sizeof(*client));
    Session *session = &client->session;
    *session = (Session){.create = client_create,
                         .release = client_release,
                         .launch = client_launch,
                         .finish = client_finish,
                         .write = client_write,
                         .read = client_read,
                         .pin = client_pin,
                         .close = client_close};
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.socket = socket;
    options.device = bench.wanted_device;
    options.flags = flags;
    check(session, clmux_connect(&options, &client->connection));
    check(session, clmux_program_build(client->connection, job_source, NULL, &client->program));
    return session;
}

clmux_connection *session_clmux_connection(Session *session)
{
    return connection_of(session);
}

static Text text_at(const clmux_value *map, const char *key)
{
    const char *string = clmux_value_string(clmux_value_get(map, key));
    if (!string)
        bench_fail("the daemon does not give its device's %s", key);
    return text_of(string);
}

Device session_clmux_device(Session *session)
{
    const clmux_value *map =
        clmux_value_get(clmux_connection_info(connection_of(session)), "device");
    Device device = {.index = clmux_value_uint(clmux_value_get(map, "index")),
                     .compute_units = clmux_value_uint(clmux_value_get(map, "compute_units")),
                     .is_gpu = text_is(text_at(map, "type"), "gpu")};
    text_escape(device.name, sizeof(device.name), text_at(map, "name"));
    text_escape(device.platform, sizeof(device.platform), text_at(map, "platform"));
    text_escape(device.driver, sizeof(device.driver), text_at(map, "driver"));
    return device;
}

uint64_t session_clmux_status(Session *session, const char *path)
{
    clmux_value *status;
    check(session, clmux_query_status(connection_of(session), &status));
    const clmux_value *value = clmux_value_get(status, path);
    if (!value)
        bench_fail("the daemon's status has no %s", path);
    bool is_list = clmux_value_type(value) == CLMUX_TYPE_LIST;
    uint64_t number = is_list ? clmux_value_length(value) : clmux_value_uint(value);
    clmux_value_free(status);
    return number;
}

void session_clmux_compile(Session *session, const char *source)
{
    clmux_program *program;
    check(session, clmux_program_build(connection_of(session), source, NULL, &program));
    if (clmux_value_bool(clmux_value_get(clmux_program_info(program), "cached")))
        bench_fail("the daemon claims to have cached a program that it has never seen");
    clmux_program_free(program);
}
