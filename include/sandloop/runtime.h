/* Coroutines on the host's libuv loop.
 *
 * A task is a coroutine with a 256 KiB stack. Cancellation is sticky: once a task is cancelled,
 * every wait in it returns SL_ECANCELED, except between sl_shield_enter() and sl_shield_leave(). */
#ifndef SANDLOOP_RUNTIME_H
#define SANDLOOP_RUNTIME_H

#include <sandloop/error.h>

struct uv_loop_s;

typedef struct sl_runtime sl_runtime;
typedef struct sl_task sl_task;
typedef struct sl_scope sl_scope;

/** The body of a task. `err` is never NULL. */
typedef sl_status (*sl_task_fn)(void *context, sl_error *err);

/** Hears that a task has ended; `outcome->status` is what it returned. It must not wait. */
typedef void (*sl_done_fn)(void *context, const sl_error *outcome);

/** A plain callback on the loop's thread. It must not wait. */
typedef void (*sl_callback_fn)(void *context);

/**
 * Put a runtime on `loop`, which the host goes on running and which must outlive it.
 * The runtime keeps the loop alive only while it has tasks. The caller owns *out.
 */
SL_API sl_status sl_runtime_open(sl_runtime **out, struct uv_loop_s *loop, sl_error *err);

/**
 * Cancel every task, and free the runtime once all have ended and posted work has run. Returns at
 * once: keep running the loop until `closed`, which may be NULL, is called. Accepts NULL.
 */
SL_API void sl_runtime_close(sl_runtime *runtime, sl_callback_fn closed, void *context);

/**
 * Have the loop's thread call `fn`; calls are made in the order posted. This is the one function
 * that any thread may call. The host must see to it that no call overlaps sl_runtime_close().
 * Returns SL_OK or SL_ENOMEM.
 */
SL_API sl_status sl_runtime_post(sl_runtime *runtime, sl_callback_fn fn, void *context);

/**
 * Start a task that belongs to the host. It first runs on the loop's next turn.
 * *out is valid until `done` returns. `out` and `done` may be NULL. On failure nothing is called.
 */
SL_API sl_status sl_task_start(sl_task **out, sl_runtime *runtime, sl_task_fn fn, sl_done_fn done,
                               void *context, sl_error *err);

/** Cancel a task and all the tasks in its scopes. Returns at once. */
SL_API void sl_task_cancel(sl_task *task);

/**
 * Open a scope for children of the current task. Cancelling that task cancels the scope, unless
 * it was opened under a shield. So does the first child that fails.
 * The same task ends it with sl_scope_close(); one that it leaves open is cancelled and awaited.
 */
SL_API sl_status sl_scope_open(sl_scope **out, sl_error *err);

/** Start a child. It always runs, even in a cancelled scope, so it can release `context`. */
SL_API sl_status sl_scope_spawn(sl_scope *scope, sl_task_fn fn, void *context, sl_error *err);

/** Cancel the scope's children, present and future. Returns at once. */
SL_API void sl_scope_cancel(sl_scope *scope);

/** Wait until the scope is empty. Returns SL_OK, SL_ETIMEDOUT or SL_ECANCELED. */
SL_API sl_status sl_scope_wait(sl_scope *scope, sl_deadline deadline);

/**
 * Wait for every child, even after cancellation, and free the scope. Accepts NULL.
 * Returns the first failure of a child; SL_ECANCELED from a cancelled child does not count.
 */
SL_API sl_status sl_scope_close(sl_scope *scope, sl_error *err);

/** Now, on the clock of deadlines. */
SL_API sl_deadline sl_now(void);

/** The deadline `ms` from now. SL_UNLIMITED gives SL_FOREVER. */
SL_API sl_deadline sl_after_ms(uint64_t ms);

/** Wait until `deadline`. Returns SL_OK or SL_ECANCELED. */
SL_API sl_status sl_sleep_until(sl_deadline deadline);

/** Let other tasks and the loop have a turn. Returns SL_OK or SL_ECANCELED. */
SL_API sl_status sl_yield(void);

/** Whether a wait in the current task would return SL_ECANCELED. */
SL_API bool sl_cancelled(void);

/** Hold off cancellation for clean-up, whose waits need deadlines of their own. Pairs nest. */
SL_API void sl_shield_enter(void);
SL_API void sl_shield_leave(void);

#endif
