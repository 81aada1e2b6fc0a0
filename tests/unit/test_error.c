#include "proto/error.h"

#include "tests/unit/support.h"

TEST(codes_and_names_correspond)
{
    for (ErrorCode code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++)
        assert_int_equal(error_code_parse(text_of(error_code_name(code))), code);
    assert_int_equal(error_code_parse(TEXT("from_a_later_release")), ERROR_NONE);
}

TEST(context_goes_in_front_and_the_end_is_cut_off)
{
    Error error;
    error_format(&error, ERROR_NOT_FOUND, "%s%*s", "%s", 2000, "");
    error_prepend(&error, "id %d ", 7);
    assert_int_equal(error.code, ERROR_NOT_FOUND);
    assert_memory_equal(error.message, "id 7 %s ", 8);
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
}

TEST(a_new_error_forgets_the_amounts_of_the_last)
{
    Error error = {0};
    error_set_amounts(&error, 1, 2, 3);
    assert_true(error.has_amounts);
    error_format(&error, ERROR_NOT_FOUND, "gone");
    assert_false(error.has_amounts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_and_names_correspond),
        cmocka_unit_test(context_goes_in_front_and_the_end_is_cut_off),
        cmocka_unit_test(a_new_error_forgets_the_amounts_of_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
