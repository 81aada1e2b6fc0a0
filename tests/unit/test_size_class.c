#include "daemon/core/memory/size_class.h"

#include "tests/unit/support.h"

TEST(every_class_wastes_under_an_eighth_and_has_its_own_index)
{
    unsigned previous_index = size_class_index(16);
    for (uint64_t previous = 16; previous < UINT64_C(1) << 62;) {
        uint64_t smallest = previous + 1, rounded = size_class_round(smallest);
        assert_in_range(rounded, smallest, smallest + (smallest - 1) / 8);
        assert_int_equal(size_class_round(rounded), rounded);
        assert_int_equal(size_class_index(smallest), size_class_index(rounded));
        assert_in_range(size_class_index(rounded), previous_index + 1, SIZE_CLASS_COUNT - 1);
        previous_index = size_class_index(rounded);
        previous = rounded;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_class_wastes_under_an_eighth_and_has_its_own_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
