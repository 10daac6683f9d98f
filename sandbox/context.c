/* Python contexts: a server in the background, and a client for each run (context_programs.c). */
#include "runtime/error.h"
#include "sandbox/code.h"
#include "sandbox/handles.h"

#include <stdlib.h>

#define PYTHON "python3"

struct sl_contexts {
    sl_sandbox *box;
    struct sl__list all;
};

struct sl_context {
    struct sl__link link;
    sl_contexts *set;
    sl_context_opts opts;
    struct sl__arena arena;

    sl_semaphore *turn;      /* its holder may replace `server` */
    sl_process *server;      /* NULL once it is known to have ended */
    struct sl__token socket; /* a new one for each server */
    bool heard;
    struct sl__waiters changed;
};

sl_status sl_contexts_open(sl_contexts **out, sl_sandbox *box, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;
    if (!box)
        return sl__missing(err, "box");

    sl_status rc = sl__require_capability(box, SL_CAN_CODE, err);
    *out = rc == SL_OK ? calloc(1, sizeof **out) : NULL;
    if (!*out)
        return rc == SL_OK ? sl__no_memory(err) : rc;
    (*out)->box = box;
    return SL_OK;
}

void sl_contexts_close(sl_contexts *contexts)
{
    if (!contexts || (contexts->all.first && sl__require_box(contexts->box, NULL) != SL_OK))
        return;
    SL_LIST_EACH (link, &contexts->all)
        sl_context_remove(SL_CONTAINER(link, sl_context, link));
    free(contexts);
}

sl_context *sl_contexts_at(const sl_contexts *contexts, size_t index)
{
    if (!contexts)
        return NULL;
    SL_LIST_EACH (link, &contexts->all) {
        if (index-- == 0)
            return SL_CONTAINER(link, sl_context, link);
    }
    return NULL;
}

sl_context *sl_contexts_find(const sl_contexts *contexts, const char *name)
{
    if (!contexts)
        return NULL;
    SL_LIST_EACH (link, &contexts->all) {
        sl_context *context = SL_CONTAINER(link, sl_context, link);

        if (sl__same(context->opts.name, name))
            return context;
    }
    return NULL;
}

const char *sl_context_name(const sl_context *context)
{
    return context ? context->opts.name : NULL;
}

static void stop(sl_context *context)
{
    sl_process *server = context->server;

    context->server = NULL;
    sl_process_close(server);
}

static sl_status hear_server(void *argument, sl_bytes bytes SL_UNUSED)
{
    sl_context *context = argument;

    context->heard = true;
    sl__wake_all(&context->changed);
    return SL_OK;
}

/* Returns why the server has ended, or SL_ECANCELED if it has not. */
static sl_status await_failure(void *argument, sl_error *err)
{
    sl_context *context = argument;
    sl_exec_result *result;
    sl_status rc = sl_process_wait(&result, context->server, SL_FOREVER, err);

    if (rc == SL_OK)
        rc = sl__code_judge(result, PYTHON, err);
    if (rc == SL_OK)
        rc = sl_fail(err, SL_ECODE_FAILED, PYTHON " exited at once");
    sl_exec_result_free(result);
    hear_server(context, (sl_bytes){0});
    return rc;
}

static sl_status await_server(sl_context *context, sl_deadline deadline, sl_error *err)
{
    sl_scope *scope;
    sl_status rc = sl_scope_open(&scope, err);

    if (rc != SL_OK)
        return rc;
    rc = sl_scope_spawn(scope, await_failure, context, err);
    while (rc == SL_OK && !context->heard)
        rc = sl__explain(err, sl__wait(&context->changed, deadline));
    sl_scope_cancel(scope);

    sl_status failure = sl_scope_close(scope, err);
    return failure == SL_OK ? rc : failure;
}

static sl_status start(sl_context *context, sl_deadline deadline, sl_error *err)
{
    sl_sandbox *box = context->set->box;
    sl_deadline latest = sl_after_ms(box->provider->call_timeout_ms);
    const char *argv[] = {PYTHON, "-u", "-c", sl__context_server, context->socket.text, NULL};
    sl_exec_opts opts = {
        .size = sizeof opts,
        .argv = argv,
        .env = context->opts.env,
        .cwd = context->opts.cwd,
        .user = context->opts.user,
        .timeout_ms = SL_UNLIMITED,
        .on_stdout = hear_server,
        .context = context,
    };
    sl_status rc = sl__token_make(&context->socket, err);

    context->heard = false;
    if (rc == SL_OK)
        rc = sl_process_start(&context->server, box, &opts, err);
    if (rc == SL_OK)
        rc = await_server(context, SL_MIN(deadline, latest), err);
    if (rc != SL_OK) {
        stop(context);
        sl__error_wrap(err, "start the context %s", context->opts.name);
    }
    return rc;
}

