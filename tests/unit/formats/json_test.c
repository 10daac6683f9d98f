#include "formats/json_reader.h"
#include "formats/utf8.h"

#include "support/harness.h"

#include <inttypes.h>
#include <math.h>

static sl_status list_row(void *context, const struct sl__value *row,
                          struct sl__arena *arena SL_UNUSED, sl_error *err SL_UNUSED)
{
    sl__buffer_printf(context, "%" PRIu64 ":", row->place.line);
    sl__json_value(&(struct sl__json_writer){.out = context}, NULL, row);
    return sl__buffer_puts(context, " ");
}

static sl_status read_in_pieces(sl_bytes text, size_t piece, sl__row_fn on_row, void *context,
                                sl_error *err)
{
    struct sl__json_reader *reader;
    sl_status rc = sl__json_reader_open(&reader, "f", on_row, context, err);

    for (size_t size = 1; rc == SL_OK && size > 0; text = sl__bytes_after(text, size)) {
        size = SL_MIN(piece, text.size);
        rc = sl__json_reader_feed(reader, (sl_bytes){text.data, size}, err);
    }
    sl__json_reader_close(reader);
    return rc;
}

/* `expected` is the rows, each after its line, and then any message. */
static void expect(const char *text, const char *expected)
{
    for (size_t piece = 1; piece <= strlen(text) + 1; piece++) {
        struct sl__buffer got = {0};
        sl_error err;

        if (read_in_pieces(sl__text(text), piece, list_row, &got, &err) != SL_OK)
            sl__buffer_puts(&got, err.message);
        assert_string_equal(sl__buffer_bytes(&got).data, expected);
        sl__buffer_free(&got);
    }
}

static void rows_are_the_same_however_they_are_cut(void **state SL_UNUSED)
{
    expect("", "");
    expect(SL_BYTE_ORDER_MARK "{\"a\": 1}\r\n\r\n" SL_BYTE_ORDER_MARK "{}", "1:{\"a\":1} 3:{} ");
    expect("[\n {\"a\": [true,\n null]},\n {}\n]\n", "2:{\"a\":[true,null]} 4:{} ");
    expect("{\"n\": [12345678901234567890123, 1.50, -1E+2]}",
           "1:{\"n\":[12345678901234567890123,1.50,-1E+2]} ");
    expect("{\"\\u0000\": \"a\\u0000\\ud83d\\ude42\"}",
           "1:{\"\\u0000\":\"a\\u0000\xF0\x9F\x99\x82\"} ");
}

static void half_a_surrogate_pair_takes_nothing_with_it(void **state SL_UNUSED)
{
    expect("{\"a\": \"\\ud83dxy\"}", "1:{\"a\":\"?xy\"} ");
}

static void errors_name_their_line(void **state SL_UNUSED)
{
    expect("{}\n{\"a\": 1,\n\"a\": 2}", "1:{} f:3: the key \"a\" is there twice");
    expect("{}\n7\n", "1:{} f:2: a row must be an object, and this is a number");
    expect("[[]]", "f:1: a row must be an object, and this is a list");
    expect("[{},\n{}\n", "1:{} 2:{} f:2: broken JSON: the file ends in the middle of the array");
    expect("{}\n{\"a\":\n", "1:{} f:2: broken JSON: the file ends in the middle of this row");
    expect("{}\ntru", "1:{} f:2: broken JSON: invalid string in json text");
}

static void a_duplicate_among_many_keys(void **state SL_UNUSED)
{
    struct sl__buffer text = {0};
    sl_error err;

    for (int i = 0; i < 100000; i++)
        sl__buffer_printf(&text, "%c\"%d\": 0", i ? ',' : '{', i % 99999);
    sl__buffer_puts(&text, "}");
    assert_status(read_in_pieces(sl__buffer_bytes(&text), 4096, list_row, NULL, &err), SL_EDATA);
    assert_contains(err.message, "the key \"0\" is there twice");
    sl__buffer_free(&text);
}

