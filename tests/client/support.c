#include "tests/client/support.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>

clmux_connection *gpu;

static char gpu_name[32];
static int descriptors_before;

static const char source[] =
    "typedef struct { int a; float b; } Pair;\n"
    "kernel void add(global int *x, int amount) { x[0] += amount; }\n"
    "kernel void echo(global float *out, long i, ulong u, float f, float4 v, Pair p,\n"
    "                 local float *room) {\n"
    "    room[3] = v.w;\n"
    "    out[0] = i; out[1] = u == ULONG_MAX; out[2] = f; out[3] = v.x + room[3];\n"
    "    out[4] = p.a; out[5] = p.b;\n"
    "}\n"
    "kernel void geometry(global int *out) {\n"
    "    if (get_group_id(0) || get_group_id(1) || get_group_id(2) ||\n"
    "        get_local_id(0) || get_local_id(1) || get_local_id(2)) return;\n"
    "    for (int d = 0; d < 3; d++) {\n"
    "        out[d] = get_global_size(d);\n"
    "        out[3 + d] = get_local_size(d);\n"
    "        out[6 + d] = get_global_id(d);\n"
    "    }\n"
    "}\n";

clmux_status connect_to(const char *socket, uint64_t flags, clmux_connection **connection)
{
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.socket = socket;
    options.flags = flags;
    if (connection == &gpu) {
        static unsigned serial;
        snprintf(gpu_name, sizeof gpu_name, "test-%u", ++serial);
        options.name = gpu_name;
    }
    return clmux_connect(&options, connection);
}

void reconnect(const Daemon *daemon, uint64_t flags)
{
    clmux_disconnect(gpu);
    OK(connect_to(daemon->socket, flags, &gpu));
}

int connected_setup(void **state)
{
    (void)state;
    descriptors_before = open_descriptors();
    reconnect(&usual_daemon, 0);
    return 0;
}

int connected_teardown(void **state)
{
    (void)state;
    spy.failing_allocation = 0;
    clmux_disconnect(gpu);
    gpu = NULL;
    assert_int_equal(open_descriptors(), descriptors_before);
    return 0;
}

void expect_at(clmux_status status, clmux_status expected, const char *words, const char *file,
               int line)
{
    if (status == expected && strstr(clmux_error_message(gpu), words))
        return;
    print_error("expected %s with \"%s\", got %s: %s\n", clmux_status_name(expected), words,
                clmux_status_name(status), clmux_error_message(gpu));
    _fail(file, line);
}

clmux_buffer *new_buffer(clmux_dtype dtype, uint64_t count, const void *data)
{
    clmux_buffer *buffer;
    OK(clmux_buffer_create(gpu, dtype, 1, &count, data, &buffer));
    return buffer;
}

clmux_program *test_program(void)
{
    clmux_program *program;
    OK(clmux_program_build(gpu, source, NULL, &program));
    return program;
}

clmux_status dispatch_add(clmux_program *program, clmux_buffer *buffer, int64_t amount)
{
    clmux_arg args[] = {clmux_arg_buffer(buffer), clmux_arg_int(amount)};
    return clmux_dispatch(gpu, program, "add", &(clmux_range){.rank = 1, .global = {1}}, args, 2);
}

int32_t first_i32(clmux_buffer *buffer)
{
    int32_t element;
    OK(clmux_buffer_read(gpu, buffer, 0, 1, &element));
    return element;
}

void halt_queue(void)
{
    OK(clmux_notify(gpu, "no.such.method", NULL, 0));
}

uint64_t client_figure(clmux_connection *observer, const char *key)
{
    clmux_value *status;
    OK(clmux_query_status(observer, &status));
    const clmux_value *clients = clmux_value_get(status, "clients");
    uint64_t figure = UINT64_MAX;
    for (size_t i = 0; i < clmux_value_length(clients); i++) {
        const clmux_value *client = clmux_value_at(clients, i);
        if (strcmp(clmux_value_string(clmux_value_get(client, "name")), gpu_name) == 0)
            figure = clmux_value_uint(clmux_value_get(client, key));
    }
    clmux_value_free(status);
    return figure;
}

unsigned char *random_bytes(size_t size, uint64_t seed)
{
    uint64_t *words = malloc(size + sizeof *words);
    assert_non_null(words);
    for (size_t i = 0; i <= size / sizeof *words; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        words[i] = seed ^ seed >> 32;
    }
    return (unsigned char *)words;
}

int open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

typedef struct {
    pthread_t id;
    ThreadWork *work;
    ThreadTask task;
    const char *complaint;
} Thread;

static void *run_thread(void *context)
{
    Thread *thread = context;
    thread->complaint = thread->work(&thread->task);
    return NULL;
}

void run_threads(size_t count, ThreadWork *work, void *shared)
{
    Thread threads[8];
    assert_in_range(count, 1, COUNT_OF(threads));
    for (size_t i = 0; i < count; i++) {
        threads[i] = (Thread){.work = work, .task = {i, shared}};
        assert_int_equal(pthread_create(&threads[i].id, NULL, run_thread, &threads[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i].id, NULL);
    for (size_t i = 0; i < count; i++)
        if (threads[i].complaint)
            fail_msg("thread %zu: %s", i, threads[i].complaint);
}
