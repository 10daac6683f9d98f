/* A task's life, and the one wait that all others are built on. */
#include "runtime/error.h"
#include "runtime/scheduler.h"

#include <stdlib.h>

enum {
    CHECKPOINTS_PER_TURN = 16,
    NO_STACK_RETRY_MS = 10,
    MANY_TASKS = 1000, /* with fewer, a trim saves too little to be worth a system call */
};

/* Set only while a task runs, so that runtimes can share a thread or have one each. */
static _Thread_local sl_task *current;

sl_task *sl__current_task(void)
{
    return current;
}

sl_status sl__require_task(sl_error *err)
{
    return current ? SL_OK : sl_fail(err, SL_EINVAL, "this call waits, so only a task may make it");
}

struct uv_loop_s *sl__loop(void)
{
    return current->runtime->loop;
}

uint64_t sl__now_us(void)
{
    return uv_hrtime() / 1000;
}

sl_deadline sl_now(void)
{
    return sl__now_us() / 1000;
}

sl_deadline sl_after_ms(uint64_t ms)
{
    sl_deadline deadline;

    return __builtin_add_overflow(sl_now(), ms, &deadline) ? SL_FOREVER : deadline;
}

static void task_main(void)
{
    sl_task *task = current;
    sl_error outcome = {0};

    sl__fiber_begin(task->fiber);
    sl_status rc = task->fn(task->context, &outcome);
    if (rc == SL_OK)
        outcome.status = SL_OK;
    else if (rc != outcome.status)
        sl__explain(&outcome, rc);

    while (task->scopes.last) {
        sl_scope *forgotten = SL_CONTAINER(task->scopes.last, sl_scope, link);

        sl_scope_cancel(forgotten);
        sl_scope_close(forgotten, NULL);
    }
    if (task->parent)
        sl__scope_child_returned(task->parent, task, &outcome);
    else
        sl__error_copy(task->outcome, &outcome);
    task->ended = true;
    sl__fiber_suspend(task->fiber, true);
}

sl_task *sl__task_create(sl_runtime *runtime, sl_scope *parent, sl_task_fn fn, void *context)
{
    sl_task *task = calloc(1, sizeof *task + (parent ? 0 : sizeof *task->outcome));

    if (task)
        task->fiber = sl__fiber_take(&runtime->fibers, task_main);
    if (!task || !task->fiber) {
        free(task);
        return NULL;
    }
    task->runtime = runtime;
    task->parent = parent;
    task->fn = fn;
    task->context = context;
    task->cancelled = parent ? parent->cancelled : runtime->closing;
    uv_timer_init(runtime->loop, &task->timer);
    task->timer.data = task;

    sl__list_append(parent ? &parent->tasks : &runtime->host_tasks, &task->sibling);
    runtime->task_count++;
    uv_ref((uv_handle_t *)&runtime->mail);
    sl__runtime_make_ready(task);
    return task;
}

sl_status sl_task_start(sl_task **out, sl_runtime *runtime, sl_task_fn fn, sl_done_fn done,
                        void *context, sl_error *err)
{
    if (out)
        *out = NULL;
    if (!runtime || !fn)
        return sl__missing(err, runtime ? "fn" : "runtime");
    if (uv_is_closing((uv_handle_t *)&runtime->mail))
        return sl_fail(err, SL_ECANCELED, "the runtime is closed");

    sl_task *task = sl__task_create(runtime, NULL, fn, context);
    if (!task)
        return sl__no_memory(err);
    task->done = done;
    if (out)
        *out = task;
    return SL_OK;
}

static void on_timer_closed(uv_handle_t *timer)
{
    sl_task *task = timer->data;

    sl__runtime_task_freed(task->runtime);
    free(task);
}

static void finish(sl_task *task)
{
    sl__list_remove(task->parent ? &task->parent->tasks : &task->runtime->host_tasks,
                    &task->sibling);
    if (task->parent)
        sl__scope_child_ended(task->parent);
    else if (task->done)
        task->done(task->context, task->outcome);
    uv_close((uv_handle_t *)&task->timer, on_timer_closed);
}

static void on_time_to_ask_again(uv_timer_t *timer)
{
    sl__runtime_make_ready(timer->data);
}

void sl__task_run(sl_task *task)
{
    struct sl__fiber_pool *fibers = &task->runtime->fibers;
    sl_task *outer = current; /* a task may be running another runtime's loop */

    if (!task->fiber && !(task->fiber = sl__fiber_take(fibers, task_main))) {
        uv_timer_start(&task->timer, on_time_to_ask_again, NO_STACK_RETRY_MS, 0);
        return;
    }
    current = task;
    task->checkpoints = 0;
    sl__fiber_resume(task->fiber);
    current = outer;
    if (!task->ended && !task->leaving_stack)
        return;

    sl__fiber_give_back(fibers, task->fiber);
    task->fiber = NULL;
    task->leaving_stack = false;
    if (task->ended)
        finish(task);
}

