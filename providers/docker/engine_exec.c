/* Commands through the engine's exec, which by itself can neither kill one nor say why it failed.
 */
#include "net/fault.h"
#include "providers/docker/closing_mark.h"
#include "providers/docker/engine_mode.h"
#include "providers/output_queue.h"
#include "runtime/random.h"
#include "runtime/task.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define USUAL_QUEUE (256 * SL_KIB)
#define FINAL_QUEUE (16 * SL_MIB) /* more than the engine can be holding when a command exits */
#define LONGEST_ARGUMENT (128 * SL_KIB)

enum {
    EXIT_CHECK_MS = 300,
    STOPPING_MS = 5000
};

struct run {
    struct sl__exec_call call;
    const struct sl__command *command;
    const struct sl__account *account;
    char mark[64]; /* in the environment of all that it starts */
    struct sl__closing_mark closing_marks[2];
    char first_line[256];
    bool started;
    bool killed;

    sl_scope *scope;
    struct sl__waiters changed;
    struct sl__output_queue output;
    struct sl__command_event end;
    sl_error failure;
};

static sl_deadline call_deadline(const struct run *run)
{
    return sl_after_ms(run->call.container->order->opts.cleanup_ms);
}

/* A log that fails is no reason to fail the command. */
static void mirror(const struct run *run, sl_bytes bytes)
{
    struct sl__container *container = run->call.container;

    if (container->mirror_turn &&
        sl_semaphore_acquire(container->mirror_turn, SL_FOREVER) == SL_OK) {
        sl__conn_write(container->attached.conn, bytes, call_deadline(run), NULL);
        sl_semaphore_release(container->mirror_turn);
    }
}

static sl_status queue_piece(struct run *run, struct sl__docker_piece piece, sl_error *err)
{
    sl_output output = piece.stream == SL__DOCKER_STDOUT ? SL_STDOUT : SL_STDERR;
    struct sl__closing_mark *mark = &run->closing_marks[output == SL_STDERR];

    while (piece.bytes.size > 0) {
        sl_bytes bytes = sl__closing_mark_strip(mark, &piece.bytes);

        if (bytes.size > 0 && sl__output_queue_push(&run->output, output, bytes) != SL_OK)
            return sl__no_memory(err);
        if (bytes.size > 0 && output == SL_STDOUT)
            mirror(run, bytes);
    }
    sl__wake_all(&run->changed);
    return SL_OK;
}

static bool has_closed(const struct run *run)
{
    return sl__closing_mark_seen(&run->closing_marks[0]) &&
           sl__closing_mark_seen(&run->closing_marks[1]);
}

/* The engine drops what is still unread two seconds after a command exits. So while a slow reader
 * holds the stream back, watch for the exit, and then take the rest whether it is wanted or not. */
static sl_status await_room(struct run *run, size_t *limit, sl_deadline *next_check)
{
    while (run->output.arrived.size >= (run->killed ? FINAL_QUEUE : *limit)) {
        if (sl__wait(&run->changed, *next_check) == SL_ECANCELED)
            return SL_ECANCELED;
        if (sl_now() < *next_check)
            continue;

        bool running;
        int exit_code;
        sl_error ignored; /* no answer may mean that the engine is in those two seconds */
        sl__exec_call_inspect(&running, &exit_code, &run->call, sl_after_ms(EXIT_CHECK_MS),
                              &ignored);
        *limit = running ? USUAL_QUEUE : FINAL_QUEUE;
        *next_check = sl_after_ms(EXIT_CHECK_MS);
    }
    return SL_OK;
}

/* For when a script cannot run: all its processes may be taken, or it may be on its way out. */
static bool still_runs(const struct sl__container *container)
{
    return container->attached.conn && sl_sleep_until(sl_after_ms(STOPPING_MS)) == SL_OK &&
           sl__conn_is_quiet(container->attached.conn);
}

/* The engine shows all of these as 137: the kernel's kill, the container's end, and `exit 137`. */
static sl_status explain_sigkill(struct run *run, sl_deadline deadline, sl_error *err)
{
    struct sl__container *container = run->call.container;
    struct sl__exec_spec probe = {sl__script_count_oom_kills, .user = "0"};
    struct sl__script_result result;
    sl_status rc = sl__run_script(&result, container, &probe, deadline, err);

    if (rc == SL_OK && result.exit_code != 0 && !still_runs(container))
        rc = sl_fail(err, SL_ELOST, "the container has stopped");
    if (rc != SL_OK)
        return rc;

    const char *count = strstr(result.output, "oom_kill ");
    uint64_t oom_kills = count ? strtoull(count + strlen("oom_kill "), NULL, 10) : 0;
    if (oom_kills > container->oom_kills)
        run->end.ending = SL_ENDED_OUT_OF_MEMORY;
    container->oom_kills = SL_MAX(oom_kills, container->oom_kills);
    return SL_OK;
}

