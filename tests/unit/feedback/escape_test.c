#include "feedback/escape.h"
#include "formats/utf8.h"
#include "support/harness.h"

static void assert_shown(const char *text, size_t columns, const char *expected)
{
    struct sl__buffer out = {0};

    assert_true(sl__escape_within(&out, text, columns) <= columns);
    assert_string_equal(sl__buffer_bytes(&out).data, expected);
    sl__buffer_free(&out);
}

static void assert_field(const char *value, const char *expected)
{
    struct sl__buffer out = {0};

    sl__escape_field(&out, "k", value);
    assert_string_equal(sl__buffer_bytes(&out).data, expected);
    sl__buffer_free(&out);
}

static void what_could_act_becomes_text(void **state SL_UNUSED)
{
    assert_shown("std::map \"é🙂\" a\\b #1", 99, "std::map \"é🙂\" a\\b #1");
    assert_shown("\033[2J\r\n\t\177", 99, "\\x1b[2J\\r\\n\\t\\x7f");
    assert_shown("\xC2\x9B \x9B \xF0\x9F", 99, "\\u009b \\x9b \\xf0\\x9f");
    /* NOLINTNEXTLINE(misc-misleading-bidirectional): such text is what is being tested */
    assert_shown("\xE2\x80\xAE \xE2\x80\xA8", 99, "\\u202e \\u2028");
    assert_shown(" ::error::x", 99, " \\x3a:error::x");
    assert_shown("a ##[error] ##vso[task]", 99, "a \\x23#[error] \\x23#vso[task]");
    assert_shown(NULL, 99, "");
}

static void long_text_is_cut_between_glyphs(void **state SL_UNUSED)
{
    assert_shown("abcdef", 6, "abcdef");
    assert_shown("abcdefg", 6, "abc...");
    assert_shown("a\033bcd", 7, "a...");
    assert_shown("語語語語", 7, "語語...");
    assert_shown("abc", 2, "..");
    assert_shown("abc", 0, "");
}

static void a_field_is_one_word_or_quoted(void **state SL_UNUSED)
{
    assert_field("HumanEval/0", " k=HumanEval/0");
    assert_field("", " k=\"\"");
    assert_field("a\" passed=1 \\\n", " k=\"a\\\" passed=1 \\\\\\n\"");
    assert_field(NULL, "");
}

static void any_bytes_give_one_line_of_text(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        size_t columns = random_below(&seed, 80);
        struct sl__buffer out = {0};
        char text[32] = "";

        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)random_below(&seed, 256);
        assert_true(sl__escape_within(&out, text, columns) <= columns);
        assert_int_equal(sl__utf8_span(sl__buffer_bytes(&out)), out.size);
        for (size_t i = 0; i < out.size; i++)
            assert_true((unsigned char)out.data[i] >= ' ' && out.data[i] != 0x7F);
        sl__buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_could_act_becomes_text),
        cmocka_unit_test(long_text_is_cut_between_glyphs),
        cmocka_unit_test(a_field_is_one_word_or_quoted),
        cmocka_unit_test(any_bytes_give_one_line_of_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
