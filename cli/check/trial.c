#include "cli/check/trial.h"

#include "formats/host_file.h"
#include "guest/remove.h"
#include "runtime/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_BYTES = 60,
    AMPLE_SLACK = 10,
};

static const sl_exec_result no_result = {.detail = "no result", .out.data = "", .err.data = ""};

bool expect(struct trial *t, bool truth, const char *complaint, ...)
{
    char message[sizeof t->failure.message];
    va_list args;

    if (truth || !trial_going(t))
        return trial_going(t);
    va_start(args, complaint);
    vsnprintf(message, sizeof message, complaint, args);
    va_end(args);
    sl_fail(&t->failure, SL_EPROVIDER, "%s", message);
    return false;
}

bool expect_bytes(struct trial *t, const char *what, sl_bytes got, sl_bytes wanted)
{
    size_t same = 0;

    while (same < got.size && same < wanted.size && got.data[same] == wanted.data[same])
        same++;
    size_t from = same - SL_MIN(same, SHOWN_BYTES / 2);
    return expect(t, same == got.size && same == wanted.size,
                  "%s differs at byte %zu: expected %zu bytes with `%.*s`, got %zu with `%.*s`",
                  what, same, wanted.size, (int)SL_MIN(wanted.size - from, SHOWN_BYTES),
                  wanted.size ? wanted.data + from : "", got.size,
                  (int)SL_MIN(got.size - from, SHOWN_BYTES), got.size ? got.data + from : "");
}

bool expect_ok(struct trial *t, sl_status got)
{
    if (got != SL_OK && trial_going(t)) {
        if (t->call.status != got)
            sl__explain(&t->call, got);
        t->failure = t->call;
    }
    return trial_going(t);
}

bool expect_status(struct trial *t, sl_status got, sl_status wanted)
{
    if (wanted == SL_OK || got == SL_EUNSUPPORTED)
        return got == wanted ? trial_going(t) : expect_ok(t, got);

    const sl_status_info *info = sl_status_describe(wanted);
    return expect(t, got == wanted, "expected %s (%s), got %s", info->code, info->meaning,
                  got == SL_OK ? "success" : t->call.message);
}

static void set_result(struct trial *t, sl_exec_result *result)
{
    if (t->result != &no_result)
        sl_exec_result_free((sl_exec_result *)t->result);
    t->result = result ? result : &no_result;
}

static sl_exec_opts completed(sl_exec_opts opts)
{
    opts.size = sizeof opts;
    if (!opts.timeout_ms)
        opts.timeout_ms = STEP_MS;
    return opts;
}

void trial_exec_giving(struct trial *t, sl_status wanted, sl_exec_opts opts)
{
    sl_exec_result *result;

    if (!trial_going(t))
        return;
    opts = completed(opts);
    expect_status(t, sl_exec(&result, t->box, &opts, &t->call), wanted);
    set_result(t, result);
}

void trial_exec(struct trial *t, sl_exec_opts opts)
{
    trial_exec_giving(t, SL_OK, opts);
}

void expect_shell(struct trial *t, const char *script, const char *printed)
{
    if (!trial_going(t))
        return;
    trial_exec(t, (sl_exec_opts){.shell = script});
    expect_exit(t, 0);
    expect_stdout(t, sl__text(printed));
    if (!trial_going(t))
        sl__error_wrap(&t->failure, "`%.200s`", script);
}

sl_process *trial_start(struct trial *t, sl_exec_opts opts)
{
    sl_process *process = NULL;

    opts = completed(opts);
    if (trial_going(t))
        expect_ok(t, sl_process_start(&process, t->box, &opts, &t->call));
    return process;
}

void trial_finish(struct trial *t, sl_process *process)
{
    sl_exec_result *result;

    if (!trial_going(t))
        return;
    sl_status rc = sl_process_wait(&result, process, step_deadline(), &t->call);
    if (!result || rc != SL_ECANCELED) /* a command that was killed may say so either way */
        expect_ok(t, rc);
    set_result(t, result);
}

void expect_ending(struct trial *t, sl_ending ending)
{
    const sl_exec_result *result = t->result;

    expect(t, result->ending == ending, "expected the ending %s, got %s; stderr: %.200s",
           sl_ending_name(ending), result->detail, result->err.data);
    expect(t, ending == SL_ENDED_EXITED || result->exit_code == -1,
           "a command that did not exit has the exit code %d", result->exit_code);
    expect(t, ending == SL_ENDED_SIGNALLED || result->signal == 0,
           "a command that was not signalled has the signal %d", result->signal);
}

