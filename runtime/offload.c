/* Blocking work, on libuv's pool. */
#include "runtime/task.h"

#include <uv.h>

struct work {
    uv_work_t request;
    sl_callback_fn fn;
    void *context;
    struct sl__waiters done;
};

struct fallible_work {
    sl_task_fn fn;
    void *context;
    sl_error *err;
    sl_status status;
};

static void do_work(uv_work_t *request)
{
    struct work *work = request->data;

    work->fn(work->context);
}

static void after_work(uv_work_t *request, int status)
{
    struct work *work = request->data;

    (void)status;
    sl__wake_one(&work->done);
}

void sl__offload(sl_callback_fn fn, void *context)
{
    /* Unlike a handle, a request is done with at its callback, which this stack outlives. */
    struct work work = {.fn = fn, .context = context, .request.data = &work};

    uv_queue_work(sl__loop(), &work.request, do_work, after_work);
    sl_shield_enter();
    sl__wait(&work.done, SL_FOREVER);
    sl_shield_leave();
}

static void do_fallible_work(void *context)
{
    struct fallible_work *work = context;

    work->status = work->fn(work->context, work->err);
}

sl_status sl__offload_status(sl_task_fn fn, void *context, sl_error *err)
{
    struct fallible_work work = {.fn = fn, .context = context, .err = err};

    sl__offload(do_fallible_work, &work);
    return work.status;
}
