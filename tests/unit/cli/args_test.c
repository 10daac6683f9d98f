#include "cli/commands.h"
#include "cli/options.h"
#include "runtime/pairs.h"
#include "support/harness.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct sl__arena arena;
static struct sl__args args;
static sl_error err;

static sl_status parse(const char *const *words)
{
    sl__arena_free(&arena);
    return sl__args_parse(&args, &arena, sl__commands, words, &err);
}

static void assert_refused(const char *const *words, const char *message, const char *suggestion)
{
    assert_status(parse(words), SL_EINVAL);
    assert_contains(err.message, message);
    assert_contains(err.suggestion, suggestion);
}

static void flags_come_in_every_spelling_and_place(void **state SL_UNUSED)
{
    assert_ok(parse(WORDS("run", "--set", "a=1", "job", "--set=b=2", "-j4", "--image", "-")));
    assert_ptr_equal(args.command, &sl__run_command);
    assert_string_equal(args.operands[0], "job");
    assert_string_equal(sl__args_value(&args, &sl__image_flag), "-");
    assert_null(sl__args_value(&args, &sl__json_flag));

    const char **values = sl__args_values(&args, &sl__set_flag, 0, &arena);
    assert_int_equal(sl__strings_count(values), 2);
    assert_string_equal(values[1], "b=2");

    assert_ok(parse(WORDS("run", "--", "--help")));
    assert_string_equal(args.operands[0], "--help");
}

static void a_wrapped_program_keeps_its_own_flags(void **state SL_UNUSED)
{
    assert_ok(parse(WORDS("exec", "--root", "ls", "--json", "--", "--help")));
    assert_int_equal(sl__strings_count(args.operands), 4);
    assert_null(sl__args_value(&args, &sl__json_flag));
    assert_false(args.wants_help);
}

static void help_wins_over_mistakes(void **state SL_UNUSED)
{
    assert_ok(parse(WORDS("provider", "check", "--wrong", "-h")));
    assert_true(args.wants_help && args.command == &sl__provider_check_command);
    assert_ok(parse(WORDS("help", "run")));
    assert_true(args.wants_help && args.command == &sl__run_command);
    assert_ok(parse(WORDS("provider", "--help")));
    assert_true(args.wants_help && !args.command);
}

static void mistakes_are_named(void **state SL_UNUSED)
{
    assert_refused(WORDS("rnu"), "\"rnu\"", "Did you mean \"run\"?");
    assert_refused(WORDS("zzz"), "\"zzz\"", "The commands are run, report, ");
    assert_refused(WORDS("provider", "docter"), "\"provider docter\"", "\"doctor\"");
    assert_refused(WORDS("--json", "run"), "before `--json`", "follow the command");
    assert_refused(WORDS("run", "j", "--sample=x"), "no flag --sample", "--samples?");
    assert_refused(WORDS("run", "j", "--zzzz"), "no flag --zzzz", "run --help");
    assert_refused(WORDS("run", "j", "--out", "--json"), "`--out` needs a value", "");
    assert_non_null(sl__args_value(&args, &sl__json_flag));
    assert_refused(WORDS("run", "j", "--out="), "needs a value", "");
    assert_refused(WORDS("run", "j", "--json=no"), "takes no value", "");
    assert_refused(WORDS("run", "j", "-o", "a", "--out", "b"), "twice", "");
    assert_refused(WORDS("run", "j", "k"), "`k` is an argument too many", "");
    assert_refused(WORDS("run"), "needs an argument", "JOB");
}

static void any_words_parse_or_are_refused(void **state SL_UNUSED)
{
    static const char *const vocabulary[] = {
        "run", "exec", "provider", "check", "help", "",  "-",    "--",
        "--=", "-j",   "--json",   "--set", "-o=",  "x", "\xFF", "provider check"};
    uint64_t seed = 1;

    for (int round = 0; round < 20000; round++) {
        const char *words[7] = {0};

        for (size_t i = random_below(&seed, SL_COUNT(words)); i > 0; i--)
            words[i - 1] = vocabulary[random_below(&seed, SL_COUNT(vocabulary))];
        sl_status rc = parse(words);
        assert_true(rc == SL_OK || rc == SL_EINVAL);
        if (rc == SL_OK && args.command && !args.wants_help)
            assert_in_range(sl__strings_count(args.operands), args.command->least_operands,
                            args.command->most_operands);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_come_in_every_spelling_and_place),
        cmocka_unit_test(a_wrapped_program_keeps_its_own_flags),
        cmocka_unit_test(help_wins_over_mistakes),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(any_words_parse_or_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