static void wake(sl_task *task, sl_status status)
{
    sl__list_remove(&task->waiting_on->tasks, &task->queue);
    task->waiting_on = NULL;
    task->wake_status = status;
    uv_timer_stop(&task->timer);
    sl__runtime_make_ready(task);
}

static void on_timer(uv_timer_t *timer)
{
    sl_task *task = timer->data;
    sl_deadline now = sl_now();

    /* libuv counts from the start of the loop's turn, so its timers can be early. */
    if (now < task->deadline)
        uv_timer_start(timer, on_timer, task->deadline - now, 0);
    else
        wake(task, SL_ETIMEDOUT);
}

static sl_status begin_wait(sl_task *task, struct sl__waiters *waiters, sl_deadline deadline)
{
    if (sl_cancelled())
        return SL_ECANCELED;
    if (deadline != SL_FOREVER) {
        sl_deadline now = sl_now();

        if (now >= deadline)
            return SL_ETIMEDOUT;
        task->deadline = deadline;
        uv_timer_start(&task->timer, on_timer, deadline - now, 0);
    }
    task->waiting_on = waiters;
    sl__list_append(&waiters->tasks, &task->queue);
    return SL_OK;
}

sl_status sl__wait(struct sl__waiters *waiters, sl_deadline deadline)
{
    sl_task *task = current;
    sl_status rc = task ? begin_wait(task, waiters, deadline) : SL_EINVAL;

    if (rc != SL_OK)
        return rc;
    sl__fiber_suspend(task->fiber, false);
    return task->wake_status;
}

void sl__allow_rest(bool allowed)
{
    if (current)
        current->may_rest = allowed;
}

sl_status sl__rest(struct sl__waiters *waiters, sl_deadline deadline)
{
    sl_task *task = current;

    if (!task || !task->may_rest || task->shields > 0)
        return sl__wait(waiters, deadline);

    sl_status rc = begin_wait(task, waiters, deadline);
    if (rc == SL_OK) {
        task->may_rest = false;
        task->leaving_stack = true;
        sl__fiber_suspend(task->fiber, true);
    }
    return rc;
}

bool sl__wake_one(struct sl__waiters *waiters)
{
    if (!waiters->tasks.first)
        return false;
    wake(SL_CONTAINER(waiters->tasks.first, sl_task, queue), SL_OK);
    return true;
}

void sl__wake_all(struct sl__waiters *waiters)
{
    while (sl__wake_one(waiters))
        continue;
}

sl_status sl_sleep_until(sl_deadline deadline)
{
    struct sl__waiters nobody = {0};
    sl_status rc = sl__wait(&nobody, deadline);

    return rc == SL_ETIMEDOUT ? SL_OK : rc;
}

sl_status sl_yield(void)
{
    if (!current)
        return SL_EINVAL;
    sl__runtime_make_ready(current);
    sl__fiber_suspend(current->fiber, false);
    return sl_cancelled() ? SL_ECANCELED : SL_OK;
}

sl_status sl__checkpoint(sl_deadline deadline)
{
    if (!current)
        return SL_EINVAL;
    if (++current->checkpoints < CHECKPOINTS_PER_TURN)
        return sl_cancelled() ? SL_ECANCELED : SL_OK;

    sl_status rc = sl_yield();
    return rc == SL_OK && sl_now() >= deadline ? SL_ETIMEDOUT : rc;
}

void sl__trim_stack(void)
{
    if (current && current->runtime->task_count > MANY_TASKS)
        sl__fiber_trim(current->fiber);
}

void sl_task_cancel(sl_task *task)
{
    if (!task || task->cancelled)
        return;
    task->cancelled = true;
    if (task->waiting_on && task->shields == 0)
        wake(task, SL_ECANCELED);
    SL_LIST_EACH (link, &task->scopes) {
        sl_scope *scope = SL_CONTAINER(link, sl_scope, link);

        if (!scope->shielded)
            sl_scope_cancel(scope);
    }
}

bool sl_cancelled(void)
{
    return current && current->cancelled && current->shields == 0;
}

void sl_shield_enter(void)
{
    if (current)
        current->shields++;
}

void sl_shield_leave(void)
{
    if (current && current->shields > 0)
        current->shields--;
}
