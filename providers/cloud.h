/* What the sandbox clouds share: their settings and terms, and a guest at the end of a tether. */
#ifndef SL_PROVIDERS_CLOUD_H
#define SL_PROVIDERS_CLOUD_H

#include "providers/api.h"
#include "providers/cloud_values.h"
#include "providers/tether.h"

/* Rows for a cloud's table of settings. `landing_time` is how long it may work on a create. */
/* clang-format off */
#define SL__CLOUD_SETTINGS(NAME, landing_time)                                                     \
    {"tls_ca", "SANDLOOP_" NAME "_TLS_CA"},                                                        \
    {"request_timeout", "SANDLOOP_" NAME "_REQUEST_TIMEOUT", "20s"},                               \
    {"outage_timeout", "SANDLOOP_" NAME "_OUTAGE_TIMEOUT", "2m"},                                  \
    {"lease", "SANDLOOP_" NAME "_LEASE", "5m"},                                                    \
    {"landing_time", "SANDLOOP_" NAME "_LANDING_TIME", landing_time}
/* clang-format on */

/* What the guest gives, and what every cloud has. */
#define SL__CLOUD_CAPABILITIES                                                                     \
    (SL_CAN_SHELL | SL_CAN_FILES | SL_CAN_CODE | SL_CAN_TERMINAL | SL_CAN_USERS |                  \
     SL_CAN_RECONCILE | SL_CAN_IMAGE | SL_CAN_WORKDIR | SL_CAN_USER | SL_CAN_LIMIT_CPU_TIME |      \
     SL_CAN_BLOCK_NETWORK | SL_CAN_ALLOW_HOSTS | SL_CAN_SIGNALS)

#define SL__CLOUD_JOBS 100        /* the limiter holds back what the account does not allow */
#define SL__CLOUD_ANY_USER "1000" /* for an image whose users are not known */

/* The token follows it, since a snapshot may bring along a guest that is still running. */
#define SL__GUEST_PATH "/tmp/.guest-"

/* A cloud's state starts with one of these. */
struct sl__cloud {
    struct sl__terms terms;
    uint64_t request_ms;
    uint64_t delay_ms;
    uint64_t outage_ms;
};

/* From SL__CLOUD_SETTINGS, and from the limit on descriptors. Does not wait. */
sl_status sl__cloud_read(struct sl__cloud *cloud, const struct sl__settings *settings,
                         sl_error *err);

/* A driver's `terms`. */
struct sl__terms sl__cloud_terms(void *state);

/* The deadline of a call that starts a machine or saves one. */
sl_deadline sl__cloud_slow_deadline(const struct sl__cloud *cloud, sl_deadline deadline);

/* A sandbox that is not yet running, and whose user is `usual_user` unless the order names one. */
struct sl__box sl__cloud_box(const struct sl__cloud *cloud, const struct sl__order *order,
                             const char *usual_user);

/* Start the guest over `tether`, whose `ops` and `context` are set, and make its channel
 * box->self. Waits. The caller ends with sl__cloud_unplug() whatever the result. */
sl_status sl__cloud_boot(struct sl__box *box, struct sl__tether *tether,
                         const struct sl__cloud *cloud, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err);

/* Waits. It may also be called without a boot. */
void sl__cloud_unplug(struct sl__box *box, struct sl__tether *tether);

/* ---- cloud_calls.c ---- */

/* Open `api` at the setting api_url, with api->secret as a bearer token. Does no I/O. The caller
 * closes api->http whatever the result. */
sl_status sl__cloud_connect(struct sl__api *api, const struct sl__cloud *cloud,
                            const struct sl__settings *settings, struct sl__arena *strings,
                            sl_error *err);

/* Post a create. Waits, shielded. The caller frees out->arena whatever the result. */
sl_status sl__cloud_order(struct sl__json_reply *out, const struct sl__cloud *cloud,
                          const struct sl__api *api, const char *target,
                          const struct sl__buffer *body, sl_deadline deadline, sl_error *err);

/* Watching a sandbox until its state changes. */
struct sl__cloud_poll {
    const struct sl__cloud *cloud;
    sl_deadline deadline;
    const char *complaint; /* for when the deadline passes */
    unsigned rounds;
};

/* Wait until it is time for another look. `latest` is the result of the last, which `err` has. */
sl_status sl__cloud_poll(struct sl__cloud_poll *poll, sl_status latest, sl_error *err);

/* A list whose pages are asked for with "cursor". */
struct sl__cloud_pages {
    const struct sl__api *api;
    const char *target;
    const char *items;                                   /* the key of a page's array */
    const char *(*cursor)(const struct sl__value *page); /* of the next, or "" */
    sl_status (*visit)(const struct sl__query *query, const struct sl__value *item, sl_error *err);
};

/* Waits. */
sl_status sl__cloud_list(const struct sl__cloud_pages *pages, const struct sl__query *query,
                         sl_deadline deadline, sl_error *err);

/* ---- packed_guest.c ---- */

/* Append the guest in gzip, which halves what an upload costs: alone, or with a `name` as the one
 * file of a tar. Waits. */
sl_status sl__pack_guest(struct sl__buffer *out, const char *name, sl_error *err);

#endif
