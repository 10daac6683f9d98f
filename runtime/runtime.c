/* The runtime's place on the loop: running ready tasks, posted work, and closing. */
#include "runtime/error.h"
#include "runtime/scheduler.h"

#include <stdlib.h>

/* Tasks that wake each other get a few passes without a poll between them, but not so many
 * that the host's own I/O starves. Nor does it wait for thousands that were woken at once. */
enum {
    PASSES_PER_TURN = 4,
    TASKS_PER_TURN = 128,
};

struct letter {
    struct sl__link link;
    sl_callback_fn fn;
    void *context;
};

static void run_ready(sl_runtime *runtime)
{
    const struct sl__link *last_of_pass = runtime->ready.last;
    int passes = 0;

    for (int ran = 0; runtime->ready.first && passes < PASSES_PER_TURN && ran < TASKS_PER_TURN;
         ran++) {
        struct sl__link *link = runtime->ready.first;
        bool ends_pass = link == last_of_pass;

        sl__list_remove(&runtime->ready, link);
        sl__task_run(SL_CONTAINER(link, sl_task, queue));
        if (ends_pass) {
            last_of_pass = runtime->ready.last;
            passes++;
        }
    }
    if (!runtime->ready.first)
        uv_idle_stop(&runtime->busy);
}

static void on_busy(uv_idle_t *handle)
{
    run_ready(handle->data);
}

static void on_after_poll(uv_check_t *handle)
{
    run_ready(handle->data);
}

void sl__runtime_make_ready(sl_task *task)
{
    sl_runtime *runtime = task->runtime;

    sl__list_append(&runtime->ready, &task->queue);
    uv_idle_start(&runtime->busy, on_busy);
    if (runtime->host_sleeps)
        uv_async_send(&runtime->mail);
}

static void on_handle_closed(uv_handle_t *handle)
{
    sl_runtime *runtime = handle->data;

    if (--runtime->open_handles > 0)
        return;
    SL_LIST_EACH (link, &runtime->detached_scopes)
        sl__scope_free(SL_CONTAINER(link, sl_scope, link));
    sl__fiber_pool_free(&runtime->fibers);
    if (runtime->holder)
        *runtime->holder = NULL;
    /* Other threads may try to post until the host has told them to stop. */
    if (runtime->closed)
        runtime->closed(runtime->closed_context);
    uv_mutex_destroy(&runtime->mailbox_lock);
    free(runtime);
}

/* Returns whether it is empty. A letter in it has woken the loop, so there will be another try. */
static bool close_mailbox(sl_runtime *runtime)
{
    uv_mutex_lock(&runtime->mailbox_lock);
    bool empty = !runtime->mailbox.first;
    runtime->mailbox_closed = true;
    uv_mutex_unlock(&runtime->mailbox_lock);
    return empty;
}

/* The host's tasks go first, since their clean-up relies on the tasks that serve their handles. */
static void continue_closing(sl_runtime *runtime)
{
    if (runtime->host_tasks.first)
        return;
    SL_LIST_EACH (link, &runtime->detached_scopes)
        sl_scope_cancel(SL_CONTAINER(link, sl_scope, link));
    if (runtime->task_count > 0 || !close_mailbox(runtime))
        return;
    uv_close((uv_handle_t *)&runtime->after_poll, on_handle_closed);
    uv_close((uv_handle_t *)&runtime->busy, on_handle_closed);
    uv_close((uv_handle_t *)&runtime->mail, on_handle_closed);
}

static void on_mail(uv_async_t *handle)
{
    sl_runtime *runtime = handle->data;

    uv_mutex_lock(&runtime->mailbox_lock);
    struct sl__list letters = runtime->mailbox;
    runtime->mailbox = (struct sl__list){0};
    uv_mutex_unlock(&runtime->mailbox_lock);

    SL_LIST_EACH (link, &letters) {
        struct letter *letter = SL_CONTAINER(link, struct letter, link);

        letter->fn(letter->context);
        free(letter);
    }
    if (runtime->closing)
        continue_closing(runtime);
}

void sl__runtime_task_freed(sl_runtime *runtime)
{
    runtime->task_count--;
    if (runtime->closing)
        uv_async_send(&runtime->mail);
    else if (runtime->task_count == 0)
        uv_unref((uv_handle_t *)&runtime->mail);
}

sl_status sl_runtime_open(sl_runtime **out, struct uv_loop_s *loop, sl_error *err)
{
    if (out)
        *out = NULL;
    if (!out || !loop)
        return sl__missing(err, out ? "loop" : "out");

    sl_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime || uv_mutex_init(&runtime->mailbox_lock) != 0) {
        free(runtime);
        return sl__no_memory(err);
    }
    int failure = uv_async_init(loop, &runtime->mail, on_mail);
    if (failure) {
        uv_mutex_destroy(&runtime->mailbox_lock);
        free(runtime);
        return sl__fail_errno(err, SL_ESYSTEM, -failure, "attach to the loop");
    }
    uv_idle_init(loop, &runtime->busy);
    uv_check_init(loop, &runtime->after_poll);
    uv_check_start(&runtime->after_poll, on_after_poll);
    uv_unref((uv_handle_t *)&runtime->after_poll);
    uv_unref((uv_handle_t *)&runtime->mail);
    runtime->mail.data = runtime->busy.data = runtime->after_poll.data = runtime;
    runtime->open_handles = 3;
    runtime->loop = loop;
    *out = runtime;
    return SL_OK;
}

void sl_runtime_close(sl_runtime *runtime, sl_callback_fn closed, void *context)
{
    if (!runtime)
        return;
    runtime->closing = true;
    runtime->closed = closed;
    runtime->closed_context = context;
    SL_LIST_EACH (link, &runtime->host_tasks)
        sl_task_cancel(SL_CONTAINER(link, sl_task, sibling));
    uv_ref((uv_handle_t *)&runtime->mail);
    uv_async_send(&runtime->mail);
}

sl_status sl_runtime_post(sl_runtime *runtime, sl_callback_fn fn, void *context)
{
    if (!runtime || !fn)
        return SL_EINVAL;

    struct letter *letter = malloc(sizeof *letter);
    if (!letter)
        return SL_ENOMEM;
    *letter = (struct letter){.fn = fn, .context = context};
    /* The letter may close the runtime, so the loop must not get it before the send is over. */
    uv_mutex_lock(&runtime->mailbox_lock);
    bool refused = runtime->mailbox_closed;
    if (!refused) {
        sl__list_append(&runtime->mailbox, &letter->link);
        uv_async_send(&runtime->mail);
    }
    uv_mutex_unlock(&runtime->mailbox_lock);
    if (refused)
        free(letter);
    return refused ? SL_ECLOSED : SL_OK;
}
