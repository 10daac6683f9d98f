#include "providers/plugin/rpc.h"

#include "feedback/mask.h"
#include "formats/host_file.h"
#include "net/lines.h"
#include "providers/plugin/companion.h"
#include "providers/plugin/messages.h"
#include "runtime/child.h"
#include "runtime/error.h"
#include "runtime/failure.h"
#include "runtime/pairs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* A cache of Python's would change the plugin's digest. */
#define START_SCRIPT "cd \"$1\" || exit; shift; export PYTHONDONTWRITEBYTECODE=1; exec \"$@\""

/* The guard's stdin ends only if we are killed. It gives process $1 up to $2 seconds to clean up,
 * and then kills its group. */
static const char guard_script[] =
    "read -r _; n=$2; while [ $((n -= 1)) -ge 0 ] && kill -0 $1; do sleep 1; done; "
    "kill -s KILL -- -$1";

enum {
    LONGEST_LINE_MIB = 4,
    LARGEST_OUTBOX = 64 * 1024 * 1024,
    QUOTED_RUBBISH = 100,
    EXIT_MS = 2000, /* for one whose stdout has ended */
    LINGER_MS = 10 * 1000,
};

struct call {
    struct sl__link link;
    uint64_t id;
    bool done;
    sl_status status;
    struct sl__json_reply *reply;
    sl_error *err;
    struct sl__waiters waiter;
};

struct sl__rpc {
    struct sl__rpc_spec spec;
    struct sl__companion process;
    struct sl__child *guard;
    struct sl__socket *lifeline; /* its stdin */
    sl_scope *scope;
    struct sl__buffer outbox;
    struct sl__waiters has_mail;
    struct sl__list calls;
    uint64_t last_id;
    uint64_t answered;
    struct sl__failure failure;
    sl_bytes last_words;
    struct sl__arena arena;
};

static void finish(struct sl__rpc *rpc, struct call *call, sl_status status)
{
    sl__list_remove(&rpc->calls, &call->link);
    call->status = status;
    call->done = true;
    sl__wake_all(&call->waiter);
}

/* ---- Its end ---- */

static void dismiss_guard(struct sl__rpc *rpc)
{
    sl__child_close(rpc->guard);
    rpc->guard = NULL;
}

