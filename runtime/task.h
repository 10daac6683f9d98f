/* What the library's own code needs of tasks, beyond the public header. */
#ifndef SL_RUNTIME_TASK_H
#define SL_RUNTIME_TASK_H

#include "runtime/list.h"

#include <sandloop/runtime.h>
#include <sandloop/sync.h>

/* Tasks that wait for something to change: a condition variable. A zeroed one is ready for use. */
struct sl__waiters {
    struct sl__list tasks;
};

/* Wait to be woken. Returns SL_OK, SL_ETIMEDOUT or SL_ECANCELED. A task that was woken gets SL_OK
 * even if it is cancelled before it runs, so a wake-up can hand something over. */
sl_status sl__wait(struct sl__waiters *waiters, sl_deadline deadline);

/* Resting is waiting without a stack, which is most of what a task costs. The task's frames are
 * dropped, and when the wait ends, for whatever reason, its function is called afresh. So none of
 * those frames may own anything, or know anything that the next call cannot work out, such as the
 * deadline. Code that knows this of its callers allows it, around one call that says it can rest.
 *
 * sl__rest() returns only if the task is cancelled or the deadline has passed. Where it is not
 * allowed, or under a shield, it is sl__wait(). */
void sl__allow_rest(bool allowed);
sl_status sl__rest(struct sl__waiters *waiters, sl_deadline deadline);

/* Waking never switches tasks, so libuv callbacks may do it. Returns whether anyone waited. */
bool sl__wake_one(struct sl__waiters *waiters);
void sl__wake_all(struct sl__waiters *waiters);

/* Call this in a loop whose I/O may always be ready. It yields once the task has had a fair
 * turn, and returns SL_ECANCELED or SL_ETIMEDOUT where a wait would. */
sl_status sl__checkpoint(sl_deadline deadline);

/* Call this before a long wait that follows deep calls. If there are many tasks, it frees the pages
 * that those calls left on the stack. */
void sl__trim_stack(void);

/* A scope for the tasks that serve a handle. It belongs to no task, so any task may close it, and
 * only the end of the runtime cancels it unasked. */
sl_status sl__scope_open_detached(sl_scope **out, sl_error *err);

/* Run `fn` on libuv's pool and wait for it. `fn` may use the caller's stack, so neither
 * cancellation nor a deadline ends this wait: give it bounded work. */
void sl__offload(sl_callback_fn fn, void *context);

/* The same for work that can fail. `err` is passed on as it is. */
sl_status sl__offload_status(sl_task_fn fn, void *context, sl_error *err);

/* Take a permit without waiting, even if none is free: for a task that is about to release it. */
void sl__semaphore_overdraw(sl_semaphore *semaphore);

/* NULL outside a task. */
sl_task *sl__current_task(void);

/* The loop of the current task. */
struct uv_loop_s *sl__loop(void);

/* SL_EINVAL unless the caller is a task. For public entry points that wait. */
sl_status sl__require_task(sl_error *err);

/* The clock of deadlines, in microseconds. */
uint64_t sl__now_us(void);

#endif