static sl_status read_options(sl_context *context, const sl_context_opts *given, sl_error *err)
{
    sl_context_opts *opts = &context->opts;
    struct sl__token random;
    sl_status rc = sl__opts_read(opts, sizeof *opts, given, err);

    if (rc == SL_OK && !opts->name)
        rc = sl__token_make(&random, err);
    if (rc != SL_OK)
        return rc;
    opts->name = sl__arena_string(&context->arena, opts->name ? opts->name : random.text);
    opts->env = sl__arena_strings(&context->arena, opts->env);
    opts->cwd = sl__arena_string(&context->arena, opts->cwd);
    opts->user = sl__arena_string(&context->arena, opts->user);
    return context->arena.failed ? sl__no_memory(err) : SL_OK;
}

static void free_context(sl_context *context)
{
    stop(context);
    sl_semaphore_close(context->turn);
    sl__arena_free(&context->arena);
    free(context);
}

sl_status sl_context_create(sl_context **out, sl_contexts *contexts, const sl_context_opts *opts,
                            sl_deadline deadline, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;
    if (!contexts)
        return sl__missing(err, "contexts");
    if (sl__require_box(contexts->box, err) != SL_OK)
        return SL_EINVAL;

    sl_context *context = calloc(1, sizeof *context);
    if (!context)
        return sl__no_memory(err);
    context->set = contexts;

    sl_status rc = read_options(context, opts, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&context->turn, 1, err);
    if (rc == SL_OK)
        rc = start(context, deadline, err);
    /* Only now, since another task may have taken the name meanwhile. */
    if (rc == SL_OK && sl_contexts_find(contexts, context->opts.name))
        rc = sl_fail(err, SL_EINVAL, "there is a context %s already", context->opts.name);
    if (rc != SL_OK) {
        free_context(context);
        return rc;
    }
    sl__list_append(&contexts->all, &context->link);
    *out = context;
    return SL_OK;
}

static sl_status run_client(sl_exec_result **result, sl_context *context, sl_exec_opts opts,
                            sl_error *err)
{
    const char *argv[] = {PYTHON, "-I", "-S", "-c", sl__context_client, context->socket.text, NULL};

    if (!context->server) {
        sl_fail(err, SL_ECLOSED, "the context %s has ended", context->opts.name);
        sl__error_suggest(err, "Restart it with sl_context_restart().");
        return SL_ECLOSED;
    }
    opts.argv = argv;
    opts.env = context->opts.env;
    opts.user = context->opts.user;

    sl_status rc = sl_exec(result, context->set->box, &opts, err);
    int code = *result ? (*result)->exit_code : -1;
    if (code != 0 && code != SL__CONTEXT_RAISED) /* the code may be running on */
        stop(context);
    if (rc == SL_OK && code == SL__CONTEXT_GONE)
        return sl_fail(err, SL_ECODE_FAILED, "the context %s has died", context->opts.name);
    return rc == SL_OK ? sl__code_judge(*result, PYTHON, err) : rc;
}

sl_status sl_context_run(sl_exec_result **out, sl_context *context, sl_bytes code,
                         const sl_exec_opts *opts, sl_error *err)
{
    sl_exec_result *result = NULL;
    sl_exec_opts command;

    sl__code_hand_over(out, NULL);
    if (!context)
        return sl__missing(err, "context");

    sl_status rc = sl__code_options(&command, context->set->box, code, opts, err);
    if (rc == SL_OK && (command.env || command.cwd || command.user || command.cpu_time_ms))
        rc = sl_fail(err, SL_EINVAL, "a run in a context takes no env, cwd, user or cpu_time_ms");
    if (rc == SL_OK)
        rc = sl__explain(err, sl_semaphore_acquire(context->turn, SL_FOREVER));
    if (rc == SL_OK) {
        rc = run_client(&result, context, command, err);
        sl_semaphore_release(context->turn);
    }
    sl__code_hand_over(out, result);
    return rc;
}

sl_status sl_context_restart(sl_context *context, sl_deadline deadline, sl_error *err)
{
    if (!context)
        return sl__missing(err, "context");
    if (sl__require_box(context->set->box, err) != SL_OK)
        return SL_EINVAL;
    sl_process_kill(context->server);

    sl_status rc = sl__explain(err, sl_semaphore_acquire(context->turn, deadline));
    if (rc != SL_OK)
        return rc;
    stop(context);
    rc = start(context, deadline, err);
    sl_semaphore_release(context->turn);
    return rc;
}

void sl_context_remove(sl_context *context)
{
    if (!context || sl__require_box(context->set->box, NULL) != SL_OK)
        return;
    sl__list_remove(&context->set->all, &context->link);
    free_context(context);
}
