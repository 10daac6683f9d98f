#include "providers/docker/reference.h"
#include "support/harness.h"

#include <regex.h>

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void names_are_split(void **state SL_UNUSED)
{
    const char *const cases[][4] = {
        {"python", "", "python", "latest"},
        {"team/a__b-c.d:3.12_X", "", "team/a__b-c.d", "3.12_X"},
        {"localhost/a", "localhost", "localhost/a", "latest"},
        {"localhost:5000", "", "localhost", "5000"},
        {"R.test:5000/a/b", "R.test:5000", "R.test:5000/a/b", "latest"},
        {"[::1]:5000/a:1", "[::1]:5000", "[::1]:5000/a", "1"},
        {"a:1@sha256:" HEX, "", "a", "sha256:" HEX},
    };
    struct sl__reference name;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(sl__reference_parse(&name, sl__text(cases[i][0]), &err));
        assert_string_equal(name.registry, cases[i][1]);
        assert_string_equal(name.repository, cases[i][2]);
        assert_string_equal(name.version, cases[i][3]);
        assert_false(name.is_id);
    }
    assert_ok(sl__reference_parse(&name, sl__text(HEX), &err));
    assert_true(name.is_id);
}

static void a_bad_name_says_which_part_is_wrong(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"", "its path"},
        {"Python", "lower-case"},
        {"a/../b", "its path"},
        {"a?b=c", "its path"},
        {"a:", "its tag"},
        {"a:1\r\n", "its tag"},
        {"a:" HEX HEX "0", "its tag"},
        {"a@sha256:12", "its digest"},
        {HEX HEX HEX HEX, "longer than 255"},
        {"https://r.test/a", "no scheme"},
        {"me:hunter2@r.test/a", "its registry"},
    };
    struct sl__reference name;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(sl__reference_parse(&name, sl__text(cases[i][0]), &err), SL_EINVAL);
        assert_contains(err.message, cases[i][1]);
        assert_null(strstr(err.message, "hunter2"));
    }
}

#define WORD "[a1]+(([._]|__|-+)[a1]+)*"
#define LABEL "[aA1-]+"
#define HOST "(" LABEL "(\\." LABEL ")+|" LABEL "(\\." LABEL ")*:1+)"
#define TAG "(:[aA1_][aA1_.-]*)?$"

static void any_text_agrees_with_the_grammar(void **state SL_UNUSED)
{
    static const char alphabet[] = "aaa11A._-/:";
    regex_t has_host;
    regex_t grammar[2];
    struct sl__reference name;
    uint64_t seed = 1;

    assert_int_equal(regcomp(&has_host, "^[^/]*[.:][^/]*/", REG_EXTENDED), 0);
    assert_int_equal(regcomp(&grammar[0], "^" WORD "(/" WORD ")*" TAG, REG_EXTENDED), 0);
    assert_int_equal(regcomp(&grammar[1], "^" HOST "(/" WORD ")+" TAG, REG_EXTENDED), 0);
    for (int round = 0; round < 50000; round++) {
        char text[10] = "";

        for (size_t i = random_below(&seed, sizeof text); i-- > 0;)
            text[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];

        const regex_t *rule = &grammar[regexec(&has_host, text, 0, NULL, 0) == 0];
        if ((sl__reference_parse(&name, sl__text(text), NULL) == SL_OK) !=
            (regexec(rule, text, 0, NULL, 0) == 0))
            fail_msg("%s", text);
    }
    regfree(&has_host);
    regfree(&grammar[0]);
    regfree(&grammar[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_split),
        cmocka_unit_test(a_bad_name_says_which_part_is_wrong),
        cmocka_unit_test(any_text_agrees_with_the_grammar),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