static void write_log(void *context)
{
    const struct sl__rpc *rpc = context;
    int file = open(rpc->spec.log, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (file >= 0) {
        sl__write_fully(file, rpc->last_words);
        close(file);
    }
}

static sl_status save_log(void *context, sl_error *err SL_UNUSED)
{
    sl__offload(write_log, context);
    return SL_OK;
}

static void add_stderr(struct sl__rpc *rpc, sl_error *cause)
{
    bool whole = sl__companion_quote(&rpc->process, cause);

    sl__error_suggest(cause, "The fault is the plugin's: show this to its author.");
    if (whole)
        return;
    rpc->last_words = sl__companion_tail(&rpc->process, &rpc->arena);
    if (sl_scope_spawn(rpc->scope, save_log, rpc, NULL) == SL_OK)
        sl__error_suggest(cause, "The last 64 KiB of its stderr are in %s", rpc->spec.log);
}

/* Does not wait. */
static void break_down(struct sl__rpc *rpc, sl_error *cause)
{
    if (sl__rpc_is_broken(rpc))
        return;
    if (cause->status != SL_ENOMEM && cause->status != SL_ECANCELED) {
        add_stderr(rpc, cause);
        sl__error_classify(cause, SL_FAULT_AMBIGUOUS);
        sl__companion_kill(&rpc->process);
    }
    sl__socket_shutdown(rpc->process.input);
    sl__failure_keep(&rpc->failure, cause);
    SL_LIST_EACH (link, &rpc->calls) {
        struct call *call = SL_CONTAINER(link, struct call, link);

        finish(rpc, call, sl__error_copy(call->err, cause));
    }
}

bool sl__rpc_is_broken(const struct sl__rpc *rpc)
{
    return rpc->failure.status != SL_OK;
}

/* ---- From the plugin ---- */

static sl_status rubbish(const struct sl__rpc *rpc, sl_bytes line, sl_error *err)
{
    struct sl__arena arena = {0};
    sl_capture text = {line.data, line.size};

    sl__mask_capture(&text, &arena, rpc->spec.secrets);
    sl_fail(err, SL_EPROTOCOL, "the plugin printed a line that answers no request: `%.*s`",
            (int)SL_MIN(text.size, QUOTED_RUBBISH), text.data);
    sl__arena_free(&arena);
    return SL_EPROTOCOL;
}

/* A reply that nobody waits for any longer is dropped. */
static void deliver(struct sl__rpc *rpc, struct sl__plugin_message *message)
{
    rpc->answered++;
    SL_LIST_EACH (link, &rpc->calls) {
        struct call *call = SL_CONTAINER(link, struct call, link);

        if (call->id != message->id)
            continue;
        *call->reply = (struct sl__json_reply){message->result, sl__arena_take(&message->arena)};
        finish(rpc, call,
               message->error ? sl__plugin_error(message->error, rpc->spec.secrets, call->err)
                              : SL_OK);
        return;
    }
}

static sl_status receive(struct sl__rpc *rpc, sl_bytes line, sl_error *err)
{
    struct sl__plugin_message message;
    sl_status rc = sl__plugin_message_parse(&message, line);

    if (rc == SL_OK && message.id > rpc->last_id)
        rc = SL_EPROTOCOL;
    if (rc == SL_OK && message.id > 0)
        deliver(rpc, &message);
    sl__arena_free(&message.arena);
    return rc == SL_EPROTOCOL ? rubbish(rpc, line, err) : sl__explain(err, rc);
}

static sl_status receive_all(struct sl__rpc *rpc, struct sl__json_lines *lines, sl_bytes input,
                             sl_error *err)
{
    for (;;) {
        sl_bytes line;
        sl_status rc = sl__json_lines_next(&line, lines, &input);

        if (rc == SL_ELIMIT)
            return sl_fail(err, SL_EPROTOCOL, "the plugin printed a line of more than %d MiB",
                           LONGEST_LINE_MIB);
        if (rc != SL_OK || line.size == 0)
            return sl__explain(err, rc);
        rc = receive(rpc, line, err);
        if (rc != SL_OK)
            return rc;
    }
}

static sl_status explain_end(struct sl__rpc *rpc, sl_error *err)
{
    if (sl__companion_await(&rpc->process, sl_after_ms(EXIT_MS)))
        return sl_fail(err, SL_EPLUGIN_DIED, "the plugin ended with status %d",
                       rpc->process.exit_code);
    return sl_fail(err, SL_EPLUGIN_DIED, "the plugin closed its stdout");
}

static sl_status read_messages(void *context, sl_error *err)
{
    struct sl__rpc *rpc = context;
    struct sl__json_lines lines = {LONGEST_LINE_MIB * SL_MIB};
    sl_status rc = SL_OK;
    char block[16 * 1024];
    size_t got;

    while (rc == SL_OK) {
        rc = sl__companion_read(&got, &rpc->process, block, sizeof block, SL_FOREVER, err);
        if (rc == SL_OK)
            rc =
                got ? receive_all(rpc, &lines, (sl_bytes){block, got}, err) : explain_end(rpc, err);
    }
    sl__json_lines_free(&lines);
    break_down(rpc, err);
    if (sl__companion_await(&rpc->process, SL_FOREVER))
        dismiss_guard(rpc);
    return SL_OK;
}

/* ---- To the plugin ---- */

/* Callers do not write, or one that was cancelled would leave half a line. A failure is left to
 * the reader, or to the deadlines, to explain. */
static sl_status write_messages(void *context, sl_error *err)
{
    struct sl__rpc *rpc = context;

    for (sl_status rc = SL_OK; rc == SL_OK;) {
        struct sl__buffer batch = rpc->outbox;

        rpc->outbox = (struct sl__buffer){.limit = LARGEST_OUTBOX};
        rc = batch.size > 0
                 ? sl__socket_write(rpc->process.input, sl__buffer_bytes(&batch), SL_FOREVER, err)
                 : sl__wait(&rpc->has_mail, SL_FOREVER);
        sl__buffer_free(&batch);
    }
    return SL_OK;
}

static sl_status post(struct sl__rpc *rpc, const struct sl__rpc_request *request, sl_error *err)
{
    struct sl__json_writer json = {.out = &rpc->outbox};
    size_t before = rpc->outbox.size;

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "jsonrpc", "2.0");
    sl__json_uint(&json, "id", ++rpc->last_id);
    sl__json_string(&json, "method", request->method);
    sl__json_raw(&json, "params", request->params);
    sl__json_end_object(&json);

    sl_status rc = sl__explain(err, sl__buffer_puts(&rpc->outbox, "\n"));
    if (rc != SL_OK)
        sl__buffer_truncate(&rpc->outbox, before);
    sl__wake_one(&rpc->has_mail);
    return rc;
}

/* One that still answers others is slow, and is left to run. */
static sl_status time_out(struct sl__rpc *rpc, const char *method, bool hung, sl_error *err)
{
    sl_fail(err, SL_EPLUGIN_TIMEOUT, "the plugin did not answer `%s` in time", method);
    sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    if (hung)
        break_down(rpc, err);
    else
        sl__companion_quote(&rpc->process, err);
    return SL_EPLUGIN_TIMEOUT;
}

