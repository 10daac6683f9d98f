#include "formats/row_lines.h"

#include "support/harness.h"

#include <stdlib.h>

/* A letter for each line: the row's field "a", or "!" if it is bad. */
static sl_status note(void *context, struct sl__row_line *line, sl_error *err SL_UNUSED)
{
    return sl__buffer_puts(context, line->row ? sl__value_get(line->row, "a")->text.data : "!");
}

static void a_bad_line_spoils_only_itself_wherever_the_cuts_fall(void **state SL_UNUSED)
{
    static const char *const kinds[][2] = {
        {"{\"a\": \"x\"}", "x"},
        {"\xEF\xBB\xBF{\"a\": \"y\"}\r", "y"},
        {"", ""},
        {" \t\r", ""},
        {"{\"a\": \"x", "!"},
        {"{\"a\": [", "!"},
        {"{} {}", "!"},
        {"7", "!"},
        {"\xFF", "!"},
    };
    uint64_t seed = 5;

    for (int round = 0; round < 500; round++) {
        struct sl__buffer input = {0}, expected = {0}, seen = {0};
        struct sl__row_lines lines = {"input", note, &seen};

        for (uint64_t left = random_below(&seed, 8); left > 0; left--) {
            const char *const *kind = kinds[random_below(&seed, SL_COUNT(kinds))];

            sl__buffer_printf(&input, "%s%s", kind[0], left > 1 || round % 2 ? "\n" : "");
            sl__buffer_puts(&expected, kind[1]);
        }
        for (size_t at = 0, size; at < input.size; at += size) {
            size = 1 + random_below(&seed, SL_MIN(input.size - at, 30));
            assert_int_equal(sl__row_lines_feed(&lines, (sl_bytes){input.data + at, size}, NULL),
                             0);
        }
        assert_int_equal(sl__row_lines_feed(&lines, sl__text(""), NULL), SL_OK);
        assert_string_equal(sl__buffer_bytes(&seen).data, sl__buffer_bytes(&expected).data);
        assert_int_equal(lines.offset, input.size);
        sl__row_lines_free(&lines);
        sl__buffer_free(&input);
        sl__buffer_free(&expected);
        sl__buffer_free(&seen);
    }
}

static void a_line_past_the_limit_is_dropped_as_it_comes(void **state SL_UNUSED)
{
    struct sl__buffer seen = {0};
    struct sl__row_lines lines = {"input", note, &seen};
    char *block = calloc(1, SL_LARGEST_ROW + 1);

    sl__row_lines_feed(&lines, (sl_bytes){block, SL_LARGEST_ROW + 1}, NULL);
    assert_int_equal(lines.held.size, 0);
    sl__row_lines_feed(&lines, sl__text("}\n{\"a\": \"x\"}\n"), NULL);
    assert_string_equal(seen.data, "!x");
    sl__buffer_free(&seen);
    free(block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_line_spoils_only_itself_wherever_the_cuts_fall),
        cmocka_unit_test(a_line_past_the_limit_is_dropped_as_it_comes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
