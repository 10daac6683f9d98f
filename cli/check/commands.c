/* What a command is given: arguments, environment, folder, user and input. */
#include "cli/check/trial.h"
#include "runtime/buffer.h"

static void arguments(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){
                      .argv = WORDS("printf", "[%s]", "a b", "", "$HOME;*", "'\"\\\n", "\377"),
                  });
    expect_stdout(t, BYTES("[a b][][$HOME;*]['\"\\\n][\377]"));
}

static void long_script(struct trial *t)
{
    struct sl__buffer script = {0};

    sl__buffer_puts(&script, "n=0\n");
    for (int i = 0; i < 6000; i++)
        sl__buffer_puts(&script, "text='it'\\''s \"quoted\",\n$HOME and all'; n=$((n + 1))\n");
    sl__buffer_puts(&script, "cat; printf '%s %s' $n \"$text\"");
    expect_ok(t, script.status);
    trial_exec(t, (sl_exec_opts){.shell = script.data, .stdin_bytes = BYTES("stdin ")});
    expect_exit(t, 0);
    expect_stdout(t, BYTES("stdin 6000 it's \"quoted\",\n$HOME and all"));
    sl__buffer_free(&script);
}

static void environment(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){
                      .shell = "printf '%s|' \"$ODD\" \"$TWICE\" \"${EMPTY-unset}\" \"$HOME\"",
                      .env = WORDS("ODD=a=b '\"\n$x", "TWICE=1", "EMPTY=", "TWICE=2", "HOME=/h"),
                  });
    expect_stdout(t, BYTES("a=b '\"\n$x|2||/h|"));
    expect_shell(t, "export LEFT=behind; echo ${ODD-unset}", "unset\n");
    expect_shell(t, "echo ${LEFT-unset}", "unset\n");
}

static void folder(struct trial *t)
{
    const char *workdir = sl_sandbox_workdir(t->box);

    trial_exec(t, (sl_exec_opts){.argv = WORDS("test", ".", "-ef", workdir)});
    expect(t, t->result->exit_code == 0, "commands do not start in the workdir, %s", workdir);
    expect_shell(t, "mkdir 'a b'; echo inside >'a b/mark'; cd /", "");
    trial_exec(t, (sl_exec_opts){.argv = WORDS("cat", "mark"), .cwd = "a b"});
    expect_stdout(t, BYTES("inside\n"));
    trial_exec(t, (sl_exec_opts){.shell = "pwd", .cwd = "/"});
    expect_stdout(t, BYTES("/\n"));
}

static void other_workdir(struct trial *t)
{
    t->opts.workdir = "/srv/sandloop check";
}

static void chosen_workdir(struct trial *t)
{
    expect_bytes(t, "the workdir", sl__text(sl_sandbox_workdir(t->box)), sl__text(t->opts.workdir));
    expect_shell(t, "touch mark; pwd", "/srv/sandloop check\n");
}

static void identity(struct trial *t)
{
    expect_shell(t, "[ -n \"$USER\" ] || echo USER is not set", "");
    expect_shell(t, "[ -d \"$HOME\" ] && [ -w \"$HOME\" ] || echo HOME is not writable", "");
    if (!t->opts.user && (sl_sandbox_capabilities(t->box) & SL_CAN_USER))
        expect_shell(t, "[ $(id -u) != 0 ] || echo the default user is root", "");
}

static void as_root(struct trial *t)
{
    t->opts.user = "root";
}

static void sandbox_user(struct trial *t)
{
    expect_shell(t, "touch mark; echo $(id -u) $USER", "0 root\n");
}

static void as_default_user(struct trial *t)
{
    t->opts.user = NULL;
}

static void command_user(struct trial *t)
{
    trial_exec(
        t, (sl_exec_opts){.shell = "umask 77; echo $(id -u) $USER | tee secret", .user = "root"});
    expect_stdout(t, BYTES("0 root\n"));
    expect_shell(t, "cat secret 2>/dev/null; true", "");
}

