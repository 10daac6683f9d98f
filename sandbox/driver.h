/* What a provider implements.
 *
 * A driver makes single tries. It sets sl_error.fault on failure, and leaves retries, time limits
 * and the checking of options against capabilities to this folder. Its `err` is never NULL. */
#ifndef SL_SANDBOX_DRIVER_H
#define SL_SANDBOX_DRIVER_H

#include "feedback/sink.h"
#include "runtime/buffer.h"
#include "sandbox/box.h"
#include "sandbox/settings.h"

/* The limits of a sandbox that sets none, wherever they can be enforced. */
#define SL__DEFAULT_MEMORY (2 * SL_GIB)
#define SL__DEFAULT_PROCESSES 512
#define SL__DEFAULT_WORKDIR "/workspace"

/* A limit this high is none, and is safe from overflow as SL_UNLIMITED is not. */
#define SL__NO_REAL_LIMIT ((uint64_t)1 << 52)

/* Borrowed until the sandbox is destroyed. Its mounts' sources are absolute. */
struct sl__order {
    sl_sandbox_opts opts;
    const char *token; /* no other sandbox's, and the same for every try but see `landing_ms` */
    const char *owner; /* see owner.h */
    const char *batch; /* shared by the sandboxes of one open provider */
    struct sl__origin origin;
    const char *registry; /* the folder that it may be kept in, if the driver has `suspend` */
};

/* A sandbox that exists on the far side. */
struct sl__record {
    const char *id;
    const char *token;
    const char *owner;
    const char *attempt;
    const char *image;
    const char *state;
    int64_t created; /* seconds since 1970 */
    const char *registry;
};

/* Sandloop's sandboxes, narrowed by the fields that are set. `visit` does not wait. */
struct sl__query {
    const char *token;
    const char *batch;
    sl_status (*visit)(void *context, const struct sl__record *record, sl_error *err);
    void *context;
};

/* How an open provider is to be treated. Zero means that a term does not apply. */
struct sl__terms {
    size_t most_live;
    size_t most_creating;
    uint64_t lease_ms; /* the life of a sandbox that has no ttl, from its create or last `renew` */
    /* How long a create may go on after it was sent. The try after one that may be going on has a
     * new token. */
    uint64_t landing_ms;
};

struct sl__driver {
    sl_provider_info info;
    const struct sl__setting *settings; /* ends with a NULL key */
    const char *const *options;         /* the keys of sl_sandbox_opts.options that it takes */
    uint64_t advice_for;                /* capabilities that it lacks, and has advice about */
    const char *advice;
    void *context; /* of one that is made at run time: what `open` finds in *state */

    /* Optional: work out settings that come from files. It runs on the pool. */
    sl_status (*discover)(struct sl__settings *settings, sl_error *err);
    /* Sets default_jobs and facts in `info`, and may drop capabilities. `settings` outlasts it. */
    sl_status (*open)(void **state, sl_provider_info *info, const struct sl__settings *settings,
                      sl_deadline deadline, sl_error *err);
    /* Runs shielded. */
    void (*close)(void *state);
    /* Optional. */
    struct sl__terms (*terms)(void *state);

    /* Refuse what capabilities are too coarse to tell. Does not wait. */
    sl_status (*check)(void *state, const sl_sandbox_opts *opts, sl_error *err);
    /* Optional: slow work that sandboxes share, such as a pull. It precedes each try. */
    sl_status (*prepare)(void *state, const struct sl__order *order, sl_deadline deadline,
                         sl_error *err);
    /* A failure may leave *out set, and then it is destroyed. */
    sl_status (*create)(struct sl__box **out, void *state, const struct sl__order *order,
                        sl_deadline deadline, sl_error *err);
    /* Frees `box` whatever the result. Runs shielded. */
    sl_status (*destroy)(struct sl__box *box, sl_deadline deadline, sl_error *err);
    /* With a lease. One that has gone is SL_ESANDBOX_NOT_FOUND. */
    sl_status (*renew)(void *state, const char *id, sl_deadline deadline, sl_error *err);

    /* With SL_CAN_PORTS. It appends "HOST:PORT" to `out`. */
    sl_status (*address)(struct sl__buffer *out, struct sl__box *box, uint16_t port,
                         sl_deadline deadline, sl_error *err);

    /* With SL_CAN_RECONCILE. To remove one that is gone is no failure. */
    sl_status (*list)(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err);
    sl_status (*remove)(void *state, const char *id, sl_deadline deadline, sl_error *err);

    /* With SL_CAN_SUSPEND. All but `snapshot` may be repeated, and its *out lasts as long as `box`.
     */
    sl_status (*pause)(struct sl__box *box, sl_deadline deadline, sl_error *err);
    sl_status (*resume)(struct sl__box *box, sl_deadline deadline, sl_error *err);
    sl_status (*snapshot)(const char **out, struct sl__box *box, const char *name,
                          sl_deadline deadline, sl_error *err);
    sl_status (*remove_snapshot)(void *state, const char *snapshot, sl_deadline deadline,
                                 sl_error *err);

    /* Optional, together and with SL_CAN_RECONCILE: sandboxes that outlast this process. Without
     * them, to keep one is to save its workdir. One whose order has a registry must suspend itself,
     * not go, when its owner dies. */
    const char *const *place; /* the keys of the settings that name the engine or the account */
    /* Free `box`, and leave the sandbox be. Runs shielded. */
    void (*let_go)(struct sl__box *box);
    /* May be repeated. Runs shielded. */
    sl_status (*suspend)(void *state, const char *id, sl_deadline deadline, sl_error *err);
    /* As `create`, in any state, with a new guest. The order has a new token, and names the user
     * and the workdir. A failure may leave *out set, and then it is let go and suspended. One that
     * has gone is SL_ESANDBOX_NOT_FOUND. */
    sl_status (*revive)(struct sl__box **out, void *state, const struct sl__order *order,
                        const char *id, sl_deadline deadline, sl_error *err);
};

/* As sl_provider_open(), for any driver. */
sl_status sl__provider_open(sl_provider **out, const struct sl__driver *driver,
                            const sl_provider_opts *opts, sl_deadline deadline, sl_error *err);

/* Its settings as it would have them, without opening it. Waits. The caller frees *out. */
sl_status sl__driver_settings(struct sl__settings *out, const struct sl__driver *driver,
                              const char *const *given, sl_error *err);

#endif
