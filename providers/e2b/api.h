/* Calls to E2B's control plane. They wait, and make one try.
 *
 * A reply that is not 2xx is an error with E2B's own words. 401 is SL_EAUTH_KEY. A 429 for a full
 * quota, of sandboxes or of builds, is SL_EQUOTA. The rest are as sl__http_check() has them. */
#ifndef SL_PROVIDERS_E2B_API_H
#define SL_PROVIDERS_E2B_API_H

#include "providers/json_reply.h"
#include "sandbox/settings.h"

/* For sl__settings_read(). */
extern const struct sl__setting sl__e2b_settings[];

struct sl__e2b_api {
    struct sl__http *http; /* it also takes whole URLs, and never adds the key by itself */
    const char *key;
    const char *domain;
    uint64_t request_ms; /* the longest that a call which is not `slow` may take */
    struct sl__arena strings;
};

struct sl__e2b_request {
    const char *method;            /* default GET */
    const char *target;            /* "/path?query", escaped with net/url.h; NULL is SL_ENOMEM */
    const struct sl__buffer *json; /* the body, if there is one; its status is checked */
    bool slow;                     /* only the deadline bounds it, and it queues apart */
    int *status;                   /* receives the HTTP status, or 0 */
};

/* Does no I/O. `calls` is how many may be under way of each speed, or 0 for net/'s defaults.
 * The caller closes `api` whatever the result. */
sl_status sl__e2b_api_open(struct sl__e2b_api *api, const struct sl__settings *settings,
                           size_t calls, sl_error *err);
void sl__e2b_api_close(struct sl__e2b_api *api);

/* For a reply that is one object. `out` may be NULL. The caller frees out->arena either way. */
sl_status sl__e2b_call(struct sl__json_reply *out, const struct sl__e2b_api *api,
                       struct sl__e2b_request request, sl_deadline deadline, sl_error *err);

/* The same, for a caller that wants the headers or an array. It frees *out either way. */
sl_status sl__e2b_exchange(struct sl__http_response *out, const struct sl__e2b_api *api,
                           struct sl__e2b_request request, sl_deadline deadline, sl_error *err);

#endif
