#include "proto/value.h"

#include <math.h>

#include "tests/unit/support.h"

static bool is_integer(Value value, bool negative, uint64_t magnitude)
{
    Integer integer;
    return value_get_integer(&value, &integer) && integer.negative == negative &&
           integer.magnitude == magnitude;
}

TEST(integers_in_any_encoding)
{
    assert_true(is_integer(unsigned_value(UINT64_MAX), false, UINT64_MAX));
    assert_true(is_integer(signed_value(INT64_MIN), true, UINT64_C(1) << 63));
    assert_true(is_integer(float_value(-0x1p53), true, UINT64_C(1) << 53));
    assert_true(is_integer(float_value(-0.0), false, 0));
}

TEST(what_is_no_integer)
{
    Value others[] = {float_value(0.5),      float_value(0x1p53 + 2), float_value(NAN),
                      float_value(INFINITY), string_value("1"),       {MSGPACK_OBJECT_NIL, {0}}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(value_get_integer(&others[i], &(Integer){0}));
}

TEST(conversions_refuse_rather_than_wrap)
{
    Value negative = signed_value(-1), huge = unsigned_value(UINT64_C(1) << 63);
    Error error;
    int64_t number;
    assert_false(value_to_u64(&negative, &(uint64_t){0}, &error));
    assert_string_equal(error.message, "must be an integer of 0 or more, not -1");
    assert_false(value_to_i64(&huge, &number, &error));
    assert_true(value_to_i64(&negative, &number, &error) && number == -1);
    assert_false(value_to_bool(&negative, &(bool){0}, &error));
    assert_int_equal(error.code, ERROR_INVALID_ARGUMENT);
}

TEST(keys_are_str_or_bin_and_nil_is_absent)
{
    Text bytes = TEXT("\x84\x07\x00\xa1x\x01\xc4\x01y\x02\xa1z\xc0");
    msgpack_zone *zone = msgpack_zone_new(1024);
    Value map;
    assert_true(value_decode(bytes.chars, bytes.length, zone, &map));
    assert_int_equal(value_find(&map, "x")->via.u64, 1);
    assert_int_equal(value_find(&map, "y")->via.u64, 2);
    assert_null(value_find(&map, "z"));
    assert_null(value_find(value_find(&map, "x"), "x"));
    assert_null(value_find(value_find(&map, "w"), "x"));
    msgpack_zone_free(zone);
}

TEST(a_description_is_safe_to_print)
{
    Value text = string_value("a\n"), list = ARRAY(text, text);
    assert_string_equal(value_describe(&text).chars, "\"a\\x0a\"");
    assert_string_equal(value_describe(&list).chars, "an array of 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_in_any_encoding),
        cmocka_unit_test(what_is_no_integer),
        cmocka_unit_test(conversions_refuse_rather_than_wrap),
        cmocka_unit_test(keys_are_str_or_bin_and_nil_is_absent),
        cmocka_unit_test(a_description_is_safe_to_print),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
