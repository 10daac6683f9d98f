#include "formats/utf8.h"
#include "support/harness.h"
#include "sweep/report/excerpt.h"
#include "sweep/report/text.h"

static void like_failures_share_a_sign(void **state SL_UNUSED)
{
    static const char *const cases[][2] = {
        {"Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'x'\n",
         "KeyError"},
        {"KeyError: 1\r\n\r\nDuring handling:\r\nAssertionError\r\n", "AssertionError"},
        {"json.decoder.JSONDecodeError: bad\nsecond line of it\n", "json.decoder.JSONDecodeError"},
        {"TypeError: x is not a function\n    at main.js:1:1\n\nNode.js v20.1.0\n", "TypeError"},
        {"Error: cannot find 'left'\n", "Error: cannot find '…'"},
        {"a.c:3:5: error: ‘x’ undeclared\na.c:9:1: error: other\n2 errors\n",
         "error: '…' undeclared"},
        {"error[E0425]: cannot find value `y`\n", "error[E0425]: cannot find value '…'"},
        {"first\n  it can't read 0x7f12 and won't try 12 times  \n\n",
         "it can't read N and won't try N times"},
        {"\n \n", ""},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct sl__sign sign = sl__sign_of(sl__telling_line(sl__text(cases[i][0])));

        assert_string_equal(sign.text, cases[i][1]);
    }
}

static void any_bytes_become_safe_text(void **state SL_UNUSED)
{
    static const char *const pieces[] = {
        "<", "&", "\"", "'", "`",    "=",     "\n",      "\033", "\xFF", "\xC2\x9B", "\xEF\xBF\xBF",
        "é", "‘", "’",  "7", "word", "Error", "error: ", ""};
    struct sl__buffer in = {0};
    struct sl__buffer out = {0};
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        sl__buffer_truncate(&in, 0);
        sl__buffer_truncate(&out, 0);
        for (uint64_t n = 1 + random_below(&seed, 150); n > 0; n--) {
            const char *piece = pieces[random_below(&seed, SL_COUNT(pieces))];

            sl__buffer_append(&in, piece, SL_MAX(strlen(piece), 1));
        }

        sl_bytes text = sl__buffer_bytes(&in);
        struct sl__sign sign = sl__sign_of(text);
        assert_int_equal(sl__utf8_span(sl__text(sign.text)), strlen(sign.text));
        assert_null(memchr(sl__telling_line(text).data, '\n', sl__telling_line(text).size));

        sl__xml_text(&out, text);
        assert_int_equal(strcspn(out.data, "<\033"), out.size);
        sl__csv_cell(&out, text);
        assert_int_equal(sl__utf8_span(sl__buffer_bytes(&out)), strlen(out.data));
        assert_null(strstr(out.data, "\xEF\xBF\xBF"));
        assert_null(strstr(out.data, "\xC2\x9B"));
    }
    sl__buffer_free(&in);
    sl__buffer_free(&out);
}

static void loud_passes_do_not_crowd_out_failures(void **state SL_UNUSED)
{
    struct sl__slot slots[100];

    for (size_t i = 0; i < SL_COUNT(slots); i++)
        slots[i] = (struct sl__slot){.output_size = 1000,
                                     .verdict = i < 10 ? SL_VERDICT_FAILED : SL_VERDICT_PASSED};

    struct sl__allowance roomy = sl__allowance_for(slots, SL_COUNT(slots), 100000);
    struct sl__allowance tight = sl__allowance_for(slots, SL_COUNT(slots), 19000);
    struct sl__allowance tiny = sl__allowance_for(slots, SL_COUNT(slots), 3600);
    assert_true(roomy.others == SIZE_MAX && roomy.passed == SIZE_MAX);
    assert_true(tight.others == SIZE_MAX && tight.passed == 100);
    assert_true(tiny.others == 270 && tiny.passed == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_failures_share_a_sign),
        cmocka_unit_test(any_bytes_become_safe_text),
        cmocka_unit_test(loud_passes_do_not_crowd_out_failures),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
