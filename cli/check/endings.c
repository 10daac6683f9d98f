/* How commands end: true endings, background children, timeouts and cancellation. */
#include "cli/check/trial.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

/* It ignores SIGTERM, has a child in a session of its own, and writes the file `ready` last. */
#define STUBBORN_TREE                                                                              \
    "echo hi; trap '' TERM; echo $$ >shell; sleep 600 & echo $! >child;"                           \
    " (setsid sh -c 'echo $$ >stray; echo >ready; exec sleep 600' &); wait"
#define STUBBORN_PIDS "shell child stray"

static void exit_codes(struct trial *t)
{
    static const struct {
        const char *script;
        int code;
    } exits[] = {{"true", 0},       {"exit 1", 1},     {"exit 124", 124}, {"exit 126", 126},
                 {"exit 127", 127}, {"exit 137", 137}, {"exit 255", 255}};

    for (size_t i = 0; i < SL_COUNT(exits); i++) {
        trial_exec(t, (sl_exec_opts){.shell = exits[i].script});
        expect_exit(t, exits[i].code);
    }
}

static void expect_signal(struct trial *t, const char *script, int number)
{
    trial_exec(t, (sl_exec_opts){.shell = script});
    if (sl_sandbox_capabilities(t->box) & SL_CAN_SIGNALS) {
        expect_ending(t, SL_ENDED_SIGNALLED);
        expect(t, t->result->signal == number, "expected the signal %d, got %d", number,
               t->result->signal);
    } else {
        expect_exit(t, 128 + number);
    }
    expect_stdout(t, BYTES("hi\n"));
}

static void signals(struct trial *t)
{
    expect_signal(t, "echo hi; kill -KILL $$", SIGKILL);
    expect_signal(t, "echo hi; kill -TERM $$", SIGTERM);
    expect_signal(t, "echo hi; kill -PIPE $$", SIGPIPE);
}

static void not_started(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.argv = WORDS("sandloop-no-such-program")});
    expect_ending(t, SL_ENDED_NOT_STARTED);
    expect(t, t->result->start_errno == ENOENT, "a missing program gave: %s", t->result->detail);

    expect_shell(t, "echo true >plain", "");
    trial_exec(t, (sl_exec_opts){.argv = WORDS("./plain")});
    expect_ending(t, SL_ENDED_NOT_STARTED);
    expect(t, t->result->start_errno == EACCES, "a plain file gave: %s", t->result->detail);

    trial_exec(t, (sl_exec_opts){.shell = "true", .cwd = "no-such-folder"});
    expect_ending(t, SL_ENDED_NOT_STARTED);
}

static void checked(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "true", .check = true});
    trial_exec_giving(t, SL_ECOMMAND_FAILED,
                      (sl_exec_opts){.shell = "echo hi; exit 3", .check = true});
    expect_exit(t, 3);
    expect_stdout(t, BYTES("hi\n"));
    trial_exec_giving(t, SL_ECOMMAND_TIMEOUT,
                      (sl_exec_opts){.shell = "sleep 600", .timeout_ms = 200, .check = true});
}

static void background_children(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "sleep 600 & echo $! >pid; echo up"});
    expect_exit(t, 0);
    expect_stdout(t, BYTES("up\n"));

    trial_exec(t, (sl_exec_opts){
                      .shell = "(while :; do echo x; echo >>alive; sleep 0.05; done) & exit 4",
                  });
    expect_exit(t, 4);
    expect_shell(t, "sleep 0.3; rm -f alive; kill -0 $(cat pid)", "");
    trial_await_file(t, "alive"); /* writing to a pipe that nobody reads did not kill it */
}

static void timeout(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = STUBBORN_TREE, .timeout_ms = 1000 * t->slack});
    expect_ending(t, SL_ENDED_TIMED_OUT);
    expect_stdout(t, BYTES("hi\n"));

    uint64_t ms = t->result->duration_us / 1000;
    expect(t, ms >= 900 * t->slack && ms < 1000 * t->slack + 9000,
           "a timeout of %u s came after %u ms", (unsigned)t->slack, (unsigned)ms);
    expect_gone(t, STUBBORN_PIDS);
}

static void timeout_spares_others(struct trial *t)
{
    expect_shell(t, "sleep 600 & echo $! >server", "");

    sl_process *other = trial_start(t, (sl_exec_opts){.shell = "echo $$ >other; exec sleep 600"});
    trial_await_file(t, "other");
    trial_exec(t, (sl_exec_opts){.shell = "sleep 600", .timeout_ms = 200});
    expect_ending(t, SL_ENDED_TIMED_OUT);
    expect_shell(t, "sleep 0.2; kill -0 $(cat server) && kill -0 $(cat other)", "");
    sl_process_close(other);
}

static void idle_timeout(struct trial *t)
{
    char script[128];

    snprintf(
        script, sizeof script,
        "echo $$ >pid; for i in 1 2 3 4 5 6 7 8; do printf $i >&2; sleep %.1f; done; sleep 600",
        0.2 * (double)t->slack);
    trial_exec(t, (sl_exec_opts){.shell = script, .idle_timeout_ms = 1200 * t->slack});
    expect_ending(t, SL_ENDED_IDLE);
    expect_stderr(t, BYTES("12345678"));
    expect_gone(t, "pid");
}

