/* Work in a sandbox between steps that set it up and tear it down, however the work ends. */
#ifndef SANDLOOP_HOOKS_H
#define SANDLOOP_HOOKS_H

#include <sandloop/sandbox.h>

/** It may wait. `err` is never NULL. */
typedef sl_status (*sl_hook_fn)(void *context, sl_sandbox *box, sl_error *err);

/** A list of hooks, which may serve any number of sandboxes at once. */
typedef struct sl_hooks sl_hooks;

/** Does not wait. The caller owns *out, and ends it with sl_hooks_close(). */
SL_API sl_status sl_hooks_open(sl_hooks **out, sl_error *err);

/** No sl_hooks_run() may be using it. Does not wait. Frees `hooks`. */
SL_API void sl_hooks_close(sl_hooks *hooks);

/**
 * Add a hook for later runs. Either function may be NULL. `name` stands in errors and warnings.
 * Does not wait. Copies `name`. Borrows `context` until the list is closed.
 */
SL_API sl_status sl_hooks_add(sl_hooks *hooks, const char *name, sl_hook_fn set_up,
                              sl_hook_fn tear_down, void *context, sl_error *err);

/**
 * Call each `set_up` in the order added, then `work` unless that is NULL, then each `tear_down` in
 * reverse.
 *
 * A set-up that fails ends the set-ups, skips the work and is the result; otherwise the work's
 * status is. Each hook that was reached is torn down, the failed one too, even after cancellation.
 * A teardown is cancelled after the sandbox's cleanup_ms, and its failure is only a diagnostic.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_hooks_run(const sl_hooks *hooks, sl_sandbox *box, sl_hook_fn work,
                              void *context, sl_error *err);

#endif