sl_status sl__rpc_call(struct sl__json_reply *out, struct sl__rpc *rpc,
                       struct sl__rpc_request request, sl_error *err)
{
    uint64_t answered = rpc->answered;
    sl_status rc = sl__failure_tell(err, &rpc->failure);

    *out = (struct sl__json_reply){0};
    if (rc == SL_OK && (sl_cancelled() || sl_now() >= request.deadline))
        rc = sl__explain(err, sl_cancelled() ? SL_ECANCELED : SL_ETIMEDOUT);
    if (rc == SL_OK)
        rc = post(rpc, &request, err);
    if (rc != SL_OK)
        return rc;

    struct call call = {.id = rpc->last_id, .reply = out, .err = err};
    sl__list_append(&rpc->calls, &call.link);
    rc = sl__wait(&call.waiter, request.deadline);
    if (!call.done && rc == SL_ECANCELED && request.lingers) {
        sl_deadline patience = sl_after_ms(LINGER_MS);

        sl_shield_enter();
        sl__wait(&call.waiter, SL_MIN(patience, request.deadline));
        sl_shield_leave();
    }
    if (call.done)
        return call.status;
    sl__list_remove(&rpc->calls, &call.link);
    return rc == SL_ETIMEDOUT ? time_out(rpc, request.method, rpc->answered == answered, err)
                              : sl__explain(err, rc);
}

/* ---- Its life ---- */

static const char *const *command_line(const struct sl__rpc_spec *spec, struct sl__arena *arena)
{
    const char *start[] = {"/bin/sh", "-c", START_SCRIPT, "sh", spec->folder};
    size_t count = sl__strings_count(spec->command);
    const char **argv = sl__arena_alloc(arena, SL_COUNT(start) + count + 1, sizeof *argv);

    if (!argv)
        return NULL;
    memcpy(argv, start, sizeof start);
    memcpy(argv + SL_COUNT(start), spec->command, count * sizeof *argv);
    return argv;
}

static sl_status post_guard(struct sl__rpc *rpc, sl_error *err)
{
    char pid[24];
    char seconds[24];
    const char *argv[] = {"/bin/sh", "-c", guard_script, "sh", pid, seconds, NULL};
    struct sl__child_spec spec = {.argv = argv, .stdio = {-1, -1, -1}};
    sl_status rc = sl__socket_pair(&rpc->lifeline, &spec.stdio[0], SOCK_STREAM, err);

    if (rc != SL_OK)
        return rc;
    snprintf(pid, sizeof pid, "%d", sl__child_pid(rpc->process.child));
    snprintf(seconds, sizeof seconds, "%" PRIu64, (rpc->spec.grace_ms + 999) / 1000);
    rc = sl__child_spawn(&rpc->guard, &spec, err);
    close(spec.stdio[0]);
    return rc;
}

sl_status sl__rpc_open(struct sl__rpc **out, const struct sl__rpc_spec *spec, sl_error *err)
{
    struct sl__rpc *rpc = calloc(1, sizeof *rpc);
    const char *const *argv = rpc ? command_line(spec, &rpc->arena) : NULL;

    *out = rpc;
    if (!argv)
        return sl__no_memory(err);
    rpc->spec = *spec;
    rpc->process.secrets = spec->secrets;

    sl_status rc = sl__scope_open_detached(&rpc->scope, err);
    if (rc == SL_OK)
        rc = sl__companion_start(&rpc->process, argv, NULL, err);
    if (rc == SL_OK)
        rc = post_guard(rpc, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(rpc->scope, write_messages, rpc, err);
    return rc == SL_OK ? sl_scope_spawn(rpc->scope, read_messages, rpc, err) : rc;
}

void sl__rpc_close(struct sl__rpc *rpc)
{
    if (!rpc)
        return;
    sl_shield_enter();
    if (rpc->answered > 0) { /* so it may have sandboxes to destroy */
        sl__socket_shutdown(rpc->process.input);
        sl__companion_await(&rpc->process, sl_after_ms(rpc->spec.grace_ms));
    }
    if (rpc->scope)
        sl_scope_cancel(rpc->scope);
    sl_scope_close(rpc->scope, NULL);
    sl__companion_close(&rpc->process);
    dismiss_guard(rpc);
    sl__socket_close(rpc->lifeline);
    sl_shield_leave();
    sl__buffer_free(&rpc->outbox);
    sl__failure_free(&rpc->failure);
    sl__arena_free(&rpc->arena);
    free(rpc);
}
