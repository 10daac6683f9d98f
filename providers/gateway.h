/* `network: {allow: [...]}` for a sandbox that has a guest and no network but loopback: an HTTP
 * proxy on the loop, at the host's end of the guest's tunnels. */
#ifndef SL_PROVIDERS_GATEWAY_H
#define SL_PROVIDERS_GATEWAY_H

#include "providers/channel.h"

/* For a driver's `check`. */
sl_status sl__gateway_check(const sl_sandbox_opts *opts, sl_error *err);

/* Does nothing unless `order` has an allow-list. Waits. The gateway ends with the channel, and
 * borrows `order` until then. */
sl_status sl__gateway_open(struct sl__channel *channel, const struct sl__order *order,
                           sl_deadline deadline, sl_error *err);

#endif
