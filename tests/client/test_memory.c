/* Mappings, views, scratch memory and named buffers. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/client/support.h"

#define FRAME_COUNT (MIB(3) / sizeof(int32_t))
#define FRAMES 12

static clmux_connection *connect_other(void)
{
    clmux_connection *other;
    assert_int_equal(connect_to(usual_daemon.socket, 0, &other), CLMUX_OK);
    return other;
}

static uint64_t info_figure(clmux_buffer *buffer, const char *key)
{
    clmux_value *info;
    OK(clmux_buffer_info(gpu, buffer, &info));
    uint64_t figure = clmux_value_uint(clmux_value_get(info, key));
    clmux_value_free(info);
    return figure;
}

static int32_t *map_i32(clmux_buffer *buffer, clmux_access access)
{
    void *data;
    OK(clmux_buffer_map(gpu, buffer, access, &data));
    return data;
}

static clmux_buffer *view_i32(clmux_buffer *parent, uint64_t offset, uint64_t count)
{
    clmux_buffer *view;
    OK(clmux_buffer_view(gpu, parent, offset, CLMUX_I32, 1, &count, &view));
    return view;
}

TEST(trim_releases_a_freed_block)
{
    uint64_t released;
    OK(clmux_pool_trim(gpu, NULL));
    clmux_buffer_free(new_buffer(CLMUX_U8, MIB(1), NULL));
    OK(clmux_sync(gpu));
    OK(clmux_pool_trim(gpu, &released));
    assert_true(released >= MIB(1));
}

TEST(a_mapping_and_kernels_see_each_other)
{
    clmux_program *program = test_program();
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 2, (int32_t[]){5, 6});
    assert_int_equal(map_i32(buffer, CLMUX_READ)[1], 6);
    FAILS(clmux_buffer_map(gpu, buffer, CLMUX_READ, &(void *){0}), CLMUX_BUSY, "already mapped");
    OK(clmux_buffer_unmap(gpu, buffer));
    for (int32_t round = 1; round <= 3; round++) {
        map_i32(buffer, CLMUX_READ_WRITE)[0] *= 2;
        OK(clmux_buffer_unmap(gpu, buffer));
        OK(dispatch_add(program, buffer, 1));
    }
    OK(clmux_buffer_prefetch(gpu, buffer, CLMUX_TO_HOST));
    assert_int_equal(map_i32(buffer, CLMUX_READ)[0], 47);
    OK(clmux_buffer_unmap(gpu, buffer));

    FAILS(clmux_buffer_unmap(gpu, buffer), CLMUX_INVALID_ARGUMENT, "not mapped");
    FAILS(clmux_buffer_map(gpu, buffer, 0, &(void *){0}), CLMUX_INVALID_ARGUMENT, "access is 0");
    FAILS(clmux_buffer_prefetch(gpu, buffer, 2), CLMUX_INVALID_ARGUMENT, "side is 2");
    assert_null(map_i32(new_buffer(CLMUX_I32, 0, NULL), CLMUX_WRITE));
}

static long faults_while_writing(clmux_buffer *buffer, size_t bytes)
{
    struct rusage before, after;
    char *data = (char *)map_i32(buffer, CLMUX_WRITE);
    getrusage(RUSAGE_THREAD, &before);
    memset(data, 1, bytes);
    getrusage(RUSAGE_THREAD, &after);
    OK(clmux_buffer_unmap(gpu, buffer));
    return after.ru_minflt - before.ru_minflt;
}

TEST(a_second_mapping_reuses_the_pages_of_the_first)
{
    clmux_buffer *buffer;
    OK(clmux_buffer_create_with(gpu, CLMUX_U8, 1, &(uint64_t){MIB(1)}, NULL, CLMUX_MAPPABLE,
                                &buffer));
    long first = faults_while_writing(buffer, MIB(1));
    assert_true(faults_while_writing(buffer, MIB(1)) <= first / 8);
    assert_int_equal(info_figure(buffer, "downloaded_bytes"), 0);
    assert_int_equal(first_i32(view_i32(buffer, 8, 1)), 0x01010101);
}

TEST(a_frozen_buffer_is_not_lent_through_its_earlier_writable_pages)
{
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 1, NULL);
    *map_i32(buffer, CLMUX_WRITE) = 9;
    OK(clmux_buffer_unmap(gpu, buffer));
    OK(clmux_buffer_freeze(gpu, buffer));
    int32_t *element = map_i32(buffer, CLMUX_READ);
    assert_int_equal(syscall(SYS_getrandom, element, sizeof *element, 0), -1);
    assert_int_equal(*element, 9);
}

TEST(unmap_ends_the_mapping_behind_a_failed_command)
{
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 1, NULL);
    *map_i32(buffer, CLMUX_WRITE) = 9;
    halt_queue();
    FAILS(clmux_buffer_unmap(gpu, buffer), CLMUX_UNKNOWN_METHOD, "no.such.method");
    assert_int_equal(first_i32(buffer), 9);
}

TEST(a_mapping_without_a_descriptor_is_given_back)
{
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 1, &(int32_t){4});
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    int next = dup(STDERR_FILENO);
    close(next);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next, before.rlim_max});
    clmux_status status = clmux_buffer_map(gpu, buffer, CLMUX_READ_WRITE, &(void *){0});
    setrlimit(RLIMIT_NOFILE, &before);
    FAILS(status, CLMUX_SYSTEM_ERROR, "open files");
    assert_int_equal(first_i32(buffer), 4);
}

TEST(immutable_buffers_of_any_size_refuse_writes)
{
    int32_t *data = (int32_t *)random_bytes(MIB(1), 1);
    clmux_buffer *buffer;
    for (uint64_t count = 1; count <= MIB(1) / sizeof *data; count <<= 18) {
        OK(clmux_buffer_create_with(gpu, CLMUX_I32, 1, &count, data, CLMUX_IMMUTABLE, &buffer));
        OK(clmux_buffer_fill(gpu, buffer, 0, 1, &(int32_t){0}));
        FAILS(clmux_sync(gpu), CLMUX_PERMISSION_DENIED, "read-only");
        assert_memory_equal(map_i32(buffer, CLMUX_READ), data, count * sizeof *data);
    }
    FAILS(clmux_buffer_create_with(gpu, CLMUX_U8, 0, NULL, NULL, CLMUX_PERSIST, &buffer),
          CLMUX_INVALID_ARGUMENT, "flags is 8");
    free(data);
}

TEST(a_view_shares_its_parents_memory_and_outlives_it)
{
    clmux_buffer *parent = new_buffer(CLMUX_I32, 3000, NULL), *view = view_i32(parent, 2049, 4);
    OK(clmux_buffer_write(gpu, parent, 2049, 2, (int32_t[]){7, 8}));
    FAILS(clmux_buffer_view(gpu, parent, 2999, CLMUX_I64, 0, NULL, &(clmux_buffer *){0}),
          CLMUX_OUT_OF_RANGE, "offset 2999");
    clmux_buffer_free(parent);
    OK(dispatch_add(test_program(), view, 10));
    assert_memory_equal(map_i32(view, CLMUX_READ), ((int32_t[]){17, 8, 0, 0}), 16);

    halt_queue();
    clmux_buffer *skipped = view_i32(view, 0, 1);
    FAILS(clmux_sync(gpu), CLMUX_UNKNOWN_METHOD, "");
    FAILS(clmux_buffer_read(gpu, skipped, 0, 0, NULL), CLMUX_NOT_FOUND, "never created");
}

static clmux_buffer *scratch_i32(uint64_t count)
{
    clmux_buffer *buffer;
    OK(clmux_scratch_get(gpu, "work", CLMUX_I32, 1, &count, &buffer));
    return buffer;
}

TEST(scratch_is_reused_until_it_must_grow)
{
    clmux_buffer *buffer = scratch_i32(8);
    OK(clmux_buffer_fill(gpu, buffer, 0, 8, &(int32_t){3}));
    clmux_buffer_free(buffer);
    assert_int_equal(first_i32(scratch_i32(4)), 3);
    assert_int_equal(first_i32(scratch_i32(9)), 0);

    clmux_value *list;
    OK(clmux_scratch_list(gpu, &list));
    assert_int_equal(clmux_value_uint(clmux_value_get(clmux_value_at(list, 0), "count")), 9);
    clmux_value_free(list);
    OK(clmux_scratch_unlink(gpu, "work"));
    FAILS(clmux_scratch_unlink(gpu, "work"), CLMUX_NOT_FOUND, "work");
}

TEST(a_name_is_published_opened_listed_and_unlinked)
{
    clmux_connection *other = connect_other();
    clmux_buffer *made, *opened;
    OK(clmux_buffer_create(other, CLMUX_I32, 2, (uint64_t[]){1, 2}, (int32_t[]){3, 4}, &made));
    OK(clmux_buffer_publish(other, made, "table", CLMUX_READONLY | CLMUX_PERSIST));
    clmux_disconnect(other);

    OK(clmux_buffer_open(gpu, "table", &opened));
    assert_int_equal(clmux_buffer_dtype(opened), CLMUX_I32);
    assert_memory_equal(clmux_buffer_shape(opened), ((uint64_t[]){1, 2}), 16);
    FAILS(clmux_buffer_map(gpu, opened, CLMUX_WRITE, &(void *){0}), CLMUX_PERMISSION_DENIED, "");
    FAILS(clmux_buffer_publish(gpu, opened, "table", 0), CLMUX_ALREADY_EXISTS, "table");
    FAILS(clmux_buffer_wait(gpu, opened, 0, 0.01), CLMUX_TIMED_OUT, "version 0");

    clmux_value *list;
    OK(clmux_buffer_list(gpu, &list));
    assert_string_equal(clmux_value_string(clmux_value_get(clmux_value_at(list, 0), "name")),
                        "table");
    clmux_value_free(list);
    OK(clmux_buffer_unlink(gpu, "table"));
    FAILS(clmux_buffer_open(gpu, "table", &made), CLMUX_NOT_FOUND, "table");
    assert_null(made);
    assert_int_equal(first_i32(opened), 3);
}

TEST(a_durable_name_is_saved_and_loaded_by_another_worker)
{
    clmux_buffer *first, *second, *opened;
    OK(clmux_buffer_create(gpu, CLMUX_I32, 1, (uint64_t[]){1}, (int32_t[]){3}, &first));
    OK(clmux_buffer_create(gpu, CLMUX_I32, 1, (uint64_t[]){2}, (int32_t[]){5, 6}, &second));
    FAILS(clmux_buffer_save(gpu, NULL, NULL), CLMUX_INVALID_ARGUMENT, "NULL");
    FAILS(clmux_buffer_save(gpu, first, NULL), CLMUX_INVALID_ARGUMENT, "durable");
    OK(clmux_buffer_publish(gpu, first, "kept", CLMUX_DURABLE));
    OK(clmux_buffer_save(gpu, first, NULL));
    OK(clmux_buffer_save(gpu, second, "kept"));
    OK(clmux_buffer_fill(gpu, second, 0, 2, &(int32_t){7}));
    OK(clmux_buffer_save(gpu, NULL, "kept"));

    clmux_connection *other;
    int32_t values[2];
    OK(connect_to(NULL, CLMUX_ISOLATED, &other));
    OK(clmux_buffer_open(other, "kept", &opened));
    OK(clmux_buffer_read(other, opened, 0, 2, values));
    assert_memory_equal(values, ((int32_t[]){7, 7}), sizeof values);
    clmux_disconnect(other);
    OK(clmux_buffer_unlink(gpu, "kept"));
}

/* Frame n holds n throughout. It is written through the parent of the view that is published. */
typedef struct {
    clmux_connection *connection;
    clmux_buffer *parent;
    clmux_status status;
} Producer;

