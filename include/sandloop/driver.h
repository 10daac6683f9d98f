/* A provider of your own, as a struct of functions. docs/providers-writing.md is the guide.
 *
 * A driver makes sandboxes, and says which command runs a program in one. The library starts its
 * guest with that command, and supplies exec, files, time limits and retries.
 *
 * The functions run in tasks, several at once. They may wait, and must not block the loop. Each
 * makes one try and ends by its deadline. Its `err` is never NULL: fill it with sl_fail(), and then
 * set `fault` if another try could succeed. Arguments are borrowed for the call. */
#ifndef SANDLOOP_DRIVER_H
#define SANDLOOP_DRIVER_H

#include <sandloop/runtime.h>
#include <sandloop/sandbox.h>

/** It changes when the meaning of a function does. `size` covers additions. */
#define SL_DRIVER_VERSION 1

/** Where a function puts its results. */
typedef struct sl_reply sl_reply;

typedef enum sl_reply_part {
    SL_REPLY_FACT,    /**< `open`, any number: "KEY=VALUE", for sl_provider_info.facts */
    SL_REPLY_ID,      /**< `create`: the sandbox's id, if it is not the order's */
    SL_REPLY_WORKDIR, /**< `create`: an absolute path, if it is not the order's */
    SL_REPLY_ARG,     /**< `exec`, at least one: the next word of the command */
    SL_REPLY_ENV,     /**< `exec`, any number: "KEY=VALUE". The command gets no other variable */
} sl_reply_part;

/**
 * If memory runs out, the library fails the call once it has returned.
 * Does not wait. Copies `text`.
 */
SL_API void sl_reply_add(sl_reply *reply, sl_reply_part part, const char *text);

/**
 * For `list`: a sandbox with the labels of its order. `created` is seconds since 1970, or 0.
 * Does not wait. Copies `id` and `labels`.
 */
SL_API void sl_reply_sandbox(sl_reply *reply, const char *id, const char *const *labels,
                             int64_t created);

#define SL_SETTING_SECRET 1U   /**< its value is masked wherever it would be shown */
#define SL_SETTING_REQUIRED 2U /**< without a value, the provider does not open */

typedef struct sl_driver_setting {
    const char *key;
    const char *const *variables; /**< of the environment; the first that is set counts */
    const char *value;            /**< the default, or NULL */
    uint64_t flags;
} sl_driver_setting;

typedef struct sl_driver_order {
    const char *id;            /**< no other sandbox's; after `create`, the one that it chose */
    const char *const *labels; /**< "KEY=VALUE": to be stored with it, if there is a `list` */
    /** Checked against the capabilities, so an option that is newer than the driver is never set.
     * The workdir is set, and the network is not the default. */
    const sl_sandbox_opts *opts;
} sl_driver_order;

typedef struct sl_driver {
    size_t size;
    unsigned version;
    const char *name;
    const char *summary;
    /** Beyond shell, files and code. Not ports, suspend or warm; `list` gives reconcile. */
    uint64_t capabilities;
    size_t default_jobs;               /**< default: one for each core */
    const sl_driver_setting *settings; /**< ends with a NULL key */
    const char *const *options;        /**< the keys of sl_sandbox_opts.options that it takes */
    void *context;

    /** Optional. `settings` has "KEY=VALUE" for each that has a value. */
    sl_status (*open)(sl_reply *reply, void *context, const char *const *settings,
                      sl_deadline deadline, sl_error *err);
    /** Optional. It follows an `open` that succeeded, and runs shielded. */
    void (*close)(void *context);

    /** If it fails, `destroy` follows, unless `fault` says that it was rejected or rate-limited. */
    sl_status (*create)(sl_reply *reply, void *context, const sl_driver_order *order,
                        sl_deadline deadline, sl_error *err);
    /** Reply with a command for this machine that runs `argv` in the sandbox, and passes on its
     * stdin, stdout and exit status unchanged. It is called once for each sandbox. */
    sl_status (*exec)(sl_reply *reply, void *context, const sl_driver_order *order,
                      const char *const *argv, sl_deadline deadline, sl_error *err);
    /** One that is gone, or was never made, is no failure. Runs shielded. */
    sl_status (*destroy)(void *context, const char *id, sl_deadline deadline, sl_error *err);

    /** Optional: reply with every sandbox, whichever process made it. */
    sl_status (*list)(sl_reply *reply, void *context, sl_deadline deadline, sl_error *err);
    /** Optional: as `destroy`, for one that `list` gave. Default: `destroy`. */
    sl_status (*remove)(void *context, const char *id, sl_deadline deadline, sl_error *err);
} sl_driver;

/** The first members of an initialiser: `{SL_DRIVER_HEAD, .name = ...}`. C++17 has no designators,
 * so there the other members follow in order, or are assigned after SL_DRIVER_INIT. */
#if defined(__cplusplus) && __cplusplus <= 201703L
#define SL_DRIVER_HEAD sizeof(sl_driver), SL_DRIVER_VERSION
#else
#define SL_DRIVER_HEAD .size = sizeof(sl_driver), .version = SL_DRIVER_VERSION
#endif

/* clang-format off */
#ifdef __cplusplus
#define SL_DRIVER_INIT \
    ([] { sl_driver own_ = SL_SIZED_(sl_driver); own_.version = SL_DRIVER_VERSION; return own_; }())
#else
#define SL_DRIVER_INIT {SL_DRIVER_HEAD}
#endif
/* clang-format on */

/**
 * As sl_provider_open(), for a driver of your own.
 * Waits. The caller owns *out, and ends it with sl_provider_close(). Copies `driver`. Borrows all
 * that it points to, and the sink, until then.
 */
SL_API sl_status sl_provider_open_driver(sl_provider **out, const sl_driver *driver,
                                         const sl_provider_opts *opts, sl_deadline deadline,
                                         sl_error *err);

#endif
