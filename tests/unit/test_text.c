#include "proto/text.h"

#include "tests/unit/support.h"

TEST(utf8_at_its_edges)
{
    assert_true(text_is_utf8(TEXT("\0\x7f\xc2\x80\xe0\xa0\x80\xed\x9f\xbf\xf4\x8f\xbf\xbf")));
    static const char *const malformed[] = {
        "\x80",     "\xc1\xbf",  "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xed\xa0\x80",
        "\xe2\x82", "\xe2\x82x", "\xff",         "\xf4\x90\x80\x80",
    };
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(text_is_utf8(text_of(malformed[i])));
}

TEST(comparisons_go_by_length_not_by_nul)
{
    assert_true(text_is((Text){0}, ""));
    assert_false(text_is(TEXT("a\0"), "a"));
    assert_true(text_is_ignoring_case((Text){"GPUs", 3}, "gpu"));
    assert_false(text_is_ignoring_case(TEXT("gp"), "gpu"));
    assert_true(text_contains_ignoring_case("Some Device", TEXT("VICE")));
    assert_false(text_contains_ignoring_case("Some Device", TEXT("vice\0")));
}

TEST(quoting_disarms_terminal_and_direction_controls)
{
    assert_string_equal(text_quote(TEXT("\x1b[m\n\0\xff\xc3\xa9")).chars,
                        "\"\\x1b[m\\x0a\\x00\\xff\xc3\xa9\"");
    assert_string_equal(text_quote(TEXT("\xc2\x9b")).chars, "\"\\xc2\\x9b\"");
    static const unsigned char right_to_left[] = {0xe2, 0x80, 0xae};
    assert_string_equal(text_quote((Text){(const char *)right_to_left, 3}).chars,
                        "\"\\xe2\\x80\\xae\"");
}

TEST(escaped_text_fits_any_size_and_is_cut_between_characters)
{
    Text text = TEXT("\xe2\x82\xac\n\xf0\x9f\x98\x80xy\xff\xc3\xa9\x1b\x1b\x1b\x1b");
    for (size_t size = 8; size < 32; size++) {
        char out[40];
        memset(out, '#', sizeof out);
        text_escape(out, size, text);
        assert_int_equal(out[size], '#');
        assert_true(text_is_utf8(text_of(out)));
        assert_string_equal(out + strlen(out) - 3, "...");
    }
}

TEST(sizes_for_people)
{
    assert_string_equal(text_bytes(1023).chars, "1023 B");
    assert_string_equal(text_bytes(1536).chars, "1.5 KiB");
    assert_string_equal(text_bytes(UINT64_MAX).chars, "16 EiB");
}

TEST(appending_stops_at_the_end)
{
    char string[6] = "ab";
    text_append(string, sizeof string, "%d", 12345);
    text_append(string, sizeof string, "more");
    assert_string_equal(string, "ab123");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_at_its_edges),
        cmocka_unit_test(comparisons_go_by_length_not_by_nul),
        cmocka_unit_test(quoting_disarms_terminal_and_direction_controls),
        cmocka_unit_test(escaped_text_fits_any_size_and_is_cut_between_characters),
        cmocka_unit_test(sizes_for_people),
        cmocka_unit_test(appending_stops_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