static void *produce(void *context)
{
    Producer *producer = context;
    int32_t *frame = malloc(FRAME_COUNT * sizeof *frame);
    for (int32_t number = 1; number <= FRAMES && !producer->status; number++) {
        for (size_t i = 0; i < FRAME_COUNT; i++)
            frame[i] = number;
        producer->status =
            clmux_buffer_write(producer->connection, producer->parent, 0, FRAME_COUNT, frame);
    }
    if (!producer->status)
        producer->status = clmux_sync(producer->connection);
    free(frame);
    return NULL;
}

static void follow_frames(uint64_t flags, const char *name)
{
    Producer producer = {0};
    uint64_t count = FRAME_COUNT;
    clmux_buffer *view, *opened;
    OK(connect_to(usual_daemon.socket, flags, &producer.connection));
    OK(clmux_buffer_create(producer.connection, CLMUX_I32, 1, &count, NULL, &producer.parent));
    OK(clmux_buffer_view(producer.connection, producer.parent, 0, CLMUX_I32, 1, &count, &view));
    OK(clmux_buffer_publish(producer.connection, view, name, 0));
    reconnect(&usual_daemon, flags);
    OK(clmux_buffer_open(gpu, name, &opened));
    clmux_buffer *seen = view_i32(opened, 0, count);

    pthread_t thread;
    int32_t *frame = malloc(count * sizeof *frame);
    assert_int_equal(pthread_create(&thread, NULL, produce, &producer), 0);
    while (clmux_buffer_version(seen) < FRAMES) {
        OK(clmux_buffer_wait(gpu, seen, clmux_buffer_version(seen), 60));
        OK(clmux_buffer_read(gpu, seen, 0, count, frame));
        assert_int_equal(frame[0], clmux_buffer_version(seen));
        assert_true(memcmp(frame, frame + 1, (count - 1) * sizeof *frame) == 0);
    }
    pthread_join(thread, NULL);
    OK(producer.status);
    assert_int_equal(info_figure(seen, "version"), FRAMES);
    clmux_disconnect(producer.connection);
    free(frame);
}

