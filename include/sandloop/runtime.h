/* Coroutines, on the host's libuv loop or on a loop of the library's.
 *
 * A task is a coroutine with a 256 KiB stack. Cancellation is sticky: once a task is cancelled,
 * every wait in it returns SL_ECANCELED, except between sl_shield_enter() and sl_shield_leave(). */
#ifndef SANDLOOP_RUNTIME_H
#define SANDLOOP_RUNTIME_H

#include <sandloop/error.h>

struct uv_loop_s;

typedef struct sl_runtime sl_runtime;
typedef struct sl_loop sl_loop;
typedef struct sl_task sl_task;
typedef struct sl_scope sl_scope;

/** The body of a task. `err` is never NULL. */
typedef sl_status (*sl_task_fn)(void *context, sl_error *err);

/**
 * Hears that a task has ended; `outcome->status` is what it returned. It runs outside any task, so
 * it must not wait. `outcome` is lent for the call.
 */
typedef void (*sl_done_fn)(void *context, const sl_error *outcome);

/** A plain callback on the loop's thread. It runs outside any task, so it must not wait. */
typedef void (*sl_callback_fn)(void *context);

/* For a host that has no event loop */

/**
 * Run `fn` as a task, on a loop and a runtime that last for this call, and return as it does.
 * Does not wait as a task would, but blocks the thread: SL_EINVAL from a task. Keeps nothing.
 */
SL_API sl_status sl_run(sl_task_fn fn, void *context, sl_error *err);

/* For a host that has a libuv loop */

/**
 * Put a runtime on `loop`, which the host goes on running. The runtime keeps the loop alive only
 * while it has tasks or is closing. Does not wait. The caller owns *out, and ends it with
 * sl_runtime_close(). Borrows `loop` until the runtime has closed.
 */
SL_API sl_status sl_runtime_open(sl_runtime **out, struct uv_loop_s *loop, sl_error *err);

/**
 * Cancel every task. Keep running the loop until `closed`, which may be NULL, is called: by then
 * all tasks have ended and all posted work has run. Call it once. Accepts NULL. Does not wait.
 * Frees `runtime` when `closed` returns. Borrows `context` until then.
 */
SL_API void sl_runtime_close(sl_runtime *runtime, sl_callback_fn closed, void *context);

/* For a host that has any other event loop */

/**
 * Make a loop with a runtime on it. The host watches sl_loop_descriptor(), and calls
 * sl_loop_step() whenever that is readable. Does not wait. The caller owns *out, and ends it with
 * sl_loop_close().
 */
SL_API sl_status sl_loop_open(sl_loop **out, sl_error *err);

/** The loop's runtime, or NULL once that has closed. Does not wait. Lends the result until then. */
SL_API sl_runtime *sl_loop_runtime(const sl_loop *loop);

/**
 * A descriptor that is readable while there is something to do: for I/O, a deadline, a post, or a
 * task that the host has started or woken. The host needs no timeout. Watch it level-triggered, and
 * never read or close it. -1 for NULL. Does not wait. Lends the result until the loop is closed.
 */
SL_API int sl_loop_descriptor(const sl_loop *loop);

/**
 * Do one turn of what is ready, which may be nothing. Tasks and callbacks run inside this call, and
 * get SL_EINVAL if they make it; it has no other failure. Does not wait. Keeps nothing.
 */
SL_API sl_status sl_loop_step(sl_loop *loop, sl_error *err);

/**
 * Close the runtime, and block the thread until its tasks have cleaned up. A host that must not
 * block calls sl_runtime_close() first, and steps until that is done. Stop watching the descriptor
 * before this call. Accepts NULL. Does not wait as a task would. Frees `loop`, unless it returns
 * SL_EINVAL as sl_loop_step() does.
 */
SL_API sl_status sl_loop_close(sl_loop *loop, sl_error *err);

/* Tasks */

