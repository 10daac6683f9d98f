/* A sandbox's life: open it, use it (exec.h, files.h), close it. */
#ifndef SANDLOOP_SANDBOX_H
#define SANDLOOP_SANDBOX_H

#include <sandloop/provider.h>
#include <sandloop/sync.h>

typedef struct sl_sandbox sl_sandbox;
typedef struct sl_registry sl_registry;

typedef enum sl_network {
    SL_NETWORK_DEFAULT, /**< none, wherever the provider can block it */
    SL_NETWORK_NONE,
    SL_NETWORK_ALL,
    SL_NETWORK_ALLOW, /**< only allow_hosts */
} sl_network;

/** Whether to fork commands from a Python that starts only once, see warm.h. */
typedef enum sl_warmth {
    SL_WARM_OFF,
    SL_WARM_AUTO,     /**< where that cannot be had, commands start in the usual way */
    SL_WARM_REQUIRED, /**< where it cannot, the sandbox is refused */
} sl_warmth;

#define SL_MOUNT_WRITABLE 1U

typedef struct sl_mount {
    const char *source; /**< on the host */
    const char *target; /**< absolute, in the sandbox */
    uint64_t flags;
} sl_mount;

/** Whatever is set here is enforced or refused. A zero limit is the provider's default. */
typedef struct sl_sandbox_opts {
    size_t size;
    const char *image;
    const char *dockerfile; /**< a host path; its folder is the build context */
    const char *rootfs;     /**< a host folder or tar */
    const char *workdir;    /**< default: /workspace, where the provider allows */
    const char *user;       /**< default: not root */
    uint64_t memory_bytes;
    double cpus;
    uint64_t processes;
    uint64_t disk_bytes;
    uint64_t ttl_ms; /**< default: a short life, renewed for as long as the owner lives */
    sl_network network;
    const char *const *allow_hosts;
    const sl_mount *mounts;
    size_t mount_count;
    const char *const *metadata; /**< "KEY=VALUE" labels */
    const char *exec;            /**< how commands get in: "guest" or "engine" */
    const char *runtime;         /**< a container runtime, such as "runsc" */
    const char *const *options;  /**< "KEY=VALUE": what only one provider has */
    const char *attempt;         /**< ties the sandbox's events to an attempt */
    sl_semaphore *slot; /**< a permit that the caller holds; lent out between tries to create */
    /** To kill a command or destroy it, and as long again to wait for a turn to destroy it.
     * Default: the call_timeout setting. */
    uint64_t cleanup_ms;
    sl_registry *registry; /**< makes it keepable there, see keep.h; borrowed */
    sl_warmth warm;
    const char *const *warm_argv; /**< a command like those that are to run warm */
    const char *const *warm_env;  /**< "KEY=VALUE": what all of those have; never a secret */
    const char *const *preload;   /**< modules for that Python to import */
} sl_sandbox_opts;

#define SL_SANDBOX_OPTS_INIT SL_SIZED_(sl_sandbox_opts)

/** Whether `provider` would accept `opts`. It starts nothing. Does not wait. Keeps nothing. */
SL_API sl_status sl_sandbox_check(const sl_provider *provider, const sl_sandbox_opts *opts,
                                  sl_error *err);

/**
 * Create a sandbox that is ready for commands. Any tasks of the same runtime may use it, also at
 * once. `opts` may be NULL. A failure leaves nothing to clean up.
 * Waits. The caller owns *out, and ends it with sl_sandbox_close(). Borrows `provider` and the
 * registry until then. Copies the rest of `opts`.
 */
SL_API sl_status sl_sandbox_open(sl_sandbox **out, sl_provider *provider,
                                 const sl_sandbox_opts *opts, sl_deadline deadline, sl_error *err);

/**
 * Destroy the sandbox with all that runs in it. Other calls on it must have returned, and its
 * processes have been closed: one that is seen to be in use is SL_EINVAL, and is left as it is.
 * Waits, even after cancellation. Frees `box`, also after any other failure.
 */
SL_API sl_status sl_sandbox_close(sl_sandbox *box, sl_error *err);

/** The provider's name for it. Does not wait. Lends the result until the sandbox is closed. */
SL_API const char *sl_sandbox_id(const sl_sandbox *box);

/** Where relative paths start. Does not wait. Lends the result until the sandbox is closed. */
SL_API const char *sl_sandbox_workdir(const sl_sandbox *box);

/**
 * Where a port that the sandbox publishes can be reached, as "HOST:PORT". Needs SL_CAN_PORTS.
 * Waits. Lends *out until the sandbox is closed.
 */
SL_API sl_status sl_sandbox_address(const char **out, sl_sandbox *box, uint16_t port,
                                    sl_deadline deadline, sl_error *err);

/**
 * Freeze the sandbox, with its memory and its processes. Needs SL_CAN_SUSPEND. Until it is resumed
 * it takes no room in a quota, does not expire, and can only be closed. To pause one that is paused
 * is no failure, nor is it to resume one that runs.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_sandbox_pause(sl_sandbox *box, sl_deadline deadline, sl_error *err);

/**
 * Thaw it. Commands that were running go on, and lose nothing, unless the pause has outlasted their
 * timeout.
 * Waits, also for room in a quota. Keeps nothing.
 */
SL_API sl_status sl_sandbox_resume(sl_sandbox *box, sl_deadline deadline, sl_error *err);

/**
 * Save a running sandbox, which goes on running. Needs SL_CAN_SUSPEND. `name` may be NULL. *out is
 * an `image` that starts sandboxes from the saved state, which stays until it is removed.
 * Waits. Lends *out until the sandbox is closed.
 */
SL_API sl_status sl_sandbox_snapshot(const char **out, sl_sandbox *box, const char *name,
                                     sl_deadline deadline, sl_error *err);

/**
 * Remove a snapshot. Needs SL_CAN_SUSPEND. One that is gone already is no failure.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_snapshot_remove(sl_provider *provider, const char *snapshot,
                                    sl_deadline deadline, sl_error *err);

/**
 * The provider's capabilities, less those that this sandbox's options rule out.
 * Does not wait. Keeps nothing.
 */
SL_API uint64_t sl_sandbox_capabilities(const sl_sandbox *box);

#endif
