/* usage: test_icd GROUP [PATTERN]
 *
 * Runs one group of tests, or those of it whose names match. The group `usual` runs on any daemon.
 * The others need what tests/integration/opencl arranges for them. */
#include <stdio.h>

#include "tests/icd/support.h"

#define TESTS_MAX 256

static const char *groups[TESTS_MAX];
static struct CMUnitTest tests[TESTS_MAX];
static size_t test_count;

void test_register(const char *group, struct CMUnitTest test)
{
    if (test_count == TESTS_MAX)
        abort();
    groups[test_count] = group;
    tests[test_count++] = test;
}

static int set_up(void **state)
{
    (void)state;
    fixtures_create();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    fixtures_release();
    return 0;
}

int main(int argc, char **argv)
{
    size_t chosen = 0;
    for (size_t i = 0; argc > 1 && i < test_count; i++)
        if (strcmp(groups[i], argv[1]) == 0)
            tests[chosen++] = tests[i];
    if (chosen == 0) {
        fputs("usage: test_icd GROUP [PATTERN]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return _cmocka_run_group_tests(argv[1], tests, chosen, set_up, tear_down) ? 1 : 0;
}
