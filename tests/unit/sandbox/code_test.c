/* Snippets and Python contexts, on real sandboxes. */
#include "runtime/buffer.h"
#include "support/boxes.h"
#include "support/fake_driver.h"

#include <sandloop/code.h>

#define COUNT_PROGRAMS "cat /proc/[0-9]*/comm | grep -cE '^(python3|sleep)$' || true"

static struct test_box box;
static sl_contexts *contexts;
static sl_exec_result *result;
static sl_error err;

static void set_up(void)
{
    box = box_open("local", NULL, (sl_sandbox_opts){0});
    assert_ok(sl_contexts_open(&contexts, box.box, &err));
}

static void tear_down(void)
{
    sl_contexts_close(contexts);
    sl_exec_result_free(result);
    result = NULL;
    box_close(&box);
}

static sl_context *create(sl_context_opts opts)
{
    sl_context *context;

    opts.size = sizeof opts;
    assert_ok(sl_context_create(&context, contexts, &opts, soon(), &err));
    return context;
}

static sl_status snippet(const char *language, const char *code, sl_exec_opts opts)
{
    opts.size = sizeof opts;
    sl_exec_result_free(result);
    return sl_code_run(&result, box.box, language, sl__text(code), &opts, &err);
}

static sl_status run(sl_context *context, const char *code)
{
    sl_exec_result_free(result);
    return sl_context_run(&result, context, sl__text(code), NULL, &err);
}

static const char *printed(sl_context *context, const char *code)
{
    assert_ok(run(context, code));
    return result->out.data;
}

static void each_language_runs_and_fails(void)
{
    const char *const cases[][3] = {
        {NULL, "import sys; print(42, end=sys.stdin.read() + '\\n')", "raise KeyError('oops')"},
        {"Bash", "cat\n[[ 1 ]] && echo 42", "echo oops >&2; exit 1"},
        {"perl", "print 6 * 7, qq(\\n)", "die 'oops'"},
    };

    set_up();
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(snippet(cases[i][0], cases[i][1], (sl_exec_opts){0}));
        assert_string_equal(result->out.data, "42\n");
        assert_status(snippet(cases[i][0], cases[i][2], (sl_exec_opts){0}), SL_ECODE_FAILED);
        assert_contains(err.message, "oops");
    }
    assert_status(snippet("sh", "sleep 600", (sl_exec_opts){.timeout_ms = 50}),
                  SL_ECOMMAND_TIMEOUT);
    tear_down();
}

static void what_cannot_run_says_why(void)
{
    const char *const no_path[] = {"PATH=/none", NULL};
    sl_context_opts opts = {.size = sizeof opts, .env = no_path};
    sl_context *context;

    set_up();
    assert_status(snippet("cobol", "", (sl_exec_opts){0}), SL_EUNSUPPORTED);
    assert_status(snippet("js", "", (sl_exec_opts){.env = no_path}), SL_EUNSUPPORTED);
    assert_contains(err.message, "no node");
    assert_status(snippet("sh", "", (sl_exec_opts){.cwd = "none"}), SL_EEXEC);
    assert_status(snippet("sh", "", (sl_exec_opts){.shell = "true"}), SL_EINVAL);
    assert_status(sl_context_create(&context, contexts, &opts, soon(), &err), SL_EUNSUPPORTED);
    assert_null(sl_contexts_at(contexts, 0));
    tear_down();
}

static void contexts_keep_their_own_state(void)
{
    sl_context_opts twin = {.size = sizeof twin, .name = "a"};
    sl_context *none;

    set_up();
    box_output(&box, "mkdir in; echo 'y = 7' >in/mine.py; echo 'raise SystemExit' >in/ast.py");
    sl_context *a = create((sl_context_opts){.name = "a", .cwd = "in"});
    sl_context *b = create((sl_context_opts){.env = (const char *[]){"K=v", NULL}});

    assert_string_equal(printed(a, "\357\273\277import mine\r\nx = 6\r\n"), "");
    assert_string_equal(printed(a, "x * mine.y"), "42\n");
    assert_string_equal(printed(b, "import os; os.system('echo $K'); 'x' in dir()"), "v\nFalse\n");
    assert_string_equal(printed(a, "import pickle\nclass C: pass\nbool(pickle.dumps(C()))"),
                        "True\n");
    assert_string_equal(printed(a, ""), "");

    assert_ptr_equal(sl_contexts_find(contexts, sl_context_name(b)), b);
    assert_status(sl_context_create(&none, contexts, &twin, soon(), &err), SL_EINVAL);
    sl_context_remove(a);
    assert_ptr_equal(sl_contexts_at(contexts, 0), b);
    assert_null(sl_contexts_at(contexts, 1));
    assert_string_equal(box_output(&box, COUNT_PROGRAMS), "2\n"); /* b's */
    tear_down();
}

