/* The bytes of a request's head. Nothing here does I/O. */
#ifndef SL_NET_HTTP_REQUEST_H
#define SL_NET_HTTP_REQUEST_H

#include "net/route.h"

/* A request whose target has been resolved. */
struct sl__http_plan {
    const struct sl__http_request *request;
    const char *method;
    const char *protocol; /* to upgrade to, or NULL */
    struct sl__route route;
    struct sl__buffer target; /* path and query */
};

/* Append the head to `out`, or refuse what could not be sent as it was meant. */
sl_status sl__http_format_head(struct sl__buffer *out, const struct sl__http_plan *plan,
                               sl_error *err);

#endif
