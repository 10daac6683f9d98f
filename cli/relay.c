#include "cli/relay.h"

#include "feedback/escape.h"
#include "feedback/sink.h"
#include "runtime/error.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_TIMED_OUT = 124,
    EXIT_FAILED = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
    GRACE_MS = 1000, /* for a timeout's kill to land, and again for the output that it leaves */
};

static sl_status relay_stdout(void *relay, sl_bytes bytes)
{
    return sl__spout_write(&((struct sl__relay *)relay)->out, bytes);
}

static sl_status relay_stderr(void *relay, sl_bytes bytes)
{
    return sl__spout_write(&((struct sl__relay *)relay)->err, bytes);
}

static sl_status kill_when_unread(struct sl__relay *relay, struct sl__spout *spout)
{
    if (sl__spout_await_failure(spout) != SL_ECANCELED)
        sl_process_kill(relay->process);
    return SL_OK;
}

static sl_status watch_stdout(void *relay, sl_error *err SL_UNUSED)
{
    return kill_when_unread(relay, &((struct sl__relay *)relay)->out);
}

static sl_status watch_stderr(void *relay, sl_error *err SL_UNUSED)
{
    return kill_when_unread(relay, &((struct sl__relay *)relay)->err);
}

static sl_status relay_stdin(void *context, sl_error *err)
{
    struct sl__relay *relay = context;
    struct sl__origin origin = {.sink = sl__profile_sink(relay->cli->console.profile)};
    struct sl__port *port;
    sl_bytes bytes;

    sl_status opened = sl__port_open_reader(&port, STDIN_FILENO, err);
    sl_status rc = opened;
    while (rc == SL_OK && (rc = sl__port_read(&bytes, port, SL_FOREVER)) == SL_OK && bytes.size > 0)
        rc = sl_stream_write(relay->opts.stdin_stream, bytes, SL_FOREVER);
    /* A terminal refuses to be read by a background job, which has no input to lose. */
    if (opened == SL_OK && rc == SL_ESYSTEM && !isatty(STDIN_FILENO))
        sl__warn(&origin, "exec.stdin", "stdin cannot be read, so the command's input ends here");
    sl_stream_end(relay->opts.stdin_stream);
    sl__port_close(port);
    return opened;
}

/* As after 2>&1, or on a terminal: then merging the two keeps the order between them. */
static bool stderr_is_stdout(void)
{
    struct stat out;
    struct stat err;

    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

struct sl__relay sl__relay_for(struct sl__cli *cli, sl_exec_opts opts)
{
    return (struct sl__relay){
        .cli = cli,
        .opts = opts,
        .out.port = cli->console.out,
        .err.port = cli->console.err,
    };
}

static void direct_output(struct sl__relay *relay)
{
    sl_exec_opts *opts = &relay->opts;

    opts->no_capture = true;
    opts->merge_stderr = stderr_is_stdout();
    opts->on_stdout = relay_stdout;
    opts->on_stderr = relay_stderr;
    opts->context = relay;
}

sl_status sl__relay_run(struct sl__relay *relay, sl_sandbox *box, sl_error *err)
{
    static const sl_task_fn helpers[] = {relay_stdin, watch_stdout, watch_stderr};
    uint64_t timeout_ms = relay->opts.timeout_ms;
    sl_scope *scope = NULL;

    if (!relay->cli->console.json)
        direct_output(relay);
    sl__profile_clear(relay->cli->console.profile);
    relay->out.over_by = relay->err.over_by =
        timeout_ms > SL_UNLIMITED - GRACE_MS ? SL_FOREVER : sl_after_ms(timeout_ms + GRACE_MS);

    sl_status rc = sl_stream_open(&relay->opts.stdin_stream, 256 * SL_KIB, err);
    if (rc == SL_OK)
        rc = sl_process_start(&relay->process, box, &relay->opts, err);
    if (rc == SL_OK)
        rc = sl_scope_open(&scope, err);
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(helpers); i++)
        rc = sl_scope_spawn(scope, helpers[i], relay, err);
    if (rc == SL_OK && relay->companion)
        rc = sl_scope_spawn(scope, relay->companion, relay, err);
    if (rc == SL_OK)
        rc = sl_process_wait(&relay->result, relay->process, SL_FOREVER, err);

    if (scope)
        sl_scope_cancel(scope);
    sl_status helped = sl_scope_close(scope, err);
    sl_process_close(relay->process);
    sl_stream_close(relay->opts.stdin_stream);
    return helped == SL_OK ? rc : helped;
}

