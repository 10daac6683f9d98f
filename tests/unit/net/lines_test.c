#include "net/lines.h"
#include "support/harness.h"

/* Put each line in `out`, followed by "|". */
static sl_status split(struct sl__buffer *out, sl_bytes text, size_t limit, uint64_t *seed)
{
    struct sl__json_lines lines = {.limit = limit};
    sl_status rc = SL_OK;
    sl_bytes line;

    while (rc == SL_OK && text.size > 0) {
        sl_bytes piece = {text.data, 1 + random_below(seed, text.size)};

        text = sl__bytes_after(text, piece.size);
        while ((rc = sl__json_lines_next(&line, &lines, &piece)) == SL_OK && line.size > 0)
            sl__buffer_printf(out, "%.*s|", (int)line.size, line.data);
    }
    line = sl__json_lines_rest(&lines);
    sl__buffer_append(out, line.data, line.size);
    sl__json_lines_free(&lines);
    return rc;
}

static void any_split_gives_the_same_lines(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"{\"a\":1}\r\n\r\n\n{}\n[\r2]\r\ntail\r", "{\"a\":1}|{}|[\r2]|tail"},
        {"one\ntwo\n", "one|two|"},
        {"\n\r\n", ""},
    };
    uint64_t seed = 1;

    for (size_t round = 0; round < 3000; round++) {
        const char *const *pair = cases[round % SL_COUNT(cases)];
        struct sl__buffer out = {0};

        assert_int_equal(split(&out, sl__text(pair[0]), 0, &seed), SL_OK);
        assert_string_equal(out.data, pair[1]);
        sl__buffer_free(&out);
    }
}

static void the_limit_does_not_depend_on_the_split(void **state SL_UNUSED)
{
    struct sl__buffer out = {0};
    uint64_t seed = 1;

    for (int round = 0; round < 500; round++) {
        assert_int_equal(split(&out, sl__text("1234\n1234\n1234"), 4, &seed), SL_OK);
        assert_int_equal(split(&out, sl__text("1\n12345\n1"), 4, &seed), SL_ELIMIT);
    }
    sl__buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_lines),
        cmocka_unit_test(the_limit_does_not_depend_on_the_split),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