static sl_status run_until_cancelled(void *context, sl_error *err)
{
    struct trial *t = context;
    sl_exec_opts opts = {.size = sizeof opts, .shell = STUBBORN_TREE};
    sl_exec_result *result;
    sl_status rc = sl_exec(&result, t->box, &opts, err);

    expect(t, rc == SL_ECANCELED && result && result->ending == SL_ENDED_CANCELLED,
           "a cancelled exec must say so, and return its result");
    if (result)
        expect_bytes(t, "stdout", (sl_bytes){result->out.data, result->out.size}, BYTES("hi\n"));
    sl_exec_result_free(result);
    return SL_OK;
}

static void cancellation(struct trial *t)
{
    sl_scope *scope;

    if (!expect_ok(t, sl_scope_open(&scope, &t->call)))
        return;
    expect_ok(t, sl_scope_spawn(scope, run_until_cancelled, t, &t->call));
    trial_await_file(t, "ready");
    sl_scope_cancel(scope);
    sl_scope_close(scope, NULL);
    expect_gone(t, STUBBORN_PIDS);
}

static void process_wait(struct trial *t)
{
    sl_process *process = trial_start(
        t, (sl_exec_opts){.shell = "until [ -e go ]; do sleep 0.05; done; echo went; exit 6"});

    if (process)
        expect_status(t, sl_process_wait(NULL, process, sl_after_ms(100), &t->call), SL_ETIMEDOUT);
    expect_shell(t, "touch go", "");
    trial_finish(t, process);
    expect_exit(t, 6);
    expect_stdout(t, BYTES("went\n"));
    sl_process_close(process);
}

static void process_kill(struct trial *t)
{
    sl_process *process = trial_start(t, (sl_exec_opts){.shell = STUBBORN_TREE});

    trial_await_file(t, "ready");
    if (process)
        sl_process_kill(process);
    trial_finish(t, process);
    expect_ending(t, SL_ENDED_CANCELLED);
    expect_stdout(t, BYTES("hi\n"));
    sl_process_close(process);
    expect_gone(t, STUBBORN_PIDS);

    expect_shell(t, "rm ready", "");
    process = trial_start(t, (sl_exec_opts){.shell = STUBBORN_TREE});
    trial_await_file(t, "ready");
    sl_process_close(process);
    expect_gone(t, STUBBORN_PIDS);
}

static void process_unwatched(struct trial *t)
{
    sl_process *process =
        trial_start(t, (sl_exec_opts){.shell = STUBBORN_TREE, .timeout_ms = 1000 * t->slack});

    trial_await_file(t, "ready");
    sl_sleep_until(sl_after_ms(1000 * t->slack));
    expect_gone(t, STUBBORN_PIDS);
    trial_finish(t, process);
    expect_ending(t, SL_ENDED_TIMED_OUT);
    sl_process_close(process);
}

static void kill_all(struct trial *t)
{
    expect_shell(t, "(env -i setsid sh -c 'echo $$ >left; exec sleep 600' >/dev/null 2>&1 &)", "");
    trial_await_file(t, "left");

    sl_process *process = trial_start(t, (sl_exec_opts){.shell = STUBBORN_TREE});
    trial_await_file(t, "ready");
    if (trial_going(t))
        expect_ok(t, sl_sandbox_kill_all(t->box, step_deadline(), &t->call));
    expect_shell(t,
                 "for pid in $(cat left " STUBBORN_PIDS "); do"
                 " grep -s '^State:.[^ZX]' /proc/$pid/status; done; true",
                 "");
    trial_finish(t, process);
    expect(t, t->result->exit_code != 0, "a command that was killed succeeded");
    sl_process_close(process);
}

static void orphans(struct trial *t)
{
    expect_shell(t, "(sleep 0.2 & echo $! >late); (true & echo $! >early)", "");
    expect_gone(t, "early late");
}

static void short_life(struct trial *t)
{
    t->opts.ttl_ms = 3000 * t->slack;
}

static void time_to_live(struct trial *t)
{
    sl_exec_opts opts = {.size = sizeof opts, .shell = "sleep 600", .timeout_ms = STEP_MS};
    sl_exec_result *result;

    expect_status(t, sl_exec(&result, t->box, &opts, &t->call), SL_ELOST);
    expect(t, !result || (result->ending == SL_ENDED_LOST && result->exit_code == -1),
           "a command whose sandbox was lost has the ending: %s", result ? result->detail : "");
    sl_exec_result_free(result);
}

const struct check ending_checks[] = {
    {"ending.exit", "an exit code is just that, even 124 or 137", exit_codes},
    {"ending.signal", "a signal is not an exit code", signals},
    {"ending.not-started", "a command that cannot start says why", not_started},
    {"ending.check", "`check` turns a failure or a timeout into an error", checked},
    {"ending.background", "exec ends with its own process; children live on", background_children},
    {"ending.orphans", "orphans are reaped", orphans},
    {"ending.lost", "the end of a time to live is no exit code", time_to_live, .tune = short_life,
     .is_timed = true},
    {"timeout.tree", "a timeout kills the whole tree and keeps the output", timeout,
     .is_timed = true},
    {"timeout.others", "a timeout spares what other commands started", timeout_spares_others},
    {"timeout.idle", "output puts off the idle timeout; silence does not", idle_timeout,
     .is_timed = true},
    {"timeout.cancel", "cancellation kills the whole tree", cancellation},
    {"process.wait", "a command in the background can be waited for", process_wait},
    {"process.kill", "killing or closing it ends its tree", process_kill},
    {"process.unwatched", "its timeout works with nobody waiting", process_unwatched,
     .is_timed = true},
    {"process.kill-all", "all that commands left running can be killed", kill_all},
    {0},
};
