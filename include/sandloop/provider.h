/* Providers: the places where sandboxes come from. */
#ifndef SANDLOOP_PROVIDER_H
#define SANDLOOP_PROVIDER_H

#include <sandloop/feedback.h>

/** Bits of sl_provider_info.capabilities. To ask for one that is missing is SL_EUNSUPPORTED. */
typedef enum sl_capability {
    SL_CAN_SHELL = 1 << 0,
    SL_CAN_FILES = 1 << 1,
    SL_CAN_CODE = 1 << 2,
    SL_CAN_TERMINAL = 1 << 3,
    SL_CAN_PORTS = 1 << 4,
    SL_CAN_USERS = 1 << 5, /**< a command's user may differ from the sandbox's */
    SL_CAN_MOUNTS = 1 << 6,
    SL_CAN_SUSPEND = 1 << 7,
    SL_CAN_RECONCILE = 1 << 8, /**< it can list its sandboxes, and find one by its token */
    SL_CAN_IMAGE = 1 << 9,
    SL_CAN_DOCKERFILE = 1 << 10,
    SL_CAN_ROOTFS = 1 << 11,
    SL_CAN_RUNTIME = 1 << 12,
    SL_CAN_WORKDIR = 1 << 13, /**< the caller may choose the workdir */
    SL_CAN_USER = 1 << 14,    /**< the caller may choose the sandbox's user */
    SL_CAN_LIMIT_MEMORY = 1 << 15,
    SL_CAN_LIMIT_CPUS = 1 << 16,
    SL_CAN_LIMIT_PROCESSES = 1 << 17,
    SL_CAN_LIMIT_DISK = 1 << 18,
    SL_CAN_LIMIT_CPU_TIME = 1 << 19,
    SL_CAN_BLOCK_NETWORK = 1 << 20,
    SL_CAN_ALLOW_HOSTS = 1 << 21,
    SL_CAN_SIGNALS = 1 << 22, /**< without it, death by a signal shows as exit code 128 + that */
    SL_CAN_WARM = 1 << 23,    /**< commands can be forks of a started Python, see warm.h */
} sl_capability;

typedef struct sl_provider sl_provider;

typedef struct sl_provider_info {
    const char *name;
    const char *summary;
    uint64_t capabilities;
    size_t default_jobs;      /**< how many attempts at once suit it; 0 until it is open */
    const char *const *facts; /**< "KEY=VALUE": the mechanisms in force; NULL until it is open */
} sl_provider_info;

typedef struct sl_provider_opts {
    size_t size;
    sl_sink *sink;               /**< hears the provider and its sandboxes; borrowed */
    const char *const *settings; /**< "KEY=VALUE", over the environment; unknown keys are refused */
} sl_provider_opts;

#define SL_PROVIDER_OPTS_INIT SL_SIZED_(sl_provider_opts)

/**
 * Get a provider ready, for any task of the same runtime to use. `name` is a built-in provider or
 * an installed plugin. NULL means the user's default, which is "local" unless they have chosen
 * another. `opts` may be NULL.
 * Waits. The caller owns *out, and ends it with sl_provider_close(). Borrows the sink until then.
 */
SL_API sl_status sl_provider_open(sl_provider **out, const char *name, const sl_provider_opts *opts,
                                  sl_deadline deadline, sl_error *err);

/**
 * Try again to destroy any sandbox that resisted; the error names those that remain. A provider
 * that has an open sandbox is SL_EINVAL, and is left as it is.
 * Waits, even after cancellation. Frees `provider`, also after any other failure.
 */
SL_API sl_status sl_provider_close(sl_provider *provider, sl_error *err);

/** Does not wait. Lends the result until the provider is closed. */
SL_API const sl_provider_info *sl_provider_describe(const sl_provider *provider);

/**
 * The built-in providers: NULL once `index` is past the last.
 * Does not wait. The result is static.
 */
SL_API const sl_provider_info *sl_provider_at(size_t index);

/**
 * "shell", "memory" and so on; NULL for anything but one known bit.
 * Does not wait. The result is static.
 */
SL_API const char *sl_capability_name(uint64_t capability);

#endif
