/* The handle of a command: from options to a started command, and back to the caller. */
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/process.h"

#include <sandloop/files.h>

#include <stdlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 600 * 1000,
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
    MOST_VARIABLES = 4096,
    LONGEST_INLINE_SCRIPT = 64 * 1024, /* Linux takes no argument over 128 KiB */
};

static uint64_t capabilities_wanted(const sl_exec_opts *opts)
{
    return (opts->shell ? SL_CAN_SHELL : 0) | (opts->cpu_time_ms ? SL_CAN_LIMIT_CPU_TIME : 0) |
           (opts->terminal ? SL_CAN_TERMINAL : 0);
}

static struct sl__terminal_size terminal_size(uint32_t columns, uint32_t rows)
{
    return (struct sl__terminal_size){
        (uint16_t)(columns ? SL_MIN(columns, UINT16_MAX) : DEFAULT_COLUMNS),
        (uint16_t)(rows ? SL_MIN(rows, UINT16_MAX) : DEFAULT_ROWS),
    };
}

static sl_status read_options(sl_exec_opts *opts, const sl_sandbox *box, const sl_exec_opts *given,
                              sl_error *err)
{
    sl_status rc = sl__opts_read(opts, sizeof *opts, given, err);

    if (rc == SL_OK)
        rc = sl__require_bytes(opts->stdin_bytes, "stdin_bytes", err);
    if (rc != SL_OK)
        return rc;
    if (opts->shell ? opts->argv != NULL : sl__strings_count(opts->argv) == 0)
        return sl_fail(err, SL_EINVAL, "a command needs either argv or a shell line");
    if (opts->stdin_stream && opts->stdin_bytes.size > 0)
        return sl_fail(err, SL_EINVAL, "stdin is either bytes or a stream, not both");
    if (sl__pairs_malformed(opts->env))
        return sl_fail(err, SL_EINVAL, "each item of env must be KEY=VALUE");
    if (sl__strings_count(opts->env) > MOST_VARIABLES)
        return sl_fail(err, SL_ELIMIT, "a command takes at most %d variables", MOST_VARIABLES);

    if (opts->timeout_ms == 0)
        opts->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (opts->idle_timeout_ms == 0)
        opts->idle_timeout_ms = SL_UNLIMITED;
    if (opts->cpu_time_ms == SL_UNLIMITED)
        opts->cpu_time_ms = 0;
    if (opts->capture_bytes == 0)
        opts->capture_bytes = SL_MIB;

    rc = sl__require_capability(box, capabilities_wanted(opts), err);
    return rc == SL_OK ? sl__check_user(&opts->user, box, err) : rc;
}

/* Move the script into a file, and return through *script a line that runs it. */
static sl_status stage_script(const char **script, sl_process *process, sl_error *err)
{
    sl_file_opts private = {.size = sizeof private, .user = process->opts.user, .mode = 0600};
    struct sl__token name;
    sl_status rc = sl__token_make(&name, err);

    if (rc != SL_OK)
        return rc;
    sl_bytes contents = sl__text(*script);
    *script = sl__arena_printf(&process->arena, ". /tmp/.sandloop-%s", name.text);
    if (!*script)
        return sl__no_memory(err);
    process->script_file = strchr(*script, '/');
    return sl_file_write(process->box, process->script_file, contents, &private, SL_FOREVER, err);
}

/* The caller's own TERM comes later, and so wins. */
static void describe_terminal(struct sl__command *command, const sl_exec_opts *opts,
                              struct sl__arena *arena)
{
    size_t count = sl__strings_count(command->env);
    const char **env = sl__arena_alloc(arena, count + 2, sizeof *env);

    if (!env)
        return;
    env[0] = "TERM=xterm-256color";
    for (size_t i = 0; i < count; i++)
        env[i + 1] = command->env[i];
    command->env = env;
    command->terminal = terminal_size(opts->columns, opts->rows);
}

static sl_status describe_command(sl_process *process, sl_error *err)
{
    const sl_exec_opts *opts = &process->opts;
    struct sl__arena *arena = &process->arena;
    const char *shell[] = {"/bin/sh", "-c", opts->shell, NULL};

    if (opts->shell && strlen(opts->shell) > LONGEST_INLINE_SCRIPT) {
        sl_status rc = stage_script(&shell[2], process, err);

        if (rc != SL_OK)
            return rc;
    }
    process->command = (struct sl__command){
        .argv = sl__arena_strings(arena, opts->shell ? shell : opts->argv),
        .env = sl__arena_strings(arena, opts->env),
        .cwd = sl__arena_string(arena, opts->cwd),
        .user = sl__arena_string(arena, opts->user),
        .merge_stderr = opts->merge_stderr,
        .has_stdin = opts->stdin_stream || opts->stdin_bytes.size > 0,
        .cpu_time_ms = opts->cpu_time_ms,
        .timeout_ms = opts->timeout_ms,
        .idle_timeout_ms = opts->idle_timeout_ms,
    };
    if (opts->terminal)
        describe_terminal(&process->command, opts, arena);
    process->outlet = (struct sl__outlet){
        .origin = process->box->order.origin,
        .on_stdout = opts->on_stdout,
        .on_stderr = opts->on_stderr,
        .on_line = opts->on_line,
        .context = opts->context,
    };
    process->outlet.origin.phase = sl__arena_string(arena, opts->phase);
    for (size_t i = 0; i < SL_COUNT(process->captures); i++) {
        process->captures[i].limit = opts->no_capture ? 0 : opts->capture_bytes;
        process->captures[i].tail_limit = opts->capture_tail_bytes;
    }
    return arena->failed ? sl__no_memory(err) : SL_OK;
}

