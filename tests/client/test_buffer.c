/* Small buffers, and raw calls on them. */
#include "tests/client/support.h"

TEST(every_dtype_is_written_filled_and_read)
{
    for (clmux_dtype dtype = CLMUX_U8; dtype <= CLMUX_C128; dtype++) {
        size_t size = clmux_dtype_size(dtype);
        /* Negative where there is a sign, and a NaN in no format. */
        unsigned char element[16], model[5 * 16], back[5 * 16];
        for (size_t i = 0; i < sizeof element; i++)
            element[i] = (unsigned char)(0xb1 + i);
        unsigned char *data = random_bytes(2 * size, dtype);
        clmux_buffer *filled, *buffer = new_buffer(dtype, 5, NULL);
        OK(clmux_buffer_create_filled(gpu, dtype, 0, NULL, element, &filled));
        OK(clmux_buffer_write(gpu, buffer, 1, 2, data));
        OK(clmux_buffer_fill(gpu, buffer, 3, 1, element));
        OK(clmux_buffer_copy(gpu, buffer, 4, filled, 0, 1));
        OK(clmux_buffer_read(gpu, buffer, 0, 5, back));

        memset(model, 0, size);
        memcpy(model + size, data, 2 * size);
        memcpy(model + 3 * size, element, size);
        memcpy(model + 4 * size, element, size);
        assert_memory_equal(back, model, 5 * size);
        free(data);

        clmux_dtype parsed;
        assert_true(clmux_dtype_parse(clmux_dtype_name(dtype), &parsed));
        assert_int_equal(parsed, clmux_buffer_dtype(buffer));
    }
}

TEST(handle_and_daemon_agree_on_the_shape)
{
    const uint64_t shape[] = {2, 3, 4};
    clmux_buffer *buffer;
    clmux_value *info;
    OK(clmux_buffer_create(gpu, CLMUX_F16, 3, shape, NULL, &buffer));
    assert_int_equal(clmux_buffer_rank(buffer), 3);
    assert_int_equal(clmux_buffer_count(buffer), 24);
    assert_memory_equal(clmux_buffer_shape(buffer), shape, sizeof shape);
    OK(clmux_buffer_info(gpu, buffer, &info));
    reconnect(&usual_daemon, 0);
    assert_int_equal(clmux_value_uint(clmux_value_get(info, "bytes")), 48);
    assert_int_equal(clmux_value_uint(clmux_value_at(clmux_value_get(info, "shape"), 2)), 4);
    clmux_value_free(info);
}

TEST(empty_buffers_work_and_their_reads_wait)
{
    clmux_buffer *empty = new_buffer(CLMUX_F32, 0, "");
    OK(clmux_buffer_write(gpu, empty, 0, 0, NULL));
    OK(clmux_buffer_fill(gpu, empty, 0, 0, &(float){1}));
    OK(clmux_buffer_copy(gpu, empty, 0, empty, 0, 0));
    OK(clmux_buffer_read(gpu, empty, 0, 0, NULL));
    halt_queue();
    FAILS(clmux_buffer_read(gpu, empty, 0, 0, NULL), CLMUX_UNKNOWN_METHOD, "no.such.method");
}

TEST(ranges_past_the_end_change_nothing)
{
    int32_t data[] = {1, 2, 3}, other[] = {7, 7, 7};
    clmux_buffer *buffer = new_buffer(CLMUX_I32, 3, data);
    FAILS(clmux_buffer_write(gpu, buffer, 1, 3, other), CLMUX_OUT_OF_RANGE, "which has 3");
    FAILS(clmux_buffer_write(gpu, buffer, UINT64_MAX, 2, other), CLMUX_OUT_OF_RANGE, "offset");
    FAILS(clmux_buffer_fill(gpu, buffer, 0, 4, other), CLMUX_OUT_OF_RANGE, "4 elements");
    FAILS(clmux_buffer_copy(gpu, buffer, 0, buffer, 2, 2), CLMUX_OUT_OF_RANGE, "src");
    FAILS(clmux_buffer_copy(gpu, buffer, 2, buffer, 0, 2), CLMUX_OUT_OF_RANGE, "dst");
    FAILS(clmux_buffer_read(gpu, buffer, 4, 0, other), CLMUX_OUT_OF_RANGE, "offset 4");
    OK(clmux_buffer_read(gpu, buffer, 0, 3, other));
    assert_memory_equal(other, data, sizeof data);
}

