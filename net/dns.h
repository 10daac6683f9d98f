/* A cache of names' addresses. Tasks that ask for the same name share one look-up. */
#ifndef SL_NET_DNS_H
#define SL_NET_DNS_H

#include "net/url.h"
#include "runtime/list.h"

/* A zeroed one is empty. */
struct sl__dns {
    struct sl__list entries; /* oldest first */
    size_t count;
};

struct sl__addresses {
    size_t count;
    struct sl__ip list[32];
};

/* Waits, unless `host` is an address or is cached. A waiter that gives up leaves the look-up
 * running for the others. Failures are not cached. */
sl_status sl__dns_resolve(struct sl__addresses *out, struct sl__dns *dns, const char *host,
                          sl_deadline deadline, sl_error *err);

/* List `address` first from now on, because it answered. */
void sl__dns_prefer(struct sl__dns *dns, const char *host, const struct sl__ip *address);

/* No task may be waiting on it. Does not wait: a look-up that is under way frees itself. */
void sl__dns_free(struct sl__dns *dns);

#endif