static int exit_status_of(const sl_exec_result *result)
{
    switch (result->ending) {
    case SL_ENDED_EXITED:
        return result->exit_code;
    case SL_ENDED_SIGNALLED:
        return EXIT_SIGNALLED + result->signal;
    case SL_ENDED_TIMED_OUT:
    case SL_ENDED_IDLE:
    case SL_ENDED_CPU_TIME:
        return EXIT_TIMED_OUT;
    case SL_ENDED_OUT_OF_MEMORY:
        return EXIT_SIGNALLED + SIGKILL;
    case SL_ENDED_NOT_STARTED:
        return result->start_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
    default:
        return EXIT_FAILED;
    }
}

static sl_status print_result(struct sl__console *console, const sl_exec_result *result,
                              sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);

    sl__console_begin_object(&json);
    sl__json_string(&json, "ending", sl_ending_name(result->ending));
    sl__json_string(&json, "detail", result->detail);
    if (result->ending == SL_ENDED_EXITED)
        sl__json_int(&json, "exit_code", result->exit_code);
    else
        sl__json_null(&json, "exit_code");
    if (result->ending == SL_ENDED_SIGNALLED)
        sl__json_int(&json, "signal", result->signal);
    else
        sl__json_null(&json, "signal");
    sl__json_uint(&json, "duration_ms", result->duration_us / 1000);
    sl__json_uint(&json, "cpu_wait_ms", result->cpu_wait_us / 1000);
    sl__json_bytes(&json, "stdout", (sl_bytes){result->out.data, result->out.size});
    sl__json_uint(&json, "stdout_dropped", result->out.dropped);
    sl__json_bytes(&json, "stderr", (sl_bytes){result->err.data, result->err.size});
    sl__json_uint(&json, "stderr_dropped", result->err.dropped);
    sl__json_end_object(&json);
    return sl__console_print(console, err);
}

/* Returns the first failure to deliver the output, other than giving up on a stalled reader. */
static sl_status finish_output(struct sl__relay *relay, bool patient)
{
    sl_deadline deadline = patient ? SL_FOREVER : sl_after_ms(GRACE_MS);

    if (!patient)
        sl_shield_enter();
    sl_status out = sl__spout_finish(&relay->out, deadline);
    sl_status err = sl__spout_finish(&relay->err, deadline);
    if (!patient)
        sl_shield_leave();
    if (out != SL_OK && out != SL_ETIMEDOUT)
        return out;
    return err == SL_ETIMEDOUT ? SL_OK : err;
}

static sl_status conclude(struct sl__relay *relay, sl_status rc, sl_error *err)
{
    struct sl__cli *cli = relay->cli;
    const sl_exec_result *result = relay->result;
    bool by_itself = rc == SL_OK && result &&
                     (result->ending == SL_ENDED_EXITED || result->ending == SL_ENDED_SIGNALLED);
    sl_status delivered = finish_output(relay, by_itself);

    if (delivered == SL_ECLOSED && result && !sl_cancelled()) {
        cli->exit_status = by_itself ? exit_status_of(result) : EXIT_SIGNALLED + SIGPIPE;
        return SL_OK;
    }
    if (delivered != SL_OK && result && !sl_cancelled())
        return sl_fail(err, delivered, "pass the output on: %s",
                       sl_status_describe(delivered)->meaning);
    if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    if (rc == SL_ECOMMAND_TIMEOUT) { /* as a spout found */
        cli->exit_status = EXIT_TIMED_OUT;
        return SL_OK;
    }
    if (rc != SL_OK || !result)
        return rc;

    cli->exit_status = exit_status_of(result);
    if (cli->console.json)
        return print_result(&cli->console, result, err);
    if (!by_itself) {
        sl__buffer_puts(&cli->console.text, "sandloop: ");
        sl__escape(&cli->console.text, result->detail);
        sl__console_complain(&cli->console);
    }
    return SL_OK;
}

sl_status sl__relay_conclude(struct sl__relay *relay, sl_status rc, sl_error *err)
{
    rc = conclude(relay, rc, err);
    sl_exec_result_free(relay->result);
    return rc;
}
