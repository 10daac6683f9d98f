#include "sweep/template.h"

#include "formats/yaml_reader.h"
#include "support/harness.h"
#include "sweep/fence.h"

static const struct sl__value *row(struct sl__arena *arena, const char *source, const char *text)
{
    struct sl__yaml_source from = {{source, 1}, SL_EDATA};
    struct sl__value *value;
    sl_error err;

    assert_ok(sl__yaml_parse(&value, arena, sl__text(text), from, &err));
    return value;
}

/* `expected` is the text, or else the message. */
static void expect(const char *text, const char *expected)
{
    struct sl__value value = {SL_VALUE_STRING, .place = {"job", 7}, .text = sl__text(text)};
    struct sl__arena arena = {0};
    struct sl__fields fields = {
        row(&arena, "tasks", "{a: task, n: 1.50, list: [x, 2], deep: {in: [{k: v}]}}"),
        row(&arena, "samples", "{a: sample, again: '{{a}}', nothing: null}"),
        "N",
    };
    struct sl__template *template;
    struct sl__buffer got = {0};
    sl_error err;
    sl_status rc = sl__template_compile(&template, &arena, &value, &err);

    if (rc == SL_OK) {
        rc = sl__template_fill(&got, template, &fields, &err);
        assert_int_equal(sl__template_check(template, &fields, NULL), rc);
    }
    assert_string_equal(rc == SL_OK ? sl__buffer_bytes(&got).data : err.message, expected);
    sl__buffer_free(&got);
    sl__arena_free(&arena);
}

static void fields_and_filters(void **state SL_UNUSED)
{
    expect("{{a}} {{task.a}} {{n}} {{deep.in.0.k}} {{attempt.nonce}}", "sample task 1.50 v N");
    expect("{{again}}", "{{a}}");
    expect("{{list|lines}}", "x\n2");
    expect("{{list|json}} {{a|json}} {{nothing|json}}", "[\"x\",2] \"sample\" null");
}

static void other_braces_are_text(void **state SL_UNUSED)
{
    expect("{{0}} {{1,2},{3}} {{ a }} {{}} {{a|}} {{a",
           "{{0}} {{1,2},{3}} {{ a }} {{}} {{a|}} {{a");
    expect("{{{{a}} {{{a}}} {{{{{{a}}", "{{a}} {sample} {{sample");
}

static void errors_name_the_row_and_the_job(void **state SL_UNUSED)
{
    expect("{{b}}", "samples:1: the field \"b\" is missing, and job:7 has {{b}}");
    expect("{{task.again}}",
           "tasks:1: the field \"again\" is missing, and job:7 has {{task.again}}");
    expect("{{list.2}}", "tasks:1: the field \"list.2\" is missing, and job:7 has {{list.2}}");
    expect("{{deep}}", "tasks:1: the field \"deep\" is a map, and job:7 has {{deep}}");
    expect("{{a|lines}}", "samples:1: the field \"a\" is a string, and job:7 has {{a|lines}}");
    expect(
        "{{deep.in|lines}}",
        "tasks:1: the field \"deep.in\" holds more than strings, and job:7 has {{deep.in|lines}}");
    expect("{{attempt.id}}", "job:7: unknown field {{attempt.id}}");
}

static void any_text_can_be_escaped(void **state SL_UNUSED)
{
    static const char alphabet[] = "{{{}}a| ";
    uint64_t seed = 1;

    for (int round = 0; round < 3000; round++) {
        struct sl__buffer escaped = {0};
        char text[13] = "";

        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        for (const char *at = text; *at;) {
            bool pair = strncmp(at, "{{", 2) == 0;

            sl__buffer_append(&escaped, pair ? "{{{{" : at, pair ? 4 : 1);
            at += pair ? 2 : 1;
        }
        expect(escaped.data, text);
        sl__buffer_free(&escaped);
    }
}

static void the_code_in_a_chat_answer(void **state SL_UNUSED)
{
    static const char *const cases[][2] = {
        {"  no fence", "  no fence"},
        {"Try:\n```python\na\n```\nor\n```\nb\n\nc\n```\nDone.", "b\n\nc\n"},
        {"```\na\n```\n```py\ncut sho", "cut sho"},
        {"```py\r\na\r\n```\r\n", "a\r\n"},
        {"````\n```\na\n```\n````", "```\na\n```\n"},
        {"1. So:\n   ~~~\n   if a:\n       b\n   ~~~", "if a:\n    b\n"},
        {"```a``` is inline", "```a``` is inline"},
        {"```\n```", ""},
        {"```py\ndef f():\n    '''\n    ```\n    f()\n    ```\n    '''\n```\nDone.",
         "def f():\n    '''\n    ```\n    f()\n    ```\n    '''\n"},
        {"```\na\n   ```\nDone.", "a\n"},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct sl__buffer code = {0};

        assert_int_equal(sl__fenced_code(&code, sl__text(cases[i][0])), SL_OK);
        assert_string_equal(sl__buffer_bytes(&code).data, cases[i][1]);
        sl__buffer_free(&code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_and_filters),
        cmocka_unit_test(other_braces_are_text),
        cmocka_unit_test(errors_name_the_row_and_the_job),
        cmocka_unit_test(any_text_can_be_escaped),
        cmocka_unit_test(the_code_in_a_chat_answer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
