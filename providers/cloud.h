/* What the sandbox clouds share: their settings and terms, and a guest at the end of a tether. */
#ifndef SL_PROVIDERS_CLOUD_H
#define SL_PROVIDERS_CLOUD_H

#include "providers/api.h"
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

/* Append the guest in gzip, which halves what each upload costs. These belong on the pool. */
sl_status sl__pack_guest(void *buffer, sl_error *err);

#endif
