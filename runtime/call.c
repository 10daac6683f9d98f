/* Running one function as a task, and returning as it does. */
#include "runtime/error.h"
#include "runtime/task.h"

#include <poll.h>

struct call {
    sl_task_fn fn;
    void *context;
    sl_error *err;
    sl_status status;
    bool done;
};

static sl_status make_call(void *context, sl_error *err)
{
    struct call *call = context;

    call->status = call->fn(call->context, err);
    return call->status;
}

static void on_done(void *context, const sl_error *outcome)
{
    struct call *call = context;

    sl__error_copy(call->err, outcome);
    call->done = true;
}

sl_status sl_run(sl_task_fn fn, void *context, sl_error *err)
{
    struct call call = {fn, context, err};
    sl_loop *loop;

    if (!fn)
        return sl__missing(err, "fn");
    if (sl__current_task())
        return sl_fail(err, SL_EINVAL, "sl_run() blocks, so a task may not call it");

    sl_status rc = sl_loop_open(&loop, err);
    if (rc == SL_OK)
        rc = sl_task_start(NULL, sl_loop_runtime(loop), make_call, on_done, &call, err);
    while (rc == SL_OK && !call.done) {
        poll(&(struct pollfd){.fd = sl_loop_descriptor(loop), .events = POLLIN}, 1, -1);
        sl_loop_step(loop, NULL);
    }
    sl_loop_close(loop, NULL);
    return rc == SL_OK ? call.status : rc;
}

sl_status sl_with_deadline(sl_task_fn fn, void *context, sl_deadline deadline, sl_error *err)
{
    struct call call = {fn, context};
    sl_scope *scope = NULL;
    bool expired = false;

    sl_status rc = fn ? sl_scope_open(&scope, err) : sl__missing(err, "fn");
    if (rc == SL_OK)
        rc = sl_scope_spawn(scope, make_call, &call, err);
    if (rc == SL_OK && sl_scope_wait(scope, deadline) == SL_ETIMEDOUT) {
        expired = true;
        sl_scope_cancel(scope);
    }

    sl_status failure = sl_scope_close(scope, err);
    if (rc != SL_OK || failure != SL_OK)
        return rc != SL_OK ? rc : failure;
    /* All that a scope does not report is the SL_ECANCELED of a child that it cancelled. */
    return sl__explain(err, call.status != SL_OK && expired ? SL_ETIMEDOUT : call.status);
}
