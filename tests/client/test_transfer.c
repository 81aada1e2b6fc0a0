/* Large arrays by every route, shared memory, and staging under a budget. */
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/client/support.h"

#define BUDGET MIB(16)

static Daemon frugal_daemon;

static void assert_holds(clmux_buffer *buffer, uint64_t offset, size_t bytes, const void *expected)
{
    unsigned char *back = malloc(bytes + 1);
    back[bytes] = 0x5a;
    OK(clmux_buffer_read(gpu, buffer, offset, bytes / clmux_dtype_size(clmux_buffer_dtype(buffer)),
                         back));
    assert_true(memcmp(back, expected, bytes) == 0);
    assert_int_equal(back[bytes], 0x5a);
    free(back);
}

/* Sizes lie around the changes of route, of chunk and of the ring's lap. */
static void move_many_sizes(clmux_dtype dtype)
{
    const uint64_t sizes[] = {KIB(16), KIB(256), KIB(512), MIB(1), MIB(2), MIB(4), MIB(9) + KIB(3)};
    const size_t total = MIB(10), size = clmux_dtype_size(dtype);
    unsigned char *model = random_bytes(total, 5), *fresh = random_bytes(total, 6);
    clmux_buffer *buffer = new_buffer(dtype, total / size, NULL);
    for (uint64_t start = 0; start < total; start += KIB(256))
        OK(clmux_buffer_write(gpu, buffer, start / size, KIB(256) / size, model + start));
    for (size_t step = 0; step < 3 * COUNT_OF(sizes); step++) {
        uint64_t count = sizes[step / 3] / size + step % 3 - 1, offset = 1 + step * 37;
        OK(clmux_buffer_write(gpu, buffer, offset, count, fresh + step));
        memcpy(model + offset * size, fresh + step, count * size);
        assert_holds(buffer, offset - 1, count * size, model + (offset - 1) * size);
        assert_holds(buffer, offset + count - 1, 2 * size, model + (offset + count - 1) * size);
    }
    assert_holds(buffer, 0, total, model);
    free(model);
    free(fresh);
}

TEST(staged_transfers_match_a_model)
{
    move_many_sizes(CLMUX_U8);
    move_many_sizes(CLMUX_C128);
    assert_int_equal(client_figure(gpu, "shm_bytes"), MIB(8));
}

TEST(inline_transfers_match_a_model)
{
    reconnect(&usual_daemon, CLMUX_NO_STAGING);
    move_many_sizes(CLMUX_F32);
    assert_int_equal(client_figure(gpu, "shm_bytes"), 0);
}

TEST(arrays_past_the_inline_limit_use_threads_and_bounded_staging)
{
    const size_t bytes = MIB(70) + 2;
    unsigned char *data = random_bytes(bytes, 7);
    setenv("CLMUX_COPY_THREADS", "5", 1);
    spy.threads = spy.threads_with_signals = 0;
    clmux_buffer *buffer = new_buffer(CLMUX_U16, bytes / 2, data);
    assert_holds(buffer, 0, bytes, data);
    assert_int_equal(spy.threads, 8);
    assert_int_equal(spy.threads_with_signals, 0);
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(0, sizeof cores, &cores), 0);
    assert_int_equal(client_figure(gpu, "shm_bytes"), CPU_COUNT(&cores) < 4 ? MIB(8) : MIB(32));

    FAILS(clmux_buffer_write(gpu, buffer, 1, bytes / 2, data), CLMUX_OUT_OF_RANGE, "offset 1");
    halt_queue();
    FAILS(clmux_buffer_write(gpu, buffer, 1, bytes / 2 - 1, data), CLMUX_UNKNOWN_METHOD, "");
    unsetenv("CLMUX_COPY_THREADS");
    reconnect(&usual_daemon, CLMUX_NO_STAGING);
    assert_holds(new_buffer(CLMUX_U16, bytes / 2, data), 0, bytes, data);
    free(data);
}

TEST(shared_memory_is_written_and_read_in_place)
{
    clmux_shm *shm;
    OK(clmux_shm_create(gpu, 40, &shm));
    assert_int_equal(clmux_shm_size(shm), 40);
    int32_t *view = clmux_shm_data(shm);
    view[1] = 11;
    view[2] = 22;
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 3, (int32_t[]){1, 2, 3});
    OK(clmux_buffer_write_shm(gpu, buffer, 1, 2, shm, 4));
    OK(clmux_buffer_read_shm(gpu, buffer, 0, 3, shm, 28));
    const int32_t expected[] = {0, 11, 22, 0, 0, 0, 0, 1, 11, 22};
    assert_memory_equal(view, expected, sizeof expected);
    FAILS(clmux_buffer_read_shm(gpu, buffer, 0, 3, shm, 29), CLMUX_OUT_OF_RANGE, "shm_offset 29");
    FAILS(clmux_buffer_write_shm(gpu, buffer, 0, 1, shm, SIZE_MAX), CLMUX_OUT_OF_RANGE, "has 40");

    OK(clmux_buffer_write_shm(gpu, buffer, 0, 1, shm, 8));
    clmux_shm_free(shm);
    assert_int_equal(first_i32(buffer), 22);
    assert_int_equal(client_figure(gpu, "shm_bytes"), 0);
}

