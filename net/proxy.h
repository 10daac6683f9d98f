/* Which proxy, if any, the environment wants for a server. Nothing here does I/O. */
#ifndef SL_NET_PROXY_H
#define SL_NET_PROXY_H

#include "net/url.h"
#include "runtime/arena.h"

struct sl__proxy {
    const char *variable; /* the one that named it, or NULL if none did */
    bool usable;          /* a bad value matters only to the requests that would go through it */
    struct sl__endpoint endpoint;
    const char *authorization; /* the value for Proxy-Authorization, or NULL */
};

struct sl__proxies {
    struct sl__proxy plain;
    struct sl__proxy secure;
    const char *bypass;
};

/* The strings are put in `arena`, whose `failed` the caller checks. */
void sl__proxies_read(struct sl__proxies *out, struct sl__arena *arena, const char *const *env);

/* *out is NULL for a direct connection. A proxy that cannot be used is SL_EPROVIDER_CONFIG. */
sl_status sl__proxies_choose(const struct sl__proxy **out, const struct sl__proxies *proxies,
                             const struct sl__endpoint *server, bool secure, sl_error *err);

/* Whether a NO_PROXY list covers `server`. Its items lie between commas or spaces: "*", a name,
 * which covers its subdomains too, an address, either with a port, or a range such as 10.0.0.0/8.
 */
bool sl__proxy_bypassed(const char *list, const struct sl__endpoint *server);

#endif