static void one_sandbox_each(struct trial *t)
{
    sl_sandbox *first = t->box;
    sl_sandbox *second;

    expect_shell(t, "touch mark", "");
    if (!expect_ok(t, sl_sandbox_open(&second, t->provider, &t->opts, step_deadline(), &t->call)))
        return;
    expect(t, !sl__same(sl_sandbox_id(first), sl_sandbox_id(second)), "two sandboxes share an id");
    t->box = second;
    expect_shell(t, "[ ! -e mark ] || echo two sandboxes share a workdir", "");
    t->box = first;
    expect_ok(t, sl_sandbox_close(second, &t->call));
    expect_shell(t, "ls mark", "mark\n");
}

static void big_stdin(struct trial *t)
{
    sl_bytes noise = trial_noise(t, 32 * SL_MIB);

    trial_exec(t, (sl_exec_opts){
                      .argv = WORDS("cat"), .stdin_bytes = noise, .capture_bytes = SL_UNLIMITED});
    expect_exit(t, 0);
    expect_stdout(t, noise);
}

static void unread_stdin(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "exit 5", .stdin_bytes = trial_noise(t, 32 * SL_MIB)});
    expect_exit(t, 5);
    expect_shell(t, "cat; echo end", "end\n");
}

struct feed {
    sl_stream *stream;
    sl_bytes bytes;
};

static sl_status feed_stream(void *context, sl_error *err SL_UNUSED)
{
    struct feed *feed = context;
    sl_status rc = sl_stream_write(feed->stream, feed->bytes, step_deadline());

    sl_stream_end(feed->stream);
    return rc;
}

/* Returns what the writer of the stream was told. */
static sl_status exec_with_stream(struct trial *t, const char *script, sl_bytes bytes)
{
    struct feed feed = {.bytes = bytes};
    sl_scope *scope = NULL;

    if (expect_ok(t, sl_stream_open(&feed.stream, 0, &t->call)) &&
        expect_ok(t, sl_scope_open(&scope, &t->call)) &&
        expect_ok(t, sl_scope_spawn(scope, feed_stream, &feed, &t->call))) {
        trial_exec(t, (sl_exec_opts){.shell = script,
                                     .stdin_stream = feed.stream,
                                     .capture_bytes = bytes.size});
        if (!trial_going(t))
            sl_scope_cancel(scope);
    }
    sl_status rc = sl_scope_close(scope, NULL);
    sl_stream_close(feed.stream);
    return rc;
}

static void streamed_stdin(struct trial *t)
{
    sl_bytes noise = trial_noise(t, 32 * SL_MIB);

    expect_ok(t, exec_with_stream(t, "cat", noise));
    expect_stdout(t, noise);
    expect(t, exec_with_stream(t, "exit 5", noise) == SL_ECLOSED,
           "the writer of stdin was not turned away when the command ended");
    expect_exit(t, 5);
}

const struct check command_checks[] = {
    {"command.argv", "arguments arrive as they are, through no shell", arguments},
    {"command.long-script", "a 300 KB script runs unchanged, and keeps its stdin", long_script},
    {"command.env", "variables reach one command, unchanged", environment},
    {"command.cwd", "commands start in the workdir, or where they are told", folder},
    {"command.identity", "commands get HOME and USER, and are not root unasked", identity},
    {"command.user", "one command can be another user", command_user, SL_CAN_USERS,
     as_default_user},
    {"sandbox.user", "a sandbox's user can be root", sandbox_user, SL_CAN_USER, as_root},
    {"sandbox.workdir", "the workdir can be chosen", chosen_workdir, SL_CAN_WORKDIR, other_workdir},
    {"sandbox.fresh", "two sandboxes share no workdir and no fate", one_sandbox_each},
    {"stdin.big", "32 MiB flow in while they flow out", big_stdin},
    {"stdin.unread", "unread input is harmless, and no input is end-of-file", unread_stdin},
    {"stdin.stream", "a stream is fed as the command reads it", streamed_stdin},
    {0},
};
