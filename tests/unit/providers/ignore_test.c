#include "providers/docker/ignore.h"
#include "runtime/buffer.h"
#include "support/harness.h"

#include <regex.h>

static bool excludes(const char *rules, const char *path)
{
    struct sl__ignore ignore = {0};
    sl_error err;

    assert_ok(sl__ignore_parse(&ignore, sl__text(rules), &err));

    bool excluded = sl__ignore_excludes(&ignore, path);
    sl__arena_free(&ignore.arena);
    return excluded;
}

static void rules_mean_what_they_do_to_docker(void **state SL_UNUSED)
{
    /* The rules, a path that they exclude, and one that they do not. */
    const char *const cases[][3] = {
        {"*.md", "a.md", "docs/a.md"},
        {"*/temp*", "a/temp.txt", "a/b/temp.txt"},
        {"temp?", "temp\xC3\xA9", "temp"},
        {"**/*.go", "a.go", "a.got"},
        {"**.log", "a/b.log", "a/blog"},
        {"a/**", "a/b/c", "a"},
        {"a/**/z", "a/z/in", "a/bz"},
        {"build", "build/x/y", "builder"},
        {"/a//./b/../c/", "a/c", "a/b"},
        {"../a\n.\nb", "b", "a"},
        {"*.md\n!README*.md\nREADME-secret.md", "README-secret.md", "README.md"},
        {"a\n ! a/b ", "a/c", "a/b/c"},
        {"[a-c\\]]x", "]x", "dx"},
        {"[^\xC3\xA0-\xC3\xBF]", "a", "\xC3\xA9"},
        {"\\*", "*", "a"},
        {"#a\n #b", "#b", "#a"},
        {"\xEF\xBB\xBF"
         "a \r\n\r\n",
         "a", "A"},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        if (!excludes(cases[i][0], cases[i][1]) || excludes(cases[i][0], cases[i][2]))
            fail_msg("%s", cases[i][0]);
    }
}

static void a_bad_rule_is_named_by_its_line(void **state SL_UNUSED)
{
    const sl_bytes cases[] = {{"\n[a", 3}, {"\n[]", 3}, {"a\nb\\", 4}, {"#\n!", 3}, {"\na\0", 3}};
    struct sl__ignore ignore = {0};
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(sl__ignore_parse(&ignore, cases[i], &err), SL_ETEMPLATE);
        assert_contains(err.message, "line 2: ");
    }
    sl__arena_free(&ignore.arena);
}

static void a_folder_is_entered_only_for_an_exception(void **state SL_UNUSED)
{
    struct sl__ignore ignore = {0};
    sl_error err;

    assert_ok(sl__ignore_parse(&ignore, sl__text("*\n!*.md\n!src/*.c\n!old/a\nold"), &err));
    assert_true(sl__ignore_may_spare(&ignore, "src"));
    assert_false(sl__ignore_may_spare(&ignore, "src/deep"));
    assert_false(sl__ignore_may_spare(&ignore, "sr"));
    assert_false(sl__ignore_may_spare(&ignore, "node_modules"));
    assert_false(sl__ignore_may_spare(&ignore, "old"));
    sl__arena_free(&ignore.arena);
}

static void many_stars_do_not_backtrack(void **state SL_UNUSED)
{
    char rule[402] = {[400] = 'b'};
    char path[4000] = "";

    for (size_t i = 0; i < 400; i++)
        rule[i] = i % 2 ? 'a' : '*';
    memset(path, 'a', sizeof path - 1);
    assert_false(excludes(rule, path));
}

/* Add a random rule to `rules`, and compile the regular expression that it stands for. */
static void invent_rule(regex_t *out, struct sl__buffer *rules, uint64_t *seed)
{
    static const char *const names[][2] = {
        {"a", "a"},       {"b", "b"},       {"ab", "ab"},           {"*", "[^/]*"},  {"?", "[^/]"},
        {"a*", "a[^/]*"}, {"*b", "[^/]*b"}, {"[^a]?", "[^a/][^/]"}, {"**", "(.*/)?"}};
    struct sl__buffer expression = {0};

    sl__buffer_puts(&expression, "^");
    for (uint64_t left = 1 + random_below(seed, 3); left-- > 0;) {
        const char *const *name = names[random_below(seed, SL_COUNT(names))];
        bool spans = strcmp(name[0], "**") == 0;

        sl__buffer_printf(rules, "%s%s", name[0], left ? "/" : "\n");
        sl__buffer_printf(&expression, "%s%s", spans && !left ? ".*" : name[1],
                          left && !spans ? "/" : "");
    }
    sl__buffer_puts(&expression, "(/.*)?$");
    assert_int_equal(regcomp(out, expression.data, REG_EXTENDED | REG_NOSUB), 0);
    sl__buffer_free(&expression);
}

static void check_path(const struct sl__ignore *ignore, const regex_t expressions[3],
                       const bool spares[3], uint64_t *seed)
{
    static const char *const names[] = {"a", "b", "ab", "ba"};
    struct sl__buffer path = {0};
    bool pruned = false;

    for (int depth = 0; depth < 4; depth++) {
        bool expected = false;

        sl__buffer_printf(&path, "%s%s", depth ? "/" : "", names[random_below(seed, 4)]);
        for (size_t i = 0; i < 3; i++) {
            if (regexec(&expressions[i], path.data, 0, NULL, 0) == 0)
                expected = !spares[i];
        }
        assert_int_equal(sl__ignore_excludes(ignore, path.data), expected);
        assert_true(expected || !pruned);
        pruned = pruned || (expected && !sl__ignore_may_spare(ignore, path.data));
    }
    sl__buffer_free(&path);
}

static void any_rules_agree_with_regular_expressions(void **state SL_UNUSED)
{
    uint64_t seed = 1;
    sl_error err;

    for (int round = 0; round < 500; round++) {
        struct sl__ignore ignore = {0};
        struct sl__buffer rules = {0};
        regex_t expressions[3];
        bool spares[3];

        for (size_t i = 0; i < 3; i++) {
            spares[i] = random_below(&seed, 2);
            sl__buffer_puts(&rules, spares[i] ? "!" : "");
            invent_rule(&expressions[i], &rules, &seed);
        }
        assert_ok(sl__ignore_parse(&ignore, sl__buffer_bytes(&rules), &err));
        for (int i = 0; i < 20; i++)
            check_path(&ignore, expressions, spares, &seed);
        for (size_t i = 0; i < 3; i++)
            regfree(&expressions[i]);
        sl__buffer_free(&rules);
        sl__arena_free(&ignore.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_mean_what_they_do_to_docker),
        cmocka_unit_test(a_bad_rule_is_named_by_its_line),
        cmocka_unit_test(a_folder_is_entered_only_for_an_exception),
        cmocka_unit_test(many_stars_do_not_backtrack),
        cmocka_unit_test(any_rules_agree_with_regular_expressions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