void expect_exit(struct trial *t, int code)
{
    expect_ending(t, SL_ENDED_EXITED);
    expect(t, t->result->exit_code == code, "expected the exit code %d, got %d; stderr: %.200s",
           code, t->result->exit_code, t->result->err.data);
}

void expect_stdout(struct trial *t, sl_bytes wanted)
{
    expect_bytes(t, "stdout", (sl_bytes){t->result->out.data, t->result->out.size}, wanted);
}

void expect_stderr(struct trial *t, sl_bytes wanted)
{
    expect_bytes(t, "stderr", (sl_bytes){t->result->err.data, t->result->err.size}, wanted);
}

void trial_await_file(struct trial *t, const char *path)
{
    char script[128];

    snprintf(script, sizeof script, "until [ -s %s ]; do sleep 0.05; done", path);
    expect_shell(t, script, "");
}

void expect_gone(struct trial *t, const char *pid_files)
{
    char script[384];

    snprintf(script, sizeof script,
             "for file in %s; do pid=$(cat $file) || exit; tries=0;"
             " while kill -0 $pid 2>/dev/null; do"
             " [ $((tries += 1)) -lt 100 ] || { echo the process in $file lives; exit; };"
             " sleep 0.05; done; done",
             pid_files);
    trial_exec(t, (sl_exec_opts){.shell = script});
    expect_exit(t, 0);
    expect(t, t->result->out.size == 0, "%s", t->result->out.data);
}

sl_bytes trial_noise(struct trial *t, size_t size)
{
    char *bytes = sl__arena_alloc(&t->arena, size, 1);
    uint32_t state = 1;

    if (!bytes) {
        expect_ok(t, SL_ENOMEM);
        return BYTES("");
    }
    for (size_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        bytes[i] = (char)(i < 256 ? i : state >> 24);
    }
    return (sl_bytes){bytes, size};
}

const char *trial_host_path(struct trial *t, const char *name)
{
    if (!t->host_folder && trial_going(t)) {
        char *folder = sl__arena_printf(&t->arena, "%s/sandloop-check-XXXXXX", sl__temp_folder());

        t->host_folder = folder ? mkdtemp(folder) : NULL;
        if (!t->host_folder)
            sl__fail_errno(&t->failure, SL_ESYSTEM, errno, "make a temporary folder");
    }
    if (!trial_going(t))
        return "";

    const char *path = sl__arena_printf(&t->arena, "%s/%s", t->host_folder, name);
    return expect_ok(t, path ? SL_OK : SL_ENOMEM) ? path : "";
}

static enum check_verdict judge(const struct check *check, uint64_t capabilities, struct trial *t)
{
    if ((capabilities & check->needs) == check->needs)
        return trial_going(t) ? CHECK_PASSED : CHECK_FAILED;
    if (t->failure.status == SL_EUNSUPPORTED)
        return CHECK_REFUSED;
    expect(t, false, "it was accepted");
    sl__error_wrap(&t->failure, "the provider lacks `%s`, so asking for it must be refused",
                   sl_capability_name(check->needs));
    return CHECK_FAILED;
}

static enum check_verdict try_once(const struct check *check, struct trial t, uint64_t capabilities,
                                   sl_error *why)
{
    if (check->tune)
        check->tune(&t);
    if (expect_ok(&t, sl_sandbox_open(&t.box, t.provider, &t.opts, step_deadline(), &t.call)))
        check->run(&t);
    set_result(&t, NULL);
    expect_ok(&t, sl_sandbox_close(t.box, &t.call));
    if (t.host_folder)
        sl__remove_tree(t.host_folder);
    sl__arena_free(&t.arena);

    enum check_verdict verdict = judge(check, capabilities, &t);
    *why = t.failure;
    return verdict;
}

enum check_verdict check_run(const struct check *check, sl_provider *provider,
                             const sl_sandbox_opts *opts, uint64_t capabilities, sl_error *why)
{
    struct trial fresh = {.provider = provider, .opts = *opts, .slack = 1, .result = &no_result};
    enum check_verdict verdict = try_once(check, fresh, capabilities, why);

    if (verdict != CHECK_FAILED || !check->is_timed || sl_cancelled())
        return verdict;
    fresh.slack = AMPLE_SLACK;
    return try_once(check, fresh, capabilities, why);
}
