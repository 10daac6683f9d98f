#include "call.h"

#include "runtime/error.h"

#include <stdlib.h>

enum {
    MOST_BACKLOG_BYTES = 256 * 1024
};

static struct call *hold(struct call *call)
{
    if (call)
        call->holders++;
    return call;
}

struct call *call_make(struct engine *engine, sl_task_fn body, struct call *parent)
{
    struct call *call = calloc(1, sizeof *call);

    if (call) {
        call->engine = engine;
        call->body = body;
        call->parent = hold(parent);
    }
    return hold(call);
}

void call_release(struct call *call)
{
    while (call && --call->holders == 0) {
        struct call *parent = call->parent;

        SL_LIST_EACH (link, &call->messages)
            free(SL_CONTAINER(link, struct message, link));
        for (size_t i = 0; i < SL_COUNT(call->replies); i++)
            sl__buffer_free(&call->replies[i]);
        sl_exec_result_free(call->result);
        sl_file_free(call->contents);
        sl__arena_free(&call->arena);
        free(call);
        call = parent;
    }
}

/* `fn` releases the call. */
static sl_status post(struct call *call, sl_callback_fn fn)
{
    sl_status rc = sl_runtime_post(call->engine->runtime, fn, hold(call));

    if (rc != SL_OK)
        call->holders--;
    return rc;
}

/* Under the lock. */
static void ring_watches(struct call *call)
{
    SL_LIST_EACH (link, &call->watches)
        watch_ring(SL_CONTAINER(link, struct watch, link));
    call->watches = (struct sl__list){0};
}

static void advance(struct call *call, enum stage stage)
{
    engine_lock(call->engine);
    call->stage = stage;
    ring_watches(call);
    engine_unlock(call->engine);
    sl__wake_all(&call->changed);
}

static sl_status fail_as_closed(sl_error *err)
{
    sl_fail(err, SL_ECLOSED, "the sandbox, job or provider has been closed");
    sl__error_suggest(err, "Use it only inside its `with` block.");
    return SL_ECLOSED;
}

static sl_status await_parent(struct call *parent, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && parent->stage == STAGE_WORKING)
        rc = sl__wait(&parent->changed, SL_FOREVER);
    if (rc != SL_OK || parent->handle)
        return sl__explain(err, rc);
    return parent->outcome.status != SL_OK ? sl__error_copy(err, &parent->outcome)
                                           : fail_as_closed(err);
}

static sl_status run_as_child(struct call *call, sl_error *err)
{
    struct call *parent = call->parent;
    sl_status rc = await_parent(parent, err);

    if (rc != SL_OK)
        return rc;
    sl__list_append(&parent->children, &call->sibling);
    rc = call->body(call, err);
    sl__list_remove(&parent->children, &call->sibling);
    sl__wake_all(&parent->changed);
    return rc;
}

static sl_status run(void *context, sl_error *err)
{
    struct call *call = context;
    sl_status rc = call->parent ? run_as_child(call, err) : call->body(call, err);

    /* A caller who gives up reads no outcome. To any other, someone has closed what it uses. */
    return rc == SL_ECANCELED ? fail_as_closed(err) : rc;
}

static bool ran_out_of_memory(const struct call *call)
{
    return call->arena.failed || call->replies[STAGE_SERVING].status != SL_OK ||
           call->replies[STAGE_ENDED].status != SL_OK;
}

static void on_done(void *context, const sl_error *outcome)
{
    struct call *call = context;

    call->task = NULL;
    call->outcome = *outcome;
    if (ran_out_of_memory(call))
        sl__no_memory(&call->outcome);
    advance(call, STAGE_ENDED);
    call_release(call);
}

static void on_start(void *context)
{
    struct call *call = context;
    sl_error failure = call->outcome;

    if (failure.status != SL_OK ||
        sl_task_start(&call->task, call->engine->runtime, run, on_done, call, &failure) != SL_OK)
        on_done(call, &failure);
}