TEST(large_frames_are_whole_and_count_one_version_each)
{
    follow_frames(0, "staged");
    follow_frames(CLMUX_NO_STAGING, "inline");
}

TEST(a_frame_that_cannot_go_in_one_piece_is_refused)
{
    reconnect(&usual_daemon, CLMUX_NO_STAGING);
    const uint64_t bytes = MIB(64) + 1;
    char *data = calloc(1, bytes);
    clmux_buffer *buffer = new_buffer(CLMUX_U8, bytes, NULL);
    OK(clmux_buffer_publish(gpu, buffer, "huge", 0));
    FAILS(clmux_buffer_write(gpu, buffer, 0, bytes, data), CLMUX_TOO_LARGE, "CLMUX_NO_STAGING");
    assert_int_equal(info_figure(buffer, "version"), 0);
    free(data);
}

int run_memory_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(trim_releases_a_freed_block),
        CONNECTED(a_mapping_and_kernels_see_each_other),
        CONNECTED(a_second_mapping_reuses_the_pages_of_the_first),
        CONNECTED(a_frozen_buffer_is_not_lent_through_its_earlier_writable_pages),
        CONNECTED(unmap_ends_the_mapping_behind_a_failed_command),
        CONNECTED(a_mapping_without_a_descriptor_is_given_back),
        CONNECTED(immutable_buffers_of_any_size_refuse_writes),
        CONNECTED(a_view_shares_its_parents_memory_and_outlives_it),
        CONNECTED(scratch_is_reused_until_it_must_grow),
        CONNECTED(a_name_is_published_opened_listed_and_unlinked),
        CONNECTED(a_durable_name_is_saved_and_loaded_by_another_worker),
        CONNECTED(large_frames_are_whole_and_count_one_version_each),
        CONNECTED(a_frame_that_cannot_go_in_one_piece_is_refused),
    };
    return cmocka_run_group_tests_name("memory", tests, NULL, NULL);
}
