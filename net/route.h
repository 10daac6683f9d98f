/* The way to a server, and making a connection along it. */
#ifndef SL_NET_ROUTE_H
#define SL_NET_ROUTE_H

#include "net/proxy.h"
#include "net/reply.h"

/* Its pointers are borrowed from the client. */
struct sl__route {
    const char *unix_path; /* with this, `server` is only a name for the Host header */
    struct sl__endpoint server;
    struct sl__tls *tls;           /* NULL for plain HTTP */
    const struct sl__proxy *proxy; /* NULL for a direct connection */
    bool forwarded;                /* the proxy is given each request, rather than a CONNECT */
};

/* Whether a connection made for one will do for the other. */
bool sl__route_equal(const struct sl__route *a, const struct sl__route *b);

/* Waits. No failure is ambiguous. */
sl_status sl__route_connect(struct sl__conn **out, const struct sl__route *route,
                            struct sl__dns *dns, sl_deadline deadline, sl_error *err);

/* Wait for input, and pass it through sl__reply_feed() once. */
sl_status sl__receive_reply(sl_bytes *piece, struct sl__reply *reply, struct sl__conn *conn,
                            sl_deadline deadline, sl_error *err);

#endif
