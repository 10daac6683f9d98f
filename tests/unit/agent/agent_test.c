/* The library's call, on the host provider. */
#include "agent/git.h"
#include "guest/remove.h"
#include "support/harness.h"

#include <sandloop/agent.h>

#include <stdlib.h>

struct fixture {
    char folder[32];
    struct sl__arena arena;
    struct sl__git git;
    sl_provider *provider;
    sl_agent_opts opts;
    sl_scope *scope;
    sl_agent_result *result;
    sl_status status;
};

static void set_up(struct fixture *fixture)
{
    const char *script = "cd $0 && git init -q && "
                         "git -c user.name=U -c user.email=u@u commit --allow-empty -qm Start";
    sl_error err;
    struct sl__buffer output = {0};

    *fixture = (struct fixture){"/tmp/sandloop-agent-XXXXXX", .opts = SL_AGENT_OPTS_INIT};
    assert_non_null(mkdtemp(fixture->folder));

    struct sl__program init = {SL_WORDS("sh", "-c", script, fixture->folder),
                               SL_WORDS("PATH=/usr/bin:/bin"), .on_output = sl__collect_output,
                               .context = &output};
    assert_ok(sl__program_run(&init, soon(), &err));
    assert_int_equal(init.exit_code, 0);
    sl__buffer_free(&output);
    assert_ok(sl__git_open(&fixture->git, &fixture->arena, fixture->folder, &err));
    assert_ok(sl_provider_open(&fixture->provider, "host", NULL, soon(), &err));
    fixture->opts.repo = fixture->folder;
}

static void tear_down(struct fixture *fixture)
{
    sl_error err;

    assert_ok(sl_provider_close(fixture->provider, &err));
    sl_agent_result_free(fixture->result);
    sl__arena_free(&fixture->arena);
    assert_int_equal(sl__remove_tree(fixture->folder), 0);
}

static void an_agent_that_hangs_after_its_signal_has_succeeded(void)
{
    struct fixture fixture;
    sl_error err;

    set_up(&fixture);
    fixture.opts.argv = SL_WORDS("sh", "-c", "cat >said; echo done; exec sleep 600");
    fixture.opts.prompt = sl__text("hello");
    fixture.opts.completion_signal = "done";
    fixture.opts.linger_ms = 20;
    fixture.opts.strategy = SL_STRATEGY_MERGE_TO_HEAD;
    assert_ok(sl_agent_run(&fixture.result, fixture.provider, &fixture.opts, &err));
    assert_true(fixture.result->completed && fixture.result->merged);
    assert_contains(fixture.result->diff.data, "+hello");
    assert_string_equal(sl__git(&fixture.git, SL_WORDS("show", "HEAD:said")), "hello");
    tear_down(&fixture);
}

static void cancel_when_it_speaks(void *context, const sl_agent_event *event)
{
    if (event->kind == SL_AGENT_TEXT)
        sl_scope_cancel(((struct fixture *)context)->scope);
}

static sl_status run_agent(void *context, sl_error *err)
{
    struct fixture *fixture = context;

    fixture->status = sl_agent_run(&fixture->result, fixture->provider, &fixture->opts, err);
    return SL_OK;
}

static void cancellation_still_gives_the_result(void)
{
    struct fixture fixture;
    sl_error err;

    set_up(&fixture);
    fixture.opts.argv = SL_WORDS("sh", "-c", "echo half >work; echo waiting; exec sleep 600");
    fixture.opts.branch = "half";
    fixture.opts.on_event = cancel_when_it_speaks;
    fixture.opts.context = &fixture;
    assert_ok(sl_scope_open(&fixture.scope, &err));
    assert_ok(sl_scope_spawn(fixture.scope, run_agent, &fixture, &err));
    assert_ok(sl_scope_close(fixture.scope, &err));
    assert_int_equal(fixture.status, SL_ECANCELED);
    assert_string_equal(fixture.result->branch, "half");
    assert_string_equal(sl__git(&fixture.git, SL_WORDS("show", "half:work")), "half");
    tear_down(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(an_agent_that_hangs_after_its_signal_has_succeeded),
        task_test(cancellation_still_gives_the_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