/* This is the one place where a command is sent, and it is never tried again. */
static sl_status launch(sl_process *process, sl_error *err)
{
    const struct sl__box *box = process->box->box;
    sl_error failure;

    if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    if (box->ops->start(&process->run, box->self, &process->command,
                        sl_after_ms(process->box->provider->call_timeout_ms), &failure) != SL_OK) {
        sl__error_wrap(&failure, "start %s", process->command.argv[0]);
        return sl__error_copy(err, &failure);
    }
    process->started_us = sl__now_us();

    sl_status rc = sl_scope_spawn(process->scope, sl__supervise, process, err);
    if (rc != SL_OK) {
        sl_shield_enter();
        box->ops->kill(process->run, sl_after_ms(process->box->order.opts.cleanup_ms), &failure);
        sl_shield_leave();
        box->ops->release(process->run);
    }
    return rc;
}

static sl_status start(sl_process **out, sl_sandbox *box, const sl_exec_opts *opts, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;
    if (sl__require_box(box, err) != SL_OK)
        return SL_EINVAL;

    sl_process *process = calloc(1, sizeof *process);
    if (!process)
        return sl__no_memory(err);
    process->box = box;
    box->uses++;

    sl_status rc = sl__scope_open_detached(&process->scope, err);
    if (rc == SL_OK)
        rc = read_options(&process->opts, box, opts, err);
    if (rc == SL_OK)
        rc = describe_command(process, err);
    if (rc == SL_OK)
        rc = launch(process, err);
    if (rc != SL_OK) {
        sl_process_close(process);
        return rc;
    }
    *out = process;
    return SL_OK;
}

/* Nothing will read the stream, so its writer would wait for ever. */
static void turn_writer_away(const sl_exec_opts *given)
{
    sl_exec_opts opts;

    if (sl__opts_read(&opts, sizeof opts, given, NULL) == SL_OK)
        sl_stream_end(opts.stdin_stream);
}

sl_status sl_process_start(sl_process **out, sl_sandbox *box, const sl_exec_opts *opts,
                           sl_error *err)
{
    sl_status rc = start(out, box, opts, err);

    if (rc != SL_OK && sl__require_task(NULL) == SL_OK)
        turn_writer_away(opts);
    return rc;
}

sl_status sl_process_wait(sl_exec_result **out, sl_process *process, sl_deadline deadline,
                          sl_error *err)
{
    sl_exec_result *result = NULL;

    if (out)
        *out = NULL;
    if (!process)
        return sl__missing(err, "process");
    if (sl__require_box(process->box, err) != SL_OK)
        return SL_EINVAL;

    sl_status rc = sl_scope_wait(process->scope, deadline);
    if (rc != SL_OK) {
        sl__explain(err, rc);
    } else if (process->collected) {
        rc = sl_fail(err, SL_EINVAL, "the command's result has been handed out already");
    } else {
        rc = sl__make_result(&result, process, err);
        process->collected = true;
    }
    if (out)
        *out = result;
    else
        sl_exec_result_free(result);
    return rc;
}

sl_status sl_process_resize(sl_process *process, uint32_t columns, uint32_t rows, sl_error *err)
{
    if (!process)
        return sl__missing(err, "process");
    if (!process->opts.terminal)
        return sl_fail(err, SL_EINVAL, "the command has no terminal to resize");
    if (!process->end.ending)
        process->box->box->ops->resize(process->run, terminal_size(columns, rows));
    return SL_OK;
}

void sl_process_kill(sl_process *process)
{
    if (!process)
        return;
    if (!process->kill_reason)
        process->kill_reason = SL_ENDED_CANCELLED;
    sl__wake_all(&process->changed);
}

void sl_process_close(sl_process *process)
{
    if (!process || sl__require_box(process->box, NULL) != SL_OK)
        return;
    if (process->scope)
        sl_scope_cancel(process->scope);
    sl_scope_close(process->scope, NULL);
    process->box->uses--;
    sl__history_note(process);
    sl__outlet_free(&process->outlet);
    sl__capture_free(&process->captures[0]);
    sl__capture_free(&process->captures[1]);
    sl__arena_free(&process->arena);
    sl__failure_free(&process->failure);
    free(process);
}

static sl_status run_to_end(sl_exec_result **out, sl_sandbox *box, const sl_exec_opts *opts,
                            bool is_own, sl_error *err)
{
    sl_process *process;
    sl_status rc = sl_process_start(&process, box, opts, err);

    if (out)
        *out = NULL;
    if (!process)
        return rc;
    if (is_own)
        sl__history_omit(process);

    sl__trim_stack();
    bool cancelled = sl_scope_wait(process->scope, SL_FOREVER) != SL_OK;
    if (cancelled)
        sl_scope_cancel(process->scope);
    sl_shield_enter();
    rc = sl_process_wait(out, process, SL_FOREVER, err);
    sl_shield_leave();
    sl_process_close(process);
    return cancelled ? sl__explain(err, SL_ECANCELED) : rc;
}

sl_status sl_exec(sl_exec_result **out, sl_sandbox *box, const sl_exec_opts *opts, sl_error *err)
{
    return run_to_end(out, box, opts, false, err);
}

sl_status sl__exec_unlisted(sl_exec_result **out, sl_sandbox *box, const sl_exec_opts *opts,
                            sl_error *err)
{
    return run_to_end(out, box, opts, true, err);
}
