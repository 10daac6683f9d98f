/* Keeping a sandbox after its attempt, so that another process can enter it later.
 *
 *     opts.registry = registry;              it is keepable
 *     sl_sandbox_open(&box, ...);            set it up
 *     sl_sandbox_mark(box, ...);             run the attempt
 *     sl_sandbox_keep(&id, box, ...);        or sl_sandbox_close()
 *
 * A provider that can suspend a sandbox keeps all of it. Any other has its workdir saved, and
 * restored into a fresh sandbox. */
#ifndef SANDLOOP_KEEP_H
#define SANDLOOP_KEEP_H

#include <sandloop/exec.h>

/** Which attempts' sandboxes to keep, for whatever runs attempts. */
typedef enum sl_keep_policy {
    SL_KEEP_NONE,
    SL_KEEP_FAILED, /**< those that did not pass */
    SL_KEEP_ALL,
} sl_keep_policy;

/**
 * Open the registry in `folder`, which is made when first needed. NULL means "kept" under
 * $SANDLOOP_STATE, else $XDG_STATE_HOME/sandloop, else ~/.local/state/sandloop. It must outlive
 * whatever it is given to.
 * Waits. The caller owns *out, and ends it with sl_registry_close().
 */
SL_API sl_status sl_registry_open(sl_registry **out, const char *folder, sl_error *err);

/** Does not wait. Frees `registry`. */
SL_API void sl_registry_close(sl_registry *registry);

/**
 * Take the workdir as it is now as the baseline of the diff; without one, all of it counts as new.
 * Does nothing unless the sandbox is keepable. A failure costs only the diff, so the attempt can go
 * on after it.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_sandbox_mark(sl_sandbox *box, sl_deadline deadline, sl_error *err);

typedef struct sl_keep_opts {
    size_t size;
    const char *origin;         /**< what ran it, such as a run's name */
    const char *reason;         /**< why it is kept, such as "failed: exit code 1" */
    const char *const *secrets; /**< "NAME=VALUE": the values are masked in all that is recorded */
    const char *const *env;     /**< "KEY=VALUE" for whoever enters; one with a secret is dropped */
    /** Absolute host paths, such as a mount's source, that sl_kept_stop() is to remove. They stay
     *  the caller's if keeping fails. */
    const char *const *owned_paths;
} sl_keep_opts;

#define SL_KEEP_OPTS_INIT SL_SIZED_(sl_keep_opts)

typedef struct sl_kept_id {
    char text[16];
} sl_kept_id;

/**
 * Record a keepable sandbox, and then suspend it. If it cannot be recorded, also for cancellation
 * or for bad options, it is destroyed. `out` and `opts` may be NULL.
 * Waits. Frees `box` either way, unless sl_sandbox_close() would have refused to.
 */
SL_API sl_status sl_sandbox_keep(sl_kept_id *out, sl_sandbox *box, const sl_keep_opts *opts,
                                 sl_deadline deadline, sl_error *err);

/** Its strings, but for `id`, may be NULL, and may quote a user: escape them to show them. */
typedef struct sl_kept_info {
    const char *id;
    const char *provider;
    const char *sandbox_id; /**< the provider's name for it; NULL if only its workdir is saved */
    const char *attempt;
    const char *origin;
    const char *reason;
    const char *image;
    const char *workdir;
    const char *const *env;
    int64_t kept_at;     /**< seconds since 1970 */
    bool held;           /**< someone was in it when this was read */
    const char *problem; /**< why its entry cannot be read, or NULL */
} sl_kept_info;

/** A command of the attempt's. Its variables and its input are not recorded. */
typedef struct sl_kept_command {
    const char *const *argv; /**< a very long one is cut, and ends with "..." */
    const char *phase;       /**< these three may be NULL */
    const char *cwd;
    const char *user;
    sl_ending ending;
    int exit_code; /**< -1 unless it exited */
    int signal;    /**< 0 unless it was signalled */
    uint64_t duration_ms;
} sl_kept_command;

/** A file or a link that the attempt changed. */
typedef struct sl_kept_change {
    const char *path;   /**< from the workdir */
    const char *change; /**< "added", "modified" or "deleted" */
    bool named_only;    /**< it is binary or too large, so the patch does not have its lines */
    const char *patch;  /**< in git's format */
} sl_kept_change;

/**
 * Each borrows its item for the call, and may wait. `err` is never NULL. Any status but SL_OK ends
 * the visit and becomes its result.
 */
typedef sl_status (*sl_kept_fn)(void *context, const sl_kept_info *info, sl_error *err);
typedef sl_status (*sl_kept_command_fn)(void *context, const sl_kept_command *command,
                                        sl_error *err);
typedef sl_status (*sl_kept_change_fn)(void *context, const sl_kept_change *change, sl_error *err);

/** Visit every entry, oldest first. No provider is asked. Waits. Keeps nothing. */
SL_API sl_status sl_kept_list(sl_registry *registry, sl_kept_fn visit, void *context,
                              sl_error *err);

/** An open entry. It takes one call at a time. */
typedef struct sl_kept sl_kept;

/**
 * Open the one entry whose id starts with `prefix`; none, or several, is SL_EKEPT_NOT_FOUND.
 * Waits. The caller owns *out, and ends it with sl_kept_close(). Borrows `registry` until then.
 */
SL_API sl_status sl_kept_open(sl_kept **out, sl_registry *registry, const char *prefix,
                              sl_error *err);

/**
 * Leave its sandbox, if that is entered.
 * Waits if it is. Frees `kept`, unless sl_kept_leave() would have been SL_EINVAL.
 */
SL_API void sl_kept_close(sl_kept *kept);

/** Does not wait. Lends the result until `kept` is closed. */
SL_API const sl_kept_info *sl_kept_describe(const sl_kept *kept);

/** Visit the attempt's commands in the order that they started. Waits. Keeps nothing. */
SL_API sl_status sl_kept_history(sl_kept *kept, sl_kept_command_fn visit, void *context,
                                 sl_error *err);

/**
 * Visit what changed in the workdir between the mark and the keep, in order of path.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_kept_diff(sl_kept *kept, sl_kept_change_fn visit, void *context, sl_error *err);

/**
 * Wake the sandbox on `provider`, which is the one that the entry names. It lives for as long as
 * this process does. An entry has one holder at a time, and a second gets SL_EKEPT.
 * Waits. Lends *out until sl_kept_leave(): to close it is SL_EINVAL. Borrows `provider` until then.
 */
SL_API sl_status sl_kept_enter(sl_sandbox **out, sl_kept *kept, sl_provider *provider,
                               sl_deadline deadline, sl_error *err);

/**
 * Suspend it again with its changes, and let others enter. One that is in use is SL_EINVAL, as for
 * sl_sandbox_close(). After any other failure, a saved workdir is as it was before it was entered.
 * Waits, even after cancellation. Frees the sandbox that sl_kept_enter() lent.
 */
SL_API sl_status sl_kept_leave(sl_kept *kept, sl_error *err);

/**
 * Destroy the sandbox and, once it is known to be gone, drop the entry. One that is held is
 * SL_EKEPT. `provider` may be NULL if the entry has no sandbox_id. `kept` still has to be closed.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_kept_stop(sl_kept *kept, sl_provider *provider, sl_deadline deadline,
                              sl_error *err);

/**
 * Drop the entry without asking the provider, even one that cannot be read. `kept` still has to be
 * closed.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_kept_forget(sl_kept *kept, sl_error *err);

#endif
