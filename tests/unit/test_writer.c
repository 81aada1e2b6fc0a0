#include "proto/writer.h"

#include <stdio.h>

#include "tests/unit/support.h"

static void assert_holds_and_deinit(Writer *writer, Text expected)
{
    assert_false(writer->failed);
    assert_int_equal(writer->length, expected.length);
    assert_memory_equal(writer->bytes, expected.chars, expected.length);
    writer_deinit(writer);
}

TEST(values_take_their_shortest_form)
{
    Writer writer = {0};
    writer_array(&writer, 7);
    writer_nil(&writer);
    writer_bool(&writer, true);
    writer_u64(&writer, 256);
    writer_i64(&writer, -1);
    writer_double(&writer, 1.5);
    writer_bin(&writer, NULL, 0);
    writer_map(&writer, 0);
    assert_holds_and_deinit(&writer,
                            TEXT("\x97\xc0\xc3\xcd\1\0\xff\xcb\x3f\xf8\0\0\0\0\0\0\xc4\0\x80"));
}

TEST(text_is_repaired_to_utf8)
{
    Writer writer = {0};
    writer_text(&writer, TEXT("x\xffy\xc3\xa9\xc3"));
    assert_holds_and_deinit(&writer, TEXT("\xaax\xef\xbf\xbdy\xc3\xa9\xef\xbf\xbd"));
}

TEST(nested_maps_keep_count_while_the_buffer_moves)
{
    Writer writer = {0};
    MapWriter outer = map_begin(&writer);
    MapWriter inner = map_begin(map_key(&outer, "inner"));
    for (unsigned i = 0; i < 1000; i++) {
        char key[16];
        snprintf(key, sizeof key, "%u", i);
        writer_u64(map_key(&inner, key), i);
    }
    writer_u64(map_key(&outer, "last"), 5);

    msgpack_zone *zone = msgpack_zone_new(1024);
    Value map;
    assert_true(value_decode(writer.bytes, writer.length, zone, &map));
    assert_int_equal(value_find(value_find(&map, "inner"), "999")->via.u64, 999);
    assert_int_equal(value_find(&map, "last")->via.u64, 5);
    msgpack_zone_free(zone);
    writer_deinit(&writer);
}

TEST(a_failure_sticks_until_a_rewind)
{
    Writer writer = {0};
    writer_u64(&writer, 1);
    writer_raw(&writer, "", SIZE_MAX);
    writer_u64(&writer, 2);
    assert_true(writer.failed);
    writer_rewind(&writer, 1);
    writer_u64(&writer, 3);
    assert_holds_and_deinit(&writer, TEXT("\1\3"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_take_their_shortest_form),
        cmocka_unit_test(text_is_repaired_to_utf8),
        cmocka_unit_test(nested_maps_keep_count_while_the_buffer_moves),
        cmocka_unit_test(a_failure_sticks_until_a_rewind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
