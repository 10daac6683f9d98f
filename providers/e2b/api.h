/* The client of E2B's control plane. 401 is SL_EAUTH_KEY, and a 429 for a full quota, of sandboxes
 * or of builds, is SL_EQUOTA. */
#ifndef SL_PROVIDERS_E2B_API_H
#define SL_PROVIDERS_E2B_API_H

#include "providers/api.h"

/* For sl__settings_read(). */
extern const struct sl__setting sl__e2b_settings[];

/* Does no I/O. `calls` is how many may be under way of each speed, or 0 for net/'s defaults.
 * The key goes in `strings`. The caller closes api->http whatever the result. */
sl_status sl__e2b_api_open(struct sl__api *api, const struct sl__settings *settings, size_t calls,
                           struct sl__arena *strings, sl_error *err);

#endif
