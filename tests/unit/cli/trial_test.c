/* The conformance suite must be able to fail. */
#include "cli/check/trial.h"
#include "support/harness.h"

static void wrong_output(struct trial *t)
{
    expect_shell(t, "echo right", "wrong\n");
    expect(t, false, "a later failure");
}

static void survivor(struct trial *t)
{
    expect_shell(t, "sleep 600 & echo $! >pid", "");
    expect_gone(t, "pid");
}

static void no_error(struct trial *t)
{
    trial_exec_giving(t, SL_ECOMMAND_FAILED, (sl_exec_opts){.shell = "exit 1"});
}

static void nothing(struct trial *t SL_UNUSED)
{
}

static void broken_promises_are_failures(void)
{
    static const struct check checks[] = {
        {"a", "stdout differs at byte 0", wrong_output},
        {"b", "the process in pid lives", survivor},
        {"c", "expected E3002", no_error},
        {"d", "must be refused: it was accepted", nothing, SL_CAN_SUSPEND},
    };
    sl_sandbox_opts opts = SL_SANDBOX_OPTS_INIT;
    sl_provider *provider;
    sl_error err;

    assert_ok(sl_provider_open(&provider, "host", NULL, soon(), &err));
    for (size_t i = 0; i < SL_COUNT(checks); i++) {
        assert_int_equal(check_run(&checks[i], provider, &opts, SL_CAN_SHELL, &err), CHECK_FAILED);
        assert_contains(err.message, checks[i].promise);
    }
    assert_ok(sl_provider_close(provider, &err));
}

static void stalled(struct trial *t)
{
    expect(t, t->slack > 1, "too slow");
}

static void only_a_timed_check_gets_more_slack(void)
{
    struct check check = {"a", "", stalled};
    sl_sandbox_opts opts = SL_SANDBOX_OPTS_INIT;
    sl_provider *provider;
    sl_error err;

    assert_ok(sl_provider_open(&provider, "host", NULL, soon(), &err));
    assert_int_equal(check_run(&check, provider, &opts, SL_CAN_SHELL, &err), CHECK_FAILED);
    check.is_timed = true;
    assert_int_equal(check_run(&check, provider, &opts, SL_CAN_SHELL, &err), CHECK_PASSED);
    check.run = wrong_output;
    assert_int_equal(check_run(&check, provider, &opts, SL_CAN_SHELL, &err), CHECK_FAILED);
    assert_ok(sl_provider_close(provider, &err));
}

static const struct check *timed[8];

/* The attempt's name is the index of the check in `timed`. */
static void stalled_at_first(struct trial *t)
{
    if (expect(t, t->slack > 1, "too slow"))
        timed[t->opts.attempt[0] - '0']->run(t);
}

static sl_status pass_at_second_try(void *slot, sl_error *err)
{
    const struct check **real = slot;
    char index[] = {(char)('0' + (real - timed)), '\0'};
    sl_sandbox_opts opts = {.size = sizeof opts, .attempt = index};
    struct check check = **real;
    sl_provider *provider;
    sl_error why;

    check.run = stalled_at_first;
    sl_status rc = sl_provider_open(&provider, "host", NULL, soon(), err);
    if (rc == SL_OK && check_run(&check, provider, &opts, SL_CAN_SHELL, &why) != CHECK_PASSED)
        rc = sl_fail(err, SL_ECOMMAND_FAILED, "%s: %s", check.name, why.message);
    sl_provider_close(provider, NULL);
    return rc;
}

/* They run side by side, since each waits for up to half a minute. */
static void each_timed_check_can_pass_at_its_second_try(void)
{
    const struct check *const tables[] = {output_checks, ending_checks, command_checks,
                                          file_checks,   limit_checks,  terminal_checks,
                                          library_checks};
    size_t count = 0;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (size_t i = 0; i < SL_COUNT(tables); i++) {
        for (const struct check *check = tables[i]; check->name; check++) {
            if (!check->is_timed)
                continue;
            assert_true(count < SL_COUNT(timed));
            timed[count] = check;
            assert_ok(sl_scope_spawn(scope, pass_at_second_try, &timed[count++], &err));
        }
    }
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(count, 5); /* as docs/cli.md says */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(broken_promises_are_failures),
        task_test(only_a_timed_check_gets_more_slack),
        task_test(each_timed_check_can_pass_at_its_second_try),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