/* With no closing mark, the stream is whole only if the command's shell was killed. */
static sl_status find_exit_code(int *out, const struct run *run, sl_deadline deadline,
                                sl_error *err)
{
    if (has_closed(run) || run->call.container->wrecked) {
        *out = run->closing_marks[0].status;
        return SL_OK;
    }

    sl_status rc = sl__exec_call_exit_code(out, &run->call, deadline, err);
    if (rc == SL_OK && (*out <= 128 || *out == 128 + SIGPIPE))
        return sl_fail(err, SL_ENETWORK, "its stream ended before its output did");
    return rc;
}

static sl_status find_ending(struct run *run, sl_error *err)
{
    sl_deadline deadline = call_deadline(run);
    int exit_code = -1;
    sl_status rc = find_exit_code(&exit_code, run, deadline, err);
    bool was_killed = exit_code == 128 + SIGKILL || run->call.container->wrecked;

    if (was_killed && run->killed) {
        run->end.ending = SL_ENDED_CANCELLED;
        return SL_OK;
    }
    if (rc == SL_OK && was_killed)
        rc = explain_sigkill(run, deadline, err);
    if (rc == SL_OK && !run->end.ending)
        run->end = (struct sl__command_event){.ending = SL_ENDED_EXITED, .number = exit_code};
    return rc;
}

static sl_status read_output(void *context, sl_error *err)
{
    struct run *run = context;
    struct sl__docker_piece piece = {.bytes.size = 1};
    sl_deadline next_check = sl_after_ms(EXIT_CHECK_MS);
    size_t limit = USUAL_QUEUE;
    sl_status rc = SL_OK;

    while (rc == SL_OK && piece.bytes.size > 0 && !has_closed(run)) {
        rc = sl__explain(err, await_room(run, &limit, &next_check));
        if (rc == SL_OK)
            rc = sl__hijack_read(&piece, &run->call.stream, SL_FOREVER, err);
        if (rc == SL_OK)
            rc = queue_piece(run, piece, err);
    }
    if (rc == SL_OK)
        rc = find_ending(run, err);
    if (rc != SL_OK)
        run->failure = *err;
    sl__wake_all(&run->changed);
    return SL_OK;
}

/* Stops at the line's end, at the stream's, or when the line is longer than one of ours can be. */
static sl_status read_first_line(struct run *run, sl_deadline deadline, sl_error *err)
{
    for (size_t used = 0;
         used < sizeof run->first_line - 1 && run->output.arrived.size < FINAL_QUEUE;) {
        struct sl__docker_piece piece;
        sl_status rc = sl__hijack_read(&piece, &run->call.stream, deadline, err);

        if (rc != SL_OK || piece.bytes.size == 0)
            return rc;

        bool whole = false;
        while (piece.stream == SL__DOCKER_STDOUT && piece.bytes.size > 0 && !whole &&
               used < sizeof run->first_line - 1) {
            whole = *piece.bytes.data == '\n';
            run->first_line[used++] = (char)(whole ? '\0' : *piece.bytes.data);
            piece.bytes = sl__bytes_after(piece.bytes, 1);
        }
        rc = queue_piece(run, piece, err);
        if (rc != SL_OK || whole)
            return rc;
    }
    return SL_OK;
}

static void fail_to_start(struct run *run, int errnum, sl_obstacle obstacle)
{
    run->end = (struct sl__command_event){
        .ending = SL_ENDED_NOT_STARTED, .number = errnum, .obstacle = obstacle};
}

static sl_status judge_first_line(struct run *run, sl_error *err)
{
    const char *line = run->first_line;
    struct sl__command_event complaint = {.bytes = sl__text("")};

    run->started = *line && !line[strspn(line, "0123456789")];
    if (run->started)
        return sl_scope_spawn(run->scope, read_output, run, err);
    if (sl__same(line, "missing") || sl__same(line, "denied")) {
        fail_to_start(run, sl__same(line, "missing") ? ENOENT : EACCES, SL_OBSTACLE_PROGRAM);
    } else if (sl__same(line, "cwd-missing") || sl__same(line, "cwd-denied")) {
        fail_to_start(run, sl__same(line, "cwd-missing") ? ENOENT : EACCES, SL_OBSTACLE_CWD);
    } else {
        sl__output_queue_pop(&complaint, &run->output);
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EEXEC, "the engine did not start it: %s%.*s", line,
                                      (int)complaint.bytes.size, complaint.bytes.data));
    }
    return SL_OK;
}

/* The kernel's limits, which the engine would report only in words. */
static bool fits_in_exec(const struct sl__command *command)
{
    const char *const *lists[] = {command->argv, command->env};
    size_t total = 0;

    for (size_t i = 0; i < SL_COUNT(lists); i++) {
        for (const char *const *item = lists[i]; item && *item; item++) {
            if (strlen(*item) >= LONGEST_ARGUMENT)
                return false;
            total += strlen(*item) + 1 + sizeof *item;
        }
    }
    return total < 15 * LONGEST_ARGUMENT;
}

