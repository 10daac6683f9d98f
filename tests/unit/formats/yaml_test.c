#include "formats/yaml_reader.h"

#include "support/harness.h"

/* The document as JSON, or else the message. */
static sl_status convert(struct sl__buffer *out, sl_bytes text)
{
    struct sl__arena arena = {0};
    struct sl__value *value;
    sl_error err;
    sl_status rc =
        sl__yaml_parse(&value, &arena, text, (struct sl__yaml_source){{"f", 1}, SL_EJOB}, &err);

    if (rc == SL_OK)
        sl__json_value(&(struct sl__json_writer){.out = out}, NULL, value);
    else
        sl__buffer_puts(out, err.message);
    sl__arena_free(&arena);
    return rc;
}

static void expect(const char *text, sl_status status, const char *part)
{
    struct sl__buffer got = {0};

    assert_int_equal(convert(&got, sl__text(text)), status);
    assert_contains(got.data, part);
    sl__buffer_free(&got);
}

static void bare_words_have_the_types_of_json(void **state SL_UNUSED)
{
    expect("[1.50, 010, no, True, ~, '7', !!str 7, 1e3, 1.]", SL_OK,
           "[1.50,\"010\",\"no\",true,null,\"7\",\"7\",1e3,\"1.\"]");
    expect("# nothing\n", SL_OK, "null");
    expect("\xEF\xBB\xBF"
           "a: |\r\n  x\r\n  y\r\n",
           SL_OK, "{\"a\":\"x\\ny\\n\"}");
    expect("a: &x {b: [1]}\nc: *x", SL_OK, "{\"a\":{\"b\":[1]},\"c\":{\"b\":[1]}}");
}

static void errors_name_their_line(void **state SL_UNUSED)
{
    expect("a: 1\nb: 2\na: 3", SL_EJOB, "f:3: the key \"a\" is there twice");
    expect("a: 1\n---\nb: 2", SL_EJOB, "f:2: a second YAML document");
    expect("a: 1\nb: caf\xE9 x", SL_EJOB, "f:2: this is not UTF-8");
    expect("a: *x", SL_EJOB, "f:1: this alias has no anchor");
    expect("a: &x\n  b: *x", SL_EJOB, "f:2: this alias stands inside");
    expect("a: &x {}\n<<: *x", SL_EJOB, "f:2: merge keys");
    expect("a: !thing 1", SL_EJOB, "f:1: YAML tags");
}

static void nesting_is_limited(void **state SL_UNUSED)
{
    char text[2 * SL_MOST_NESTING + 3] = "";

    memset(text, '[', SL_MOST_NESTING + 1);
    memset(text + SL_MOST_NESTING + 1, ']', SL_MOST_NESTING + 1);
    expect(text, SL_ELIMIT, "nested more than 64");
    text[sizeof text - 2] = '\0';
    expect(text + 1, SL_OK, "[[]]");
}

static void aliases_are_limited(void **state SL_UNUSED)
{
    struct sl__buffer text = {0};

    sl__buffer_puts(&text, "- &a0 x\n");
    for (int i = 0; i < 40; i++)
        sl__buffer_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    expect(text.data, SL_ELIMIT, "aliases stand for more than");
    sl__buffer_free(&text);
}

static void whatever_parses_reads_the_same_from_its_json(void **state SL_UNUSED)
{
    static const char *const words[] = {"a", "b", "1",  ": ", "\n", "  ",  "- ",  "[", "]",
                                        "{", "}", ", ", "'",  "|",  "&x ", "*x ", "~", "#"};
    uint64_t seed = 1;
    int parsed = 0;

    for (int round = 0; round < 20000; round++) {
        struct sl__buffer text = {0};
        struct sl__buffer once = {0};
        struct sl__buffer twice = {0};

        for (uint64_t left = random_below(&seed, 12); left > 0; left--)
            sl__buffer_puts(&text, words[random_below(&seed, SL_COUNT(words))]);
        if (convert(&once, sl__buffer_bytes(&text)) == SL_OK) {
            assert_int_equal(convert(&twice, sl__buffer_bytes(&once)), SL_OK);
            assert_string_equal(once.data, twice.data);
            parsed++;
        }
        sl__buffer_free(&text);
        sl__buffer_free(&once);
        sl__buffer_free(&twice);
    }
    assert_true(parsed > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_words_have_the_types_of_json),
        cmocka_unit_test(errors_name_their_line),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(aliases_are_limited),
        cmocka_unit_test(whatever_parses_reads_the_same_from_its_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
