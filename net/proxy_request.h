/* A request to a proxy, as the proxy reads it. It takes bytes and does no I/O. */
#ifndef SL_NET_PROXY_REQUEST_H
#define SL_NET_PROXY_REQUEST_H

#include "net/proxy.h"

#include <llhttp.h>

enum {
    SL_PROXY_REQUEST_MAX_HEAD = 64 * SL_KIB
};

enum sl__request_phase {
    SL_REQUEST_IN_HEAD,
    SL_REQUEST_IN_BODY, /* which after CONNECT is all that follows */
    SL_REQUEST_ENDED,
};

/* It must not move once it is initialised. */
struct sl__proxy_request {
    enum sl__request_phase phase;
    bool is_connect; /* this and the next are known after the head */
    struct sl__endpoint server;

    llhttp_t parser;
    size_t head_size;
    struct sl__buffer target;
    sl_bytes path; /* in `target`, with its query; it may lack its first "/" */
    struct sl__buffer headers;
    size_t header_at;
    bool drops_header;
};

void sl__proxy_request_init(struct sl__proxy_request *request);
void sl__proxy_request_free(struct sl__proxy_request *request);

/* Take bytes off the front of `input`, up to the end of the current phase. *body is those of them
 * that go on to the server as they are. Whatever follows the request is dropped, so that one
 * connection never carries a second that nobody has checked.
 * What is not HTTP is SL_EPROTOCOL, and a target that a proxy cannot serve SL_EUNSUPPORTED. */
sl_status sl__proxy_request_feed(sl_bytes *body, struct sl__proxy_request *request, sl_bytes *input,
                                 sl_error *err);

/* Append the head for the server or, if it is not NULL, for the next proxy. Not for CONNECT. */
sl_status sl__proxy_request_head(struct sl__buffer *out, const struct sl__proxy_request *request,
                                 const struct sl__proxy *next);

#endif
