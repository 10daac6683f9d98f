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

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(broken_promises_are_failures),
        task_test(only_a_timed_check_gets_more_slack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