TEST(bad_creations_are_refused)
{
    const uint64_t huge[] = {UINT64_C(1) << 31, UINT64_C(1) << 31, 8};
    clmux_buffer *buffer = new_buffer(CLMUX_U8, 1, NULL);
    FAILS(clmux_buffer_create(gpu, 99, 0, NULL, NULL, &buffer), CLMUX_INVALID_ARGUMENT, "99");
    assert_null(buffer);
    FAILS(clmux_buffer_create(gpu, CLMUX_U8, 9, huge, NULL, &buffer), CLMUX_INVALID_ARGUMENT, "9");
    FAILS(clmux_buffer_create(gpu, CLMUX_U8, 3, huge, NULL, &buffer), CLMUX_TOO_LARGE, ", 8]");
    FAILS(clmux_buffer_create(gpu, CLMUX_F64, 2, huge, NULL, &buffer), CLMUX_TOO_LARGE, "f64");
    assert_int_equal(client_figure(gpu, "objects"), 1);
}

TEST(freeing_gives_back_objects_and_ids)
{
    for (int i = 0; i < 1000; i++)
        clmux_buffer_free(new_buffer(CLMUX_U8, 100, NULL));
    clmux_program_free(test_program());
    assert_int_equal(clmux_buffer_id(new_buffer(CLMUX_U8, 1, NULL)), 1);
    assert_int_equal(client_figure(gpu, "objects"), 1);
}

TEST(raw_calls_reach_the_librarys_objects)
{
    static const char fill[] = "\x82\xa2id\x01\xa5value\xfb"; /* {"id": 1, "value": -5} */
    static const char list[] = "\x82\xa2id\x01\xa2\x61s\xa4list";
    assert_int_equal(clmux_buffer_id(new_buffer(CLMUX_I8, 2, NULL)), 1);
    clmux_value *result;
    OK(clmux_notify(gpu, "buffer.fill", fill, sizeof fill - 1));
    OK(clmux_call(gpu, "buffer.read", list, sizeof list - 1, &result));
    assert_int_equal(clmux_value_int(clmux_value_at(clmux_value_get(result, "data"), 1)), -5);
    clmux_value_free(result);

    static const char shm[] = "\x81\xa5\x62ytes\x40";
    int before = open_descriptors();
    OK(clmux_call(gpu, "shm.create", shm, sizeof shm - 1, NULL));
    assert_int_equal(open_descriptors(), before);
    assert_int_equal(client_figure(gpu, "shm_bytes"), 64);
}

TEST(broken_raw_arguments_do_not_cost_the_connection)
{
    const char *broken[] = {"\x81\xa1k", "\x80\x80", "\x90", "\xc1", "\x01"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        FAILS(clmux_notify(gpu, "free", broken[i], strlen(broken[i])), CLMUX_INVALID_ARGUMENT,
              "one msgpack map");
    FAILS(clmux_notify(gpu, "sync", NULL, 0), CLMUX_INVALID_ARGUMENT, "clmux_sync");

    /* On one side of the limit the daemon refuses the key, on the other the library the depth. */
    unsigned char nested[64] = {0x81, 0xa1, 'k'};
    const clmux_value *limit = clmux_value_get(clmux_connection_info(gpu), "limits.message_depth");
    size_t arrays = clmux_value_uint(limit) - 3;
    memset(nested + 3, 0x91, arrays);
    FAILS(clmux_call(gpu, "status", nested, arrays + 4, NULL), CLMUX_INVALID_ARGUMENT, "k");
    nested[3 + arrays] = 0x91;
    FAILS(clmux_call(gpu, "status", nested, arrays + 5, NULL), CLMUX_TOO_LARGE, "depth");
    OK(clmux_sync(gpu));
}

int run_buffer_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(every_dtype_is_written_filled_and_read),
        CONNECTED(handle_and_daemon_agree_on_the_shape),
        CONNECTED(empty_buffers_work_and_their_reads_wait),
        CONNECTED(ranges_past_the_end_change_nothing),
        CONNECTED(bad_creations_are_refused),
        CONNECTED(freeing_gives_back_objects_and_ids),
        CONNECTED(raw_calls_reach_the_librarys_objects),
        CONNECTED(broken_raw_arguments_do_not_cost_the_connection),
    };
    return cmocka_run_group_tests_name("buffer", tests, NULL, NULL);
}
