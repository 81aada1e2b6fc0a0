#include "proto/element.h"

#include <math.h>

#include "tests/unit/support.h"

static uint64_t stored_bits(Value value, Dtype dtype)
{
    uint64_t bits = 0;
    assert_true(element_from_value(&value, dtype, &bits, &(Error){0}));
    return bits;
}

static ErrorCode refusal(Value value, Dtype dtype)
{
    char element[DTYPE_SIZE_MAX];
    Error error = {0};
    assert_false(element_from_value(&value, dtype, element, &error));
    return error.code;
}

TEST(known_halves)
{
    assert_true(half_to_double(0x0001) == 0x1p-24);
    assert_true(half_to_double(0x0400) == 0x1p-14);
    assert_true(half_to_double(0x3c01) == 1 + 0x1p-10);
    assert_true(half_to_double(0xfbff) == -65504);
    assert_true(half_to_double(0x7c00) == INFINITY);
    assert_true(isnan(half_to_double(half_from_double(NAN))));
    assert_int_equal(half_from_double(-1e300), 0xfc00);
    assert_int_equal(half_from_double(-1e-300), 0x8000);
}

TEST(every_half_and_every_tie_between_two)
{
    for (uint16_t half = 0; half < 0x7c00; half++) {
        uint16_t next = half + 1;
        double number = half_to_double(half);
        double tie = (number + (next == 0x7c00 ? 65536 : half_to_double(next))) / 2;
        assert_int_equal(half_from_double(number), half);
        assert_int_equal(half_from_double(-number), half | 0x8000);
        assert_int_equal(half_from_double(nextafter(tie, 0)), half);
        assert_int_equal(half_from_double(tie), half % 2 ? next : half);
        assert_int_equal(half_from_double(nextafter(tie, INFINITY)), next);
    }
}

TEST(integers_fit_or_are_refused)
{
    assert_int_equal(stored_bits(signed_value(-128), DTYPE_I8), 0x80);
    assert_int_equal(stored_bits(signed_value(65535), DTYPE_U16), 0xffff);
    assert_int_equal(stored_bits(float_value(-1), DTYPE_I32), 0xffffffff);
    assert_int_equal(stored_bits(signed_value(INT64_MIN), DTYPE_I64), UINT64_C(1) << 63);
    assert_int_equal(stored_bits(unsigned_value(UINT64_MAX), DTYPE_U64), UINT64_MAX);
    assert_int_equal(refusal(signed_value(-129), DTYPE_I8), ERROR_OUT_OF_RANGE);
    assert_int_equal(refusal(signed_value(128), DTYPE_I8), ERROR_OUT_OF_RANGE);
    assert_int_equal(refusal(signed_value(-1), DTYPE_U64), ERROR_OUT_OF_RANGE);
    assert_int_equal(refusal(unsigned_value(UINT64_C(1) << 63), DTYPE_I64), ERROR_OUT_OF_RANGE);
    assert_int_equal(refusal(float_value(0x1p54), DTYPE_I64), ERROR_OUT_OF_RANGE);
    assert_int_equal(refusal(float_value(0.5), DTYPE_I64), ERROR_TYPE_MISMATCH);
    assert_int_equal(refusal(string_value("1"), DTYPE_U8), ERROR_TYPE_MISMATCH);
}

TEST(an_integer_is_rounded_to_f32_once)
{
    int64_t just_past_a_tie = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    assert_int_equal(stored_bits(signed_value(just_past_a_tie), DTYPE_F32), 0x5d800001);
    assert_int_equal(stored_bits(signed_value(-just_past_a_tie), DTYPE_F32), 0xdd800001);
    assert_int_equal(stored_bits(float_value(1e39), DTYPE_F32), 0x7f800000);
}

TEST(a_complex_element_is_a_number_or_a_pair)
{
    Value one = signed_value(1);
    assert_int_equal(stored_bits(one, DTYPE_C64), 0x3f800000);
    assert_int_equal(stored_bits(ARRAY(one, float_value(-2)), DTYPE_C64), 0xc00000003f800000);
    assert_int_equal(refusal(ARRAY(one, one, one), DTYPE_C64), ERROR_TYPE_MISMATCH);
}

TEST(a_refused_list_names_the_item)
{
    Value list = ARRAY(signed_value(1), signed_value(256));
    uint8_t elements[2];
    Error error;
    assert_false(elements_from_list(value_as_list(&list), DTYPE_U8, elements, &error));
    assert_string_equal(error.message, "item 1 is 256, but u8 holds 0 to 255");
}

TEST(every_dtype_survives_a_list_at_an_odd_address)
{
    char original[1 + 8 * DTYPE_SIZE_MAX], restored[sizeof original];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof original; i++)
        original[i] = (char)(random_next(&seed) & 0xbf); /* no exponent is all ones, so no NaN */

    msgpack_zone *zone = msgpack_zone_new(1024);
    for (Dtype dtype = 0; dtype <= DTYPE_C128; dtype++) {
        Writer writer = {0};
        Value list;
        memset(restored, 0, sizeof restored);
        elements_write_list(original + 1, 8, dtype, &writer);
        assert_true(value_decode(writer.bytes, writer.length, zone, &list));
        assert_true(elements_from_list(value_as_list(&list), dtype, restored + 1, &(Error){0}));
        assert_memory_equal(restored + 1, original + 1, 8 * dtype_size(dtype));
        writer_deinit(&writer);
    }
    msgpack_zone_free(zone);
}

TEST(dtype_names)
{
    Dtype dtype;
    assert_true(dtype_parse(TEXT("Complex128"), &dtype) && dtype == DTYPE_C128);
    assert_true(dtype_parse(TEXT("S16"), &dtype) && dtype == DTYPE_I16);
    assert_true(dtype_parse((Text){"u8x", 2}, &dtype) && dtype == DTYPE_U8);
    assert_false(dtype_parse(TEXT("u8\0"), &dtype));
    assert_false(dtype_parse(TEXT("s"), &dtype));
    assert_false(dtype_parse((Text){0}, &dtype));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_halves),
        cmocka_unit_test(every_half_and_every_tie_between_two),
        cmocka_unit_test(integers_fit_or_are_refused),
        cmocka_unit_test(an_integer_is_rounded_to_f32_once),
        cmocka_unit_test(a_complex_element_is_a_number_or_a_pair),
        cmocka_unit_test(a_refused_list_names_the_item),
        cmocka_unit_test(every_dtype_survives_a_list_at_an_odd_address),
        cmocka_unit_test(dtype_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
