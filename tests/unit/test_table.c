#include "daemon/common/table.h"

#include "tests/unit/support.h"

TEST(random_operations_agree_with_an_array)
{
    enum {
        KEYS = 300
    };
    static char values[KEYS];
    void *expected[KEYS] = {0};
    Table table = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        uint64_t key = random_next(&seed) % KEYS;
        if (random_next(&seed) % 2) {
            assert_true(table_reserve(&table));
            table_put(&table, key, expected[key] = &values[step % KEYS]);
        } else {
            assert_ptr_equal(table_remove(&table, key), expected[key]);
            expected[key] = NULL;
        }
        size_t count = 0;
        for (key = 0; key < KEYS; key++) {
            assert_ptr_equal(table_find(&table, key), expected[key]);
            count += expected[key] != NULL;
        }
        assert_int_equal(table.count, count);
    }
    table_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_operations_agree_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