static void an_endless_row_is_refused(void **state SL_UNUSED)
{
    static char block[64 * SL_KIB];
    struct sl__json_reader *reader;
    size_t fed = 0;
    sl_error err;

    memset(block, 'x', sizeof block);
    assert_ok(sl__json_reader_open(&reader, "f", list_row, NULL, &err));
    assert_ok(sl__json_reader_feed(reader, sl__text("{\"a\": \""), &err));
    while (sl__json_reader_feed(reader, (sl_bytes){block, sizeof block}, &err) == SL_OK)
        fed += sizeof block;
    assert_int_equal(err.status, SL_ELIMIT);
    assert_in_range(fed, SL_LARGEST_ROW - SL_MIB, SL_LARGEST_ROW + SL_MIB);
    sl__json_reader_close(reader);
}

static sl_status keep_text(void *context, const struct sl__value *row,
                           struct sl__arena *arena SL_UNUSED, sl_error *err SL_UNUSED)
{
    return sl__buffer_append(context, row->first->text.data, row->first->text.size);
}

static void any_bytes_are_written_as_json_and_text_comes_back(void **state SL_UNUSED)
{
    static const char alphabet[] = "a\"\\\n\0\x1b\x7f\xc2\x9b\xa9\xe0\xed\xa0\x80\xf0\xf4\x90\xff";
    uint64_t seed = 1;
    sl_error err;

    for (int round = 0; round < 20000; round++) {
        struct sl__buffer text = {0};
        struct sl__buffer back = {0};
        struct sl__json_writer json = {.out = &text, .pretty = round % 2};
        char raw[6];
        sl_bytes bytes = {raw, random_below(&seed, sizeof raw + 1)};

        for (size_t i = 0; i < bytes.size; i++)
            raw[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        sl__json_begin_object(&json, NULL);
        sl__json_bytes(&json, "a", bytes);
        sl__json_end_object(&json);
        assert_int_equal(sl__utf8_span(sl__buffer_bytes(&text)), text.size);
        assert_null(strpbrk(text.data, "\x1b\x7f"));
        assert_ok(read_in_pieces(sl__buffer_bytes(&text), 3, keep_text, &back, &err));
        assert_int_equal(sl__bytes_equal(sl__buffer_bytes(&back), bytes),
                         sl__utf8_span(bytes) == bytes.size);
        sl__buffer_free(&text);
        sl__buffer_free(&back);
    }
}

static void only_well_formed_characters_are_utf8(void **state SL_UNUSED)
{
    static const char *const bad[] = {"\x80",         "\xC0\xAF",         "\xE0\x9F\xBF",
                                      "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"};

    for (size_t i = 0; i < SL_COUNT(bad); i++)
        assert_int_equal(sl__utf8_character(sl__text(bad[i])), 0);
    assert_int_equal(sl__utf8_character(sl__text("\xF4\x8F\xBF\xBF")), 4);
    assert_int_equal(sl__utf8_head(sl__text("a\xE2\x82\xAC"), 3).size, 1);
    assert_int_equal(sl__utf8_tail(sl__text("\xE2\x82\xACz"), 3).size, 1);
}

static void numbers_are_short_and_exact(void **state SL_UNUSED)
{
    const double numbers[] = {0.342125, 0.1 + 0.2, -2, 1e300, NAN};
    struct sl__buffer text = {0};
    struct sl__json_writer json = {.out = &text};

    sl__json_begin_array(&json, NULL);
    for (size_t i = 0; i < SL_COUNT(numbers); i++)
        sl__json_double(&json, NULL, numbers[i]);
    sl__json_end_array(&json);
    assert_string_equal(text.data, "[0.342125,0.30000000000000004,-2,1e+300,null]");
    sl__buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_the_same_however_they_are_cut),
        cmocka_unit_test(half_a_surrogate_pair_takes_nothing_with_it),
        cmocka_unit_test(errors_name_their_line),
        cmocka_unit_test(a_duplicate_among_many_keys),
        cmocka_unit_test(an_endless_row_is_refused),
        cmocka_unit_test(any_bytes_are_written_as_json_and_text_comes_back),
        cmocka_unit_test(only_well_formed_characters_are_utf8),
        cmocka_unit_test(numbers_are_short_and_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
