/* Which servers a sandbox may reach. Nothing here does I/O or allocates.
 *
 * A list ends with NULL. Each item is a name, "*." and a name, or an address, with a ":port" or for
 * every port. Case and a final dot do not matter. */
#ifndef SL_NET_ALLOW_LIST_H
#define SL_NET_ALLOW_LIST_H

#include "net/url.h"

enum {
    SL_MOST_ALLOWED_HOSTS = 1000
};

/* Parse "host[:port]" and drop the name's final dot. An absent port is 0. */
bool sl__authority_parse(struct sl__endpoint *out, sl_bytes text);

/* SL_EINVAL for a malformed item, which matches nothing, and SL_ELIMIT for too many. */
sl_status sl__allow_list_check(const char *const *list, sl_error *err);

/* `server` comes from sl__authority_parse(). A port of 0 asks about any port. */
bool sl__allow_list_names(const char *const *list, const struct sl__endpoint *server);

/* Whether a listed name may lead to this address: it is public, or is listed itself, or is loopback
 * and "localhost" is listed. */
bool sl__allow_list_admits(const char *const *list, const struct sl__ip *address, uint16_t port);

struct sl__endpoint sl__endpoint_at(const struct sl__ip *address, uint16_t port);

#endif