TEST(transfers_go_inline_when_descriptors_run_out)
{
    unsigned char *data = random_bytes(MIB(3), 8);
    clmux_buffer *buffer = new_buffer(CLMUX_U8, MIB(3), NULL);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    int next = dup(STDERR_FILENO);
    close(next);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next, before.rlim_max});
    clmux_shm *shm;
    clmux_status created = clmux_shm_create(gpu, 1, &shm);
    clmux_status written = clmux_buffer_write(gpu, buffer, 0, MIB(3), data);
    setrlimit(RLIMIT_NOFILE, &before);
    FAILS(created, CLMUX_SYSTEM_ERROR, "open files");
    OK(written);
    assert_int_equal(client_figure(gpu, "shm_bytes"), 0);
    assert_holds(buffer, 0, MIB(3), data);
    free(data);
}

/* Leaves half the budget in a buffer, and some of the rest in staging memory. */
static clmux_buffer *use_half_the_budget(const unsigned char *data)
{
    reconnect(&frugal_daemon, 0);
    clmux_buffer *buffer = new_buffer(CLMUX_U8, BUDGET / 2, data);
    assert_int_equal(client_figure(gpu, "shm_bytes"), BUDGET / 4);
    return buffer;
}

static void create_raw(uint32_t bytes)
{
    char arguments[] = "\x82\xa5\x64type\xa2u8\xa5shape\xce....";
    for (size_t i = 0; i < 4; i++)
        arguments[sizeof arguments - 2 - i] = (char)(bytes >> 8 * i);
    OK(clmux_call(gpu, "buffer.create", arguments, sizeof arguments - 1, NULL));
}

TEST(staging_leaves_the_whole_budget_to_the_caller)
{
    unsigned char *data = random_bytes(BUDGET, 9);
    for (int way = 0; way < 4; way++) {
        clmux_buffer *first = use_half_the_budget(data);
        clmux_shm *shm;
        if (way == 0) {
            assert_holds(new_buffer(CLMUX_U8, BUDGET / 2, data + 1), 0, BUDGET / 2, data + 1);
        } else if (way == 1) {
            OK(clmux_shm_create(gpu, BUDGET / 2, &shm));
        } else if (way == 2) {
            create_raw(BUDGET / 2);
        } else {
            create_raw(BUDGET / 4);
            new_buffer(CLMUX_U8, BUDGET / 4, NULL);
        }
        assert_holds(first, 0, BUDGET / 2, data);
        assert_int_equal(client_figure(gpu, "live_bytes") + client_figure(gpu, "shm_bytes"),
                         BUDGET);
        assert_string_equal(clmux_error_message(gpu), "");
    }
    free(data);
}

TEST(quota_error_counts_only_the_callers_memory)
{
    unsigned char *data = random_bytes(BUDGET, 10);
    use_half_the_budget(data);
    clmux_buffer *buffer;
    FAILS(clmux_buffer_create(gpu, CLMUX_U8, 1, &(uint64_t){BUDGET / 2 + 1}, data, &buffer),
          CLMUX_QUOTA_EXCEEDED, "");
    assert_null(buffer);
    assert_int_equal(clmux_value_uint(clmux_value_get(clmux_error_details(gpu), "used")),
                     BUDGET / 2);
    assert_int_equal(client_figure(gpu, "objects"), 1);
    free(data);
}

TEST(staging_gives_way_to_scratch_and_to_memory_that_a_view_keeps)
{
    unsigned char *data = random_bytes(BUDGET, 11);
    for (int way = 0; way < 2; way++) {
        clmux_buffer *first = use_half_the_budget(data), *other;
        if (way == 0) {
            OK(clmux_scratch_get(gpu, "work", CLMUX_U8, 1, &(uint64_t){BUDGET / 2}, &other));
        } else {
            OK(clmux_buffer_view(gpu, first, 0, CLMUX_U8, 0, NULL, &other));
            clmux_buffer_free(first);
            new_buffer(CLMUX_U8, BUDGET / 2, NULL);
        }
        assert_int_equal(client_figure(gpu, "live_bytes"), BUDGET);
    }
    free(data);
}

TEST(a_named_buffer_moves_in_one_piece_with_no_room_for_staging)
{
    unsigned char *data = random_bytes(BUDGET, 12);
    reconnect(&frugal_daemon, 0);
    clmux_buffer *buffer = new_buffer(CLMUX_U8, BUDGET - MIB(4), NULL);
    OK(clmux_buffer_publish(gpu, buffer, "frame", 0));
    OK(clmux_buffer_write(gpu, buffer, 0, BUDGET - MIB(4), data));
    assert_holds(buffer, 0, BUDGET - MIB(4), data);
    assert_int_equal(clmux_buffer_version(buffer), 1);
    free(data);
}

static int start_frugal_daemon(void **state)
{
    (void)state;
    daemon_start(&frugal_daemon, "frugal", "16M");
    return 0;
}

static int stop_frugal_daemon(void **state)
{
    (void)state;
    daemon_stop(&frugal_daemon);
    return 0;
}

int run_transfer_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(staged_transfers_match_a_model),
        CONNECTED(inline_transfers_match_a_model),
        CONNECTED(arrays_past_the_inline_limit_use_threads_and_bounded_staging),
        CONNECTED(shared_memory_is_written_and_read_in_place),
        CONNECTED(transfers_go_inline_when_descriptors_run_out),
        CONNECTED(staging_leaves_the_whole_budget_to_the_caller),
        CONNECTED(quota_error_counts_only_the_callers_memory),
        CONNECTED(staging_gives_way_to_scratch_and_to_memory_that_a_view_keeps),
        CONNECTED(a_named_buffer_moves_in_one_piece_with_no_room_for_staging),
    };
    return cmocka_run_group_tests_name("transfer", tests, start_frugal_daemon, stop_frugal_daemon);
}