static void a_failure_keeps_the_state_and_shows_only_the_users_frames(void)
{
    struct sl__buffer big = {0};

    set_up();
    sl_context *context = create((sl_context_opts){0});
    assert_status(run(context, "x = 1\nraise KeyError('oops')"), SL_ECODE_FAILED);
    assert_string_equal(result->err.data, "Traceback (most recent call last):\n"
                                          "  File \"<run 1>\", line 2, in <module>\n"
                                          "    raise KeyError('oops')\nKeyError: 'oops'\n");
    assert_status(run(context, "x = = 2"), SL_ECODE_FAILED);
    assert_contains(err.message, "SyntaxError");
    assert_status(run(context, "input()"), SL_ECODE_FAILED);
    assert_status(run(context, "exit(3)"), SL_ECODE_FAILED);
    assert_ok(run(context, "import os\nif os.fork(): os.wait()"));
    assert_ok(run(context, "import sys; sys.exit()"));

    sl__buffer_printf(&big, "x + len('%01000000d')", 0);
    assert_string_equal(printed(context, big.data), "1000001\n");
    sl__buffer_free(&big);
    tear_down();
}

static void a_time_limit_or_a_crash_ends_it_until_a_restart(void)
{
    sl_exec_opts brief = {.size = sizeof brief, .timeout_ms = 100};

    set_up();
    sl_context *context = create((sl_context_opts){0});
    assert_ok(run(context, "import os, time; os.system('setsid sleep 600 &')"));
    assert_status(sl_context_run(NULL, context, sl__text("time.sleep(600)"), &brief, &err),
                  SL_ECOMMAND_TIMEOUT);
    assert_string_equal(box_output(&box, COUNT_PROGRAMS), "0\n");
    assert_status(run(context, "1"), SL_ECLOSED);

    assert_ok(sl_context_restart(context, soon(), &err));
    assert_status(run(context, "import os; print('time' in dir()); os._exit(0)"), SL_ECODE_FAILED);
    assert_string_equal(result->out.data, "False\n");
    assert_status(run(context, "1"), SL_ECLOSED);
    tear_down();
}

static void a_crash_is_noticed_though_a_forked_worker_lives(void)
{
    set_up();
    assert_status(run(create((sl_context_opts){0}),
                      "import os, time\nos._exit(0) if os.fork() else time.sleep(600)"),
                  SL_ECODE_FAILED);
    assert_string_equal(box_output(&box, COUNT_PROGRAMS), "0\n");
    tear_down();
}

static sl_status run_for_ever(void *context, sl_error *failure)
{
    sl_bytes code = sl__text("import time; open('up', 'w'); time.sleep(600)");

    assert_int_equal(sl_context_run(NULL, context, code, NULL, failure), SL_ECODE_FAILED);
    return SL_OK;
}

static void a_restart_ends_a_run_that_is_under_way(void)
{
    sl_scope *scope;

    set_up();
    sl_context *context = create((sl_context_opts){0});
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, run_for_ever, context, &err));
    box_output(&box, "until [ -e up ]; do sleep 0.01; done");
    assert_ok(sl_context_restart(context, soon(), &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_string_equal(printed(context, "1"), "1\n");
    tear_down();
}

static void a_provider_without_the_capability_refuses(void)
{
    sl_provider *provider = fake_open(0, NULL);
    sl_sandbox *bare;

    assert_ok(sl_sandbox_open(&bare, provider, NULL, soon(), &err));
    assert_status(sl_code_run(NULL, bare, "sh", sl__text("true"), NULL, &err), SL_EUNSUPPORTED);
    assert_contains(err.message, "\"code\"");
    assert_status(sl_contexts_open(&contexts, bare, &err), SL_EUNSUPPORTED);
    assert_status(sl_sandbox_kill_all(bare, soon(), &err), SL_EUNSUPPORTED);
    assert_ok(sl_sandbox_close(bare, &err));
    fake_close(provider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(each_language_runs_and_fails),
        task_test(what_cannot_run_says_why),
        task_test(contexts_keep_their_own_state),
        task_test(a_failure_keeps_the_state_and_shows_only_the_users_frames),
        task_test(a_time_limit_or_a_crash_ends_it_until_a_restart),
        task_test(a_crash_is_noticed_though_a_forked_worker_lives),
        task_test(a_restart_ends_a_run_that_is_under_way),
        task_test(a_provider_without_the_capability_refuses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
