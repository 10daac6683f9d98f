/* The insides of a provider and a sandbox, shared by the files of this folder. */
#ifndef SL_SANDBOX_HANDLES_H
#define SL_SANDBOX_HANDLES_H

#include "runtime/random.h"
#include "runtime/task.h"
#include "sandbox/arguments.h"
#include "sandbox/driver.h"
#include "sandbox/keep/history.h"
#include "sandbox/limiter.h"
#include "sandbox/owner.h"

struct sl__leases {
    struct sl__list boxes; /* in the order that they fall due */
    sl_scope *scope;
    size_t renewers;
};

struct sl__strays {
    sl_scope *scope;
    size_t count;
    sl_deadline landed_by;
};

struct sl_provider {
    const struct sl__driver *driver;
    void *state;
    sl_provider_info info;
    struct uv_loop_s *loop;
    size_t sandbox_count;
    sl_sink *sink;
    struct sl__settings settings;
    uint64_t create_timeout_ms;
    uint64_t file_timeout_ms;
    uint64_t call_timeout_ms; /* to hand over or kill a command, or to destroy a sandbox */
    uint64_t retry_delay_ms;

    struct sl__owner owner;
    struct sl__owner_label owner_label;
    struct sl__token batch;

    struct sl__terms terms;
    struct sl__limiter limiter;
    struct sl__leases leases;
    struct sl__strays strays;
    /* Set once a sandbox may be left: the time by which a create still under way has landed. */
    sl_deadline doubt_until;
};

struct sl_sandbox {
    sl_provider *provider;
    struct sl__box *box;
    struct sl__order order;
    struct sl__token token;
    struct sl__arena arena;
    const struct sl__lent_address *addresses; /* in the arena */

    bool has_place; /* in the limiter */
    struct sl__link lease;
    sl_deadline renew_at; /* 0 unless it is in the list of leases */
    bool paused;
    bool changing; /* by a pause, a resume or a snapshot */
    bool is_lent;  /* by a kept entry, which alone may free it */
    uint32_t uses; /* open processes, and calls that are in its driver */

    /* If it is keepable. */
    struct sl__history history;
    struct sl__picture *baseline;
    const char *baseline_error;
};

/* sandbox.c: a handle with its order, and no sandbox yet or any more. To free one may wait. */
sl_status sl__sandbox_new(sl_sandbox **out, sl_provider *provider, const sl_sandbox_opts *opts,
                          sl_error *err);
void sl__sandbox_free(sl_sandbox *box);

/* options.c */
sl_status sl__options_check(const sl_provider *provider, const sl_sandbox_opts *opts,
                            sl_error *err);
void sl__options_copy(sl_sandbox_opts *opts, struct sl__arena *arena);
const char *sl__absolute_path(struct sl__arena *arena, const char *path); /* NULL stays NULL */
sl_status sl__require_of_provider(const sl_provider *provider, uint64_t capability, sl_error *err);

/* A paused sandbox can do nothing. */
sl_status sl__require_capability(const sl_sandbox *box, uint64_t capability, sl_error *err);

/* Turns the sandbox's own user into NULL, and refuses another unless there is SL_CAN_USERS. */
sl_status sl__check_user(const char **user, const sl_sandbox *box, sl_error *err);

/* retry.c: 1, 2, 4, ... times the retry delay, with jitter, and at least what `failure` asks. */
uint64_t sl__backoff_ms(const sl_provider *provider, unsigned tries, const sl_error *failure);

/* Up to three tries of work that is safe to repeat. `fn` gets an `err` that is never NULL. */
sl_status sl__retry(const sl_provider *provider, sl_task_fn fn, void *context, sl_deadline deadline,
                    sl_error *err);

/* The same for work in a sandbox, which counts as in use meanwhile. */
sl_status sl__retry_in(sl_sandbox *box, sl_task_fn fn, void *context, sl_deadline deadline,
                       sl_error *err);

/* As sl__retry(), but a rate limit uses up no try, and is waited out until the deadline. */
sl_status sl__retry_patiently(const sl_provider *provider, sl_task_fn fn, void *context,
                              sl_deadline deadline, sl_error *err);

/* provision.c: these set and clear box->box. */
sl_status sl__provision(sl_sandbox *box, sl_deadline deadline, sl_error *err);
sl_status sl__dispose(sl_sandbox *box, sl_error *err);

/* A running sandbox has a place in the limiter and a lease. To vacate twice is harmless. */
sl_status sl__occupy(sl_sandbox *box, const struct sl__turn *turn, sl_error *err);
void sl__vacate(sl_sandbox *box);

/* lease.c: none of these waits but the last. */
sl_status sl__lease_begin(sl_sandbox *box, sl_error *err);
void sl__lease_end(sl_sandbox *box);
void sl__leases_close(struct sl__leases *leases);

/* strays.c: destroy the sandbox with this token if it appears. Closing waits for that. */
void sl__strays_watch(sl_provider *provider, const struct sl__token *token, sl_deadline landed_by);
void sl__strays_close(sl_provider *provider);

/* inventory.c: destroy what has this token or, given NULL, all that the provider has made and
 * not kept. `count`, which may be NULL, receives how many that was, or 0 on failure. */
sl_status sl__reconcile(size_t *count, sl_provider *provider, const char *token,
                        sl_deadline deadline, sl_error *err);

#endif