/**
 * Have the loop's thread call `fn`; calls are made in the order posted. Any thread may call this,
 * but not a signal handler, and the host must see to it that each call is over before the runtime
 * is freed. SL_OK means that `fn` will be called, and SL_ECLOSED that the runtime is too far into
 * closing. Does not wait. Borrows `context` until `fn` is called.
 */
SL_API sl_status sl_runtime_post(sl_runtime *runtime, sl_callback_fn fn, void *context);

/**
 * Start a task that belongs to the host. It first runs after this call, and always runs, even if it
 * is cancelled by then. On failure nothing is called. `out` and `done` may be NULL. Does not wait.
 * Lends *out until `done` returns. Borrows `context` until then.
 */
SL_API sl_status sl_task_start(sl_task **out, sl_runtime *runtime, sl_task_fn fn, sl_done_fn done,
                               void *context, sl_error *err);

/**
 * Cancel a task and all the tasks in its scopes. They end later, once they have cleaned up.
 * Accepts NULL. Does not wait. Keeps nothing.
 */
SL_API void sl_task_cancel(sl_task *task);

/**
 * Run `fn` as a child of the current task, cancel it at `deadline`, and return as it does. If the
 * deadline made it return SL_ECANCELED, that becomes SL_ETIMEDOUT. Waits until it has cleaned up,
 * which may be after the deadline. Keeps nothing.
 */
SL_API sl_status sl_with_deadline(sl_task_fn fn, void *context, sl_deadline deadline,
                                  sl_error *err);

/**
 * Open a scope for children of the current task; outside a task it is SL_EINVAL. Cancelling that
 * task cancels the scope, unless it was opened under a shield. So does the first child that fails.
 * Does not wait. The caller owns *out, and the same task ends it with sl_scope_close(); one that it
 * leaves open is cancelled and awaited.
 */
SL_API sl_status sl_scope_open(sl_scope **out, sl_error *err);

/**
 * Start a child. After SL_OK it always runs, even in a cancelled scope, so it can release
 * `context`. Does not wait. Borrows `context` until the child ends.
 */
SL_API sl_status sl_scope_spawn(sl_scope *scope, sl_task_fn fn, void *context, sl_error *err);

/** Cancel the scope's children, present and future. Accepts NULL. Does not wait. Keeps nothing. */
SL_API void sl_scope_cancel(sl_scope *scope);

/** Waits until the scope is empty: SL_OK, SL_ETIMEDOUT or SL_ECANCELED. Keeps nothing. */
SL_API sl_status sl_scope_wait(sl_scope *scope, sl_deadline deadline);

/**
 * Returns the first failure of a child; SL_ECANCELED from a cancelled child does not count.
 * Accepts NULL. Waits for every child, even after cancellation. Frees `scope`.
 */
SL_API sl_status sl_scope_close(sl_scope *scope, sl_error *err);

/* Time and cancellation */

/** Now, on the clock of deadlines. Any thread may call it. Does not wait. Keeps nothing. */
SL_API sl_deadline sl_now(void);

/**
 * The deadline `ms` from now. SL_UNLIMITED gives SL_FOREVER. Any thread may call it. Does not wait.
 * Keeps nothing.
 */
SL_API sl_deadline sl_after_ms(uint64_t ms);

/** Waits until `deadline`: SL_OK or SL_ECANCELED. Keeps nothing. */
SL_API sl_status sl_sleep_until(sl_deadline deadline);

/** Waits while other tasks have a turn: SL_OK or SL_ECANCELED. Keeps nothing. */
SL_API sl_status sl_yield(void);

/** Whether a wait in the current task would return SL_ECANCELED. Does not wait. Keeps nothing. */
SL_API bool sl_cancelled(void);

/**
 * Hold off the current task's cancellation for clean-up, whose waits need deadlines of their own.
 * Shields nest. Does not wait. Keeps nothing.
 */
SL_API void sl_shield_enter(void);

/** End the latest sl_shield_enter(). Does not wait. Keeps nothing. */
SL_API void sl_shield_leave(void);

#endif
