/* The insides of a runtime, shared by runtime.c, task.c, scope.c and loop_linux.c alone. */
#ifndef SL_RUNTIME_SCHEDULER_H
#define SL_RUNTIME_SCHEDULER_H

#include "runtime/failure.h"
#include "runtime/fiber.h"
#include "runtime/task.h"

#include <uv.h>

struct sl_runtime {
    uv_loop_t *loop;
    uv_check_t after_poll; /* runs the tasks that I/O has just woken */
    uv_idle_t busy;        /* keeps the loop from sleeping while tasks are ready */
    uv_async_t mail;       /* also keeps the loop alive while there are tasks */
    int open_handles;

    /* For an sl_loop. */
    bool host_sleeps;    /* between steps, so it has to be told of a task that becomes ready */
    sl_runtime **holder; /* cleared once the runtime has closed */

    struct sl__list ready;
    struct sl__list host_tasks;
    struct sl__list detached_scopes;
    size_t task_count;
    struct sl__fiber_pool fibers;

    uv_mutex_t mailbox_lock;
    struct sl__list mailbox;
    bool mailbox_closed;

    bool closing;
    sl_callback_fn closed;
    void *closed_context;
};

struct sl_task {
    sl_runtime *runtime;
    struct sl__fiber *fiber; /* NULL while it rests */
    sl_task_fn fn;
    sl_done_fn done;
    void *context;
    bool ended;
    bool may_rest;
    bool leaving_stack; /* to rest */

    sl_scope *parent;        /* NULL for a task of the host's */
    struct sl__link sibling; /* in the parent's tasks, or in host_tasks */
    struct sl__list scopes;  /* those that it has open */
    bool cancelled;
    unsigned shields;

    struct sl__link queue; /* in `ready`, or in `waiting_on` */
    struct sl__waiters *waiting_on;
    sl_deadline deadline;
    sl_status wake_status;
    uv_timer_t timer;
    unsigned checkpoints; /* passed since it was last resumed */

    sl_error outcome[]; /* one, for a task of the host's */
};

struct sl_scope {
    sl_runtime *runtime;
    struct sl__list *home; /* its owner's scopes, or detached_scopes */
    struct sl__link link;
    struct sl__list tasks;
    struct sl__waiters emptied;
    bool shielded;
    bool cancelled;
    struct sl__failure failure;
};

/* task.c */
sl_task *sl__task_create(sl_runtime *runtime, sl_scope *parent, sl_task_fn fn, void *context);
void sl__task_run(sl_task *task);

/* scope.c */
void sl__scope_child_returned(sl_scope *scope, const sl_task *child, const sl_error *outcome);
void sl__scope_child_ended(sl_scope *scope);
void sl__scope_free(sl_scope *scope);

/* runtime.c */
void sl__runtime_make_ready(sl_task *task);
void sl__runtime_task_freed(sl_runtime *runtime);

#endif
