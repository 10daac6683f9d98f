/* Warm interpreters: Python starts once, and commands are forks of it. See docs/warm.md.
 *
 * Ask for one with sl_sandbox_opts.warm. Sandboxes of one provider that have the same options share
 * it. Any command may still be run in them: one that does not suit it starts in the usual way. */
#ifndef SANDLOOP_WARM_H
#define SANDLOOP_WARM_H

#include <sandloop/sandbox.h>

/**
 * Whether a command with this `argv` and `env` would run warm in a sandbox with these `opts`. If
 * not, the status is SL_EUNSUPPORTED and `err` says why. It starts nothing, so a Python or a
 * preload that is missing shows only when a sandbox is opened. `env` may be NULL.
 * Does not wait. Keeps nothing.
 */
SL_API sl_status sl_warm_check(const sl_provider *provider, const sl_sandbox_opts *opts,
                               const char *const *argv, const char *const *env, sl_error *err);

#endif
