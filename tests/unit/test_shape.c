#include "proto/shape.h"

#include "proto/wire.h"
#include "tests/unit/support.h"

static void assert_parses(Value value, const char *description, uint64_t expected_count)
{
    Shape shape;
    uint64_t count;
    assert_true(shape_from_value(&value, &shape, &(Error){0}));
    assert_string_equal(shape_describe(&shape).chars, description);
    assert_true(shape_count(&shape, &count));
    assert_int_equal(count, expected_count);
}

TEST(ways_to_write_a_shape)
{
    Value two = signed_value(2);
    assert_parses(two, "[2]", 2);
    assert_parses(array_value(NULL, 0), "[]", 1);
    assert_parses(ARRAY(two, float_value(3)), "[2, 3]", 6);
    assert_parses(ARRAY(two, two, two, two, two, two, two, two), "[2, 2, 2, 2, 2, 2, 2, 2]", 256);
}

TEST(malformed_shapes)
{
    Value two = signed_value(2);
    Value malformed[] = {signed_value(-1), ARRAY(two, float_value(0.5)), ARRAY(ARRAY(two)),
                         ARRAY(two, two, two, two, two, two, two, two, two)};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(shape_from_value(&malformed[i], &(Shape){0}, &(Error){0}));
}

TEST(a_count_overflows_unless_an_extent_is_0)
{
    uint64_t count;
    assert_false(shape_count(&(Shape){3, {GIB(4), GIB(4), 1}}, &count));
    assert_true(shape_count(&(Shape){3, {GIB(4), GIB(4), 0}}, &count));
    assert_int_equal(count, 0);
}

TEST(only_extents_within_the_rank_are_compared)
{
    assert_true(shape_equal(&(Shape){1, {2, 3}}, &(Shape){1, {2, 4}}));
    assert_false(shape_equal(&(Shape){2, {2, 3}}, &(Shape){2, {2, 4}}));
    assert_false(shape_equal(&(Shape){1, {2, 1}}, &(Shape){2, {2, 1}}));
}

TEST(ranges_do_not_wrap)
{
    assert_true(range_fits(4, 0, 4));
    assert_false(range_fits(5, 0, 4));
    assert_false(range_fits(2, UINT64_MAX, 4));
    assert_true(ranges_overlap(UINT64_MAX - 1, 1, 0, UINT64_MAX));
    assert_false(ranges_overlap(0, 4, 4, 4));
    assert_false(ranges_overlap(0, 4, 2, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ways_to_write_a_shape),
        cmocka_unit_test(malformed_shapes),
        cmocka_unit_test(a_count_overflows_unless_an_extent_is_0),
        cmocka_unit_test(only_extents_within_the_rank_are_compared),
        cmocka_unit_test(ranges_do_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
