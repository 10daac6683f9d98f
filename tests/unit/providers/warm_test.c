/* Warm interpreters through the library. test_warm.py compares them with cold ones. */
#include "support/boxes.h"

#include <sandloop/warm.h>
#include <sys/wait.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SAY_IF_WARM "import sys; print('colorsys' in sys.modules)"

static const char *const usual[] = {"python3", "-u", "-c", SAY_IF_WARM, NULL};
static const char *const variables[] = {"PYTHONUTF8=1", "MINE=1", NULL};
static const char *const modules[] = {"colorsys", NULL};
static const sl_sandbox_opts warm = {.size = sizeof warm,
                                     .warm = SL_WARM_REQUIRED,
                                     .warm_argv = usual,
                                     .warm_env = variables,
                                     .preload = modules};

/* A command starts cold if its parent keeps it waiting for 2 s. That parent may then be replaced,
 * so *stalled excuses later commands too. */
static void expect_warm(struct test_box *box, sl_exec_opts opts, bool *stalled)
{
    sl_deadline late = sl_after_ms(2000);
    const char *said = box_exec(box, opts)->out.data;

    if (sl__same(said, "False\n") && (*stalled || sl_now() >= late))
        *stalled = true;
    else
        assert_string_equal(said, "True\n");
}

static void the_check_says_what_a_sandbox_then_does(void)
{
    const struct {
        const char *const *argv;
        const char *const *env;
        const char *obstacle;
    } rows[] = {
        {usual, variables},
        {usual, LIST("MINE=0", "PYTHONUTF8=1", "MINE=1", "OTHER=2", "HOMEWORK=3")},
        {usual, NULL, "PYTHONUTF8"},
        {usual, LIST("PYTHONUTF8=1", "MINE=1", "MINE=2"), "MINE"},
        {usual, LIST("PYTHONUTF8=1", "MINE=1", "TZ=UTC"), "TZ"},
        {LIST("python3", "-c", SAY_IF_WARM), variables, "options"},
        {LIST("python3", "-u", "-B", "-c", SAY_IF_WARM), variables, "options"},
        {LIST("/usr/bin/python3", "-u", "-c", SAY_IF_WARM), variables, "interpreter"},
        {LIST("env", "python3", "-u", "-c", SAY_IF_WARM), variables, "python3"},
    };
    struct test_box box = box_open("local", NULL, warm);
    bool stalled = false;

    for (size_t i = 0; i < SL_COUNT(rows); i++) {
        sl_exec_opts opts = {.argv = rows[i].argv, .env = rows[i].env};
        sl_error err;
        sl_status rc = sl_warm_check(box.provider, &warm, rows[i].argv, rows[i].env, &err);

        assert_int_equal(rc, rows[i].obstacle ? SL_EUNSUPPORTED : SL_OK);
        if (rows[i].obstacle) {
            assert_contains(err.message, rows[i].obstacle);
            assert_string_equal(box_exec(&box, opts)->out.data, "False\n");
        } else {
            expect_warm(&box, opts, &stalled);
        }
    }
    box_close(&box);
}

static void a_command_that_is_cut_short_is_refused(void)
{
    const char *const *commands[] = {NULL,
                                     LIST("python3"),
                                     LIST("python3", "-c"),
                                     LIST("python3", "-W"),
                                     LIST("python3", "-X", "dev"),
                                     LIST("python3", ""),
                                     LIST("")};
    sl_provider *provider;
    sl_error err;

    assert_ok(sl_provider_open(&provider, NULL, NULL, soon(), &err));
    for (size_t i = 0; i < SL_COUNT(commands); i++) {
        sl_sandbox_opts opts = warm;

        opts.warm_argv = commands[i];
        assert_status(sl_sandbox_check(provider, &opts, &err), SL_EUNSUPPORTED);
        assert_status(sl_warm_check(provider, &opts, usual, variables, &err), SL_EUNSUPPORTED);
    }
    assert_ok(sl_provider_close(provider, &err));
}

static void a_timeout_spares_what_a_warm_command_left(void)
{
    struct test_box box = box_open("local", NULL, warm);
    const char *leave = SAY_IF_WARM "; import subprocess; subprocess.Popen(['sleep', '600'])";

    expect_warm(&box, (sl_exec_opts){.argv = LIST("python3", "-u", "-c", leave), .env = variables},
                &(bool){false});
    box_exec(&box, (sl_exec_opts){.shell = "setsid sleep 600 & sleep 600", .timeout_ms = 100});
    assert_int_equal(box.last->ending, SL_ENDED_TIMED_OUT);
    assert_string_equal(box_output(&box, "cat /proc/[0-9]*/comm | grep sleep"), "sleep\n");
    box_close(&box);
}

static sl_status live_once(void *provider, sl_error *err)
{
    sl_exec_opts opts = {.size = sizeof opts, .argv = usual, .env = variables, .check = true};
    sl_sandbox *box;
    sl_status rc = sl_sandbox_open(&box, provider, &warm, soon(), err);

    if (rc == SL_OK)
        rc = sl_exec(NULL, box, &opts, err);
    sl_sandbox_close(box, NULL);
    return rc;
}

static void cancelling_at_any_point_leaves_nothing(void)
{
    sl_provider *provider;
    sl_error err;

    assert_ok(sl_provider_open(&provider, NULL, NULL, soon(), &err));
    for (uint64_t round = 0; round < 40; round++) {
        sl_scope *scope;

        if (round == 20) /* before this, it is mostly the parent's start that is cut off */
            assert_ok(live_once(provider, &err));
        assert_ok(sl_scope_open(&scope, &err));
        for (int i = 0; i < 3; i++)
            assert_ok(sl_scope_spawn(scope, live_once, provider, &err));
        sl_sleep_until(sl_after_ms(round % 20));
        sl_scope_cancel(scope);
        assert_ok(sl_scope_close(scope, &err));
    }
    assert_ok(live_once(provider, &err));
    assert_ok(sl_provider_close(provider, &err));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(the_check_says_what_a_sandbox_then_does),
        task_test(a_command_that_is_cut_short_is_refused),
        task_test(a_timeout_spares_what_a_warm_command_left),
        task_test(cancelling_at_any_point_leaves_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