sl_status call_start(struct call *call)
{
    return post(call, on_start);
}

static void on_cancel(void *context)
{
    struct call *call = context;

    if (call->task)
        sl_task_cancel(call->task);
    call_release(call);
}

enum stage call_stage(struct call *call)
{
    engine_lock(call->engine);
    enum stage stage = call->stage;
    engine_unlock(call->engine);
    return stage;
}

sl_status call_cancel(struct call *call)
{
    return call_stage(call) == STAGE_ENDED ? SL_OK : post(call, on_cancel);
}

static void on_finish(void *context)
{
    struct call *call = context;

    call->finishing = true;
    sl__wake_all(&call->changed);
    call_release(call);
}

sl_status call_finish(struct call *call)
{
    return post(call, on_finish);
}

static void on_room(void *context)
{
    struct call *call = context;

    sl__wake_all(&call->changed);
    call_release(call);
}

enum stage call_look(struct sl__list *messages, struct call *call)
{
    engine_lock(call->engine);
    enum stage stage = call->stage;
    bool was_full = call->backlog_bytes > MOST_BACKLOG_BYTES;

    /* Messages stay until the task can be told, so that the next look tries again. */
    *messages = (struct sl__list){0};
    if (!was_full || stage == STAGE_ENDED || post(call, on_room) == SL_OK) {
        *messages = call->messages;
        call->messages = (struct sl__list){0};
        call->backlog_bytes = 0;
    }
    engine_unlock(call->engine);
    return stage;
}

void call_watch(struct call *call, struct watch *watch, enum stage stage)
{
    engine_lock(call->engine);
    if (call->stage >= stage || call->messages.first)
        watch_ring(watch);
    else
        sl__list_append(&call->watches, &watch->link);
    engine_unlock(call->engine);
}

sl_status call_tell(struct call *call, int kind, sl_bytes bytes)
{
    struct message *message = malloc(sizeof *message + bytes.size);

    if (!message)
        return SL_ENOMEM;
    *message = (struct message){.kind = kind, .size = bytes.size};
    memcpy(message->data, bytes.data, bytes.size);

    engine_lock(call->engine);
    sl__list_append(&call->messages, &message->link);
    call->backlog_bytes += sizeof *message + bytes.size;
    bool is_full = call->backlog_bytes > MOST_BACKLOG_BYTES;
    ring_watches(call);
    engine_unlock(call->engine);
    return is_full ? sl__wait(&call->changed, SL_FOREVER) : SL_OK;
}

static void reply(struct call *call, struct value value)
{
    bool will_serve = call->request.serves && call->stage == STAGE_WORKING;

    sl__buffer_append(&call->replies[will_serve ? STAGE_SERVING : STAGE_ENDED], &value,
                      sizeof value);
}

void call_reply_number(struct call *call, int64_t number)
{
    reply(call, (struct value){.number = number});
}

void call_reply_bytes(struct call *call, sl_bytes bytes)
{
    reply(call, (struct value){{bytes.data ? bytes.data : "", bytes.size}});
}

void call_reply_text(struct call *call, const char *text)
{
    const char *copy = sl__arena_string(&call->arena, text ? text : "");

    call_reply_bytes(call, sl__text(copy ? copy : ""));
}

void call_serve(struct call *call, void *handle)
{
    if (ran_out_of_memory(call))
        return;
    call->handle = handle;
    advance(call, STAGE_SERVING);
    while (!(call->finishing && !call->children.first) && !sl_cancelled())
        sl__wait(&call->changed, SL_FOREVER);

    call->handle = NULL;
    SL_LIST_EACH (link, &call->children)
        sl_task_cancel(SL_CONTAINER(link, struct call, sibling)->task);
    sl_shield_enter();
    while (call->children.first)
        sl__wait(&call->changed, SL_FOREVER);
    sl_shield_leave();
}