static sl_status launch(struct run *run, sl_deadline deadline, sl_error *err)
{
    const struct sl__command *command = run->command;
    struct sl__buffer folder = {0};
    struct sl__token token;

    sl__container_path(&folder, run->call.container, command->cwd ? command->cwd : "");
    sl_status rc = folder.status ? sl__no_memory(err) : sl__token_make(&token, err);
    if (rc == SL_OK) {
        struct sl__exec_spec spec = {
            .script = sl__script_launch,
            .args =
                (const char *[]){folder.data, command->merge_stderr ? "1" : "2", token.text, NULL},
            .more_args = command->argv,
            .env = (const char *[]){run->mark, run->account->user_variable,
                                    run->account->home_variable, NULL},
            .more_env = command->env,
            .user = run->account->run_as,
            .has_stdin = command->has_stdin,
        };

        snprintf(run->mark, sizeof run->mark, "SANDLOOP_COMMAND=%s", token.text);
        sl__closing_mark_init(&run->closing_marks[0], &token);
        sl__closing_mark_init(&run->closing_marks[1], &token);
        /* Until the first line, we could not kill what we may have started. */
        sl_shield_enter();
        rc = sl__exec_call_start(&run->call, &spec, deadline, err);
        if (rc == SL_OK)
            rc = read_first_line(run, deadline, err);
        sl_shield_leave();
    }
    sl__buffer_free(&folder);
    return rc == SL_OK ? judge_first_line(run, err) : rc;
}

static void release_command(void *context)
{
    struct run *run = context;

    if (run->scope)
        sl_scope_cancel(run->scope);
    sl_scope_close(run->scope, NULL);
    sl__conn_close(run->call.stream.conn);
    sl__output_queue_free(&run->output);
    free(run);
}

static sl_status start_command(void **out, void *self, const struct sl__command *command,
                               sl_deadline deadline, sl_error *err)
{
    struct run *run = calloc(1, sizeof *run);

    if (!run)
        return sl__no_memory(err);
    run->call.container = self;
    run->command = command;

    sl_status rc = sl__scope_open_detached(&run->scope, err);
    if (rc == SL_OK)
        rc = sl__account_find(&run->account, self, command->user, deadline, err);
    if (rc == SL_OK && !run->account)
        fail_to_start(run, ENOENT, SL_OBSTACLE_USER);
    else if (rc == SL_OK && !fits_in_exec(command))
        fail_to_start(run, E2BIG, SL_OBSTACLE_PROGRAM);
    else if (rc == SL_OK)
        rc = launch(run, deadline, err);

    if (rc != SL_OK) {
        release_command(run);
        return rc;
    }
    *out = run;
    return SL_OK;
}

static sl_status next_event(struct sl__command_event *out, void *context, sl_deadline deadline,
                            sl_error *err)
{
    struct run *run = context;
    sl_status rc = sl__checkpoint(deadline);

    while (rc == SL_OK) {
        if (sl__output_queue_pop(out, &run->output)) {
            if (run->output.arrived.size == 0)
                sl__wake_all(&run->changed);
            return SL_OK;
        }
        if (run->failure.status != SL_OK)
            return sl__error_copy(err, &run->failure);
        if (run->end.ending) {
            *out = run->end;
            return SL_OK;
        }
        rc = sl__wait(&run->changed, deadline);
    }
    return sl__explain(err, rc);
}

static sl_status feed_command(void *context, sl_bytes bytes, sl_deadline deadline, sl_error *err)
{
    struct run *run = context;

    if (!run->started)
        return sl__explain(err, SL_ECLOSED);
    return bytes.size > 0 ? sl__conn_write(run->call.stream.conn, bytes, deadline, err)
                          : sl__conn_shutdown(run->call.stream.conn, deadline, err);
}

/* A container whose processes are all taken cannot run the script that would kill them. */
static sl_status kill_container(struct sl__container *container, sl_deadline deadline,
                                sl_error *err)
{
    if (!container->is_ours)
        return sl_fail(err, SL_EEXEC, "it could not be killed, and the container is not ours");
    container->wrecked = true;
    return sl__container_remove(container->docker, container->id, deadline, err);
}

static sl_status kill_command(void *context, sl_deadline deadline, sl_error *err)
{
    struct run *run = context;
    struct sl__script_result result;
    bool running = false;
    int exit_code;

    /* If it has exited, what it left in the background is to live on. */
    if (!run->started || has_closed(run) ||
        (sl__exec_call_inspect(&running, &exit_code, &run->call, deadline, err) == SL_OK &&
         !running))
        return SL_OK;

    struct sl__exec_spec spec = {sl__script_kill,
                                 (const char *[]){run->first_line, run->mark, NULL},
                                 .user = run->account->run_as};
    run->killed = true;
    sl__wake_all(&run->changed); /* Podman does not reap it while its output is held back */
    if (sl__run_script(&result, run->call.container, &spec, deadline, err) == SL_OK &&
        result.exit_code == 0)
        return SL_OK;
    return kill_container(run->call.container, deadline, err);
}

const struct sl__box_ops sl__engine_ops = {
    .start = start_command,
    .next = next_event,
    .feed = feed_command,
    .kill = kill_command,
    .release = release_command,
    .put = sl__engine_put,
    .get = sl__engine_get,
    .remove = sl__engine_remove,
};
