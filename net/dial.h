/* Connecting sockets. Both calls wait, and fail as sl__conn_open_unix() and _tcp() do. */
#ifndef SL_NET_DIAL_H
#define SL_NET_DIAL_H

#include "net/dns.h"
#include "runtime/socket.h"

sl_status sl__dial_unix(struct sl__socket **out, const char *path, sl_deadline deadline,
                        sl_error *err);

/* Tries each of the host's addresses in turn. */
sl_status sl__dial_tcp(struct sl__socket **out, struct sl__dns *dns,
                       const struct sl__endpoint *endpoint, sl_deadline deadline, sl_error *err);

#endif
