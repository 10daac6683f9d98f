#include "support/fake_driver.h"

#include <sandloop/hooks.h>

static struct sl__buffer trace;
static sl_scope *scope;
static sl_sandbox *sandbox;
static sl_hooks *hooks;

/* A step's name says what it does: "!" fails, "~" never ends, and "x" cancels the run. */
static sl_status step(const char *kind, const char *name, sl_error *err)
{
    sl_status rc = sl_yield();

    sl__buffer_printf(&trace, "%s%s ", kind, name);
    if (rc == SL_OK && *name == 'x')
        sl_scope_cancel(scope);
    if (rc == SL_OK && *name == '!')
        rc = sl_fail(err, SL_EFILE, "no");
    return rc;
}

static sl_status set_up(void *name, sl_sandbox *box SL_UNUSED, sl_error *err)
{
    return step("+", name, err);
}

static sl_status tear_down(void *name, sl_sandbox *box SL_UNUSED, sl_error *err)
{
    sl_status rc = step("-", name, err);

    return *(char *)name == '~' ? sl_sleep_until(SL_FOREVER) : rc;
}

static sl_status work(void *name, sl_sandbox *box, sl_error *err)
{
    assert_ptr_equal(box, sandbox);
    return step("=", name, err);
}

static sl_status run(void *name, sl_error *err)
{
    if (sl_hooks_run(hooks, sandbox, work, name, err) != SL_OK)
        sl__buffer_printf(&trace, "%s", err->status == SL_ECANCELED ? "cancelled" : err->message);
    return SL_OK;
}

static void expect_trace(const char *names, const char *work_name, const char *wanted)
{
    sl_sandbox_opts opts = {.size = sizeof opts, .cleanup_ms = strchr(names, '~') ? 200 : 0};
    char each[8][2] = {""};
    sl_provider *provider = fake_open(0, NULL);
    sl_error err;

    assert_ok(sl_sandbox_open(&sandbox, provider, &opts, soon(), &err));
    assert_ok(sl_hooks_open(&hooks, &err));
    assert_ok(sl_hooks_add(hooks, "empty", NULL, NULL, NULL, &err));
    for (size_t i = 0; names[i]; i++) {
        each[i][0] = names[i];
        assert_ok(sl_hooks_add(hooks, each[i], set_up, tear_down, each[i], &err));
    }
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, run, (void *)work_name, &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_string_equal(trace.data, wanted);

    sl_hooks_close(hooks);
    assert_ok(sl_sandbox_close(sandbox, &err));
    fake_close(provider);
    sl__buffer_free(&trace);
}

static void teardown_is_in_reverse_however_the_work_ends(void)
{
    expect_trace("ab", "w", "+a +b =w -b -a ");
    expect_trace("ab", "!", "+a +b =! -b -a no");
    assert_int_equal(fake.warnings, 0);
}

static void a_failed_set_up_skips_the_rest_and_is_torn_down(void)
{
    expect_trace("a!b", "w", "+a +! -! -a set up !: no");
    assert_int_equal(fake.warnings, 1);
}

static void teardown_outlasts_a_cancellation(void)
{
    expect_trace("axb", "w", "+a +x -x -a cancelled");
}

static void a_teardown_that_hangs_is_cut_short(void)
{
    expect_trace("~", "w", "+~ =w -~ ");
    assert_int_equal(fake.warnings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(teardown_is_in_reverse_however_the_work_ends),
        task_test(a_failed_set_up_skips_the_rest_and_is_torn_down),
        task_test(teardown_outlasts_a_cancellation),
        task_test(a_teardown_that_hangs_is_cut_short),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
