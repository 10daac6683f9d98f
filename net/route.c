#include "net/route.h"

#include "net/fault.h"

bool sl__route_equal(const struct sl__route *a, const struct sl__route *b)
{
    return a->unix_path == b->unix_path && a->tls == b->tls && a->proxy == b->proxy &&
           a->forwarded == b->forwarded && sl__endpoint_equal(&a->server, &b->server);
}

sl_status sl__receive_reply(sl_bytes *piece, struct sl__reply *reply, struct sl__conn *conn,
                            sl_deadline deadline, sl_error *err)
{
    sl_bytes input;
    sl_status rc = sl__conn_peek(&input, conn, deadline, err);
    size_t arrived = input.size;

    *piece = sl__text("");
    if (rc != SL_OK)
        return rc;
    rc = sl__reply_feed(piece, reply, &input, err);
    sl__conn_consume(conn, arrived - input.size);
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
}

static sl_status ask_for_tunnel(struct sl__conn *conn, const struct sl__route *route,
                                sl_deadline deadline, sl_error *err)
{
    struct sl__authority server = sl__endpoint_format(&route->server, 0);
    struct sl__buffer head = {0};

    sl__buffer_printf(&head, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", server.text, server.text);
    if (route->proxy->authorization)
        sl__buffer_printf(&head, "Proxy-Authorization: %s\r\n", route->proxy->authorization);

    sl_status rc = sl__explain(err, sl__buffer_puts(&head, "\r\n"));
    if (rc == SL_OK)
        rc = sl__conn_write(conn, sl__buffer_bytes(&head), deadline, err);
    sl__buffer_free(&head);
    return rc;
}

/* Whatever a proxy says to CONNECT, the server has seen nothing of the request. */
static sl_status check_tunnel(const struct sl__http_response *response, sl_error *err)
{
    int status = response->status;

    if (status / 100 == 2 || status == 429)
        return sl__http_check(response, sl__text(""), err);
    if (status == 407)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "it wants a valid user and password (407)");
    sl_fail(err, SL_ECONNECT, "it answered CONNECT with %d", status);
    return sl__with_fault(
        err, status >= 500 || status == 408 ? SL_FAULT_REJECTED : SL_FAULT_PERMANENT, SL_ECONNECT);
}

static sl_status open_tunnel(struct sl__conn *conn, const struct sl__route *route,
                             sl_deadline deadline, sl_error *err)
{
    struct sl__reply reply;
    sl_bytes piece;
    sl_status rc = ask_for_tunnel(conn, route, deadline, err);

    sl__reply_init(&reply, SL_REPLY_TO_CONNECT);
    while (rc == SL_OK && reply.phase == SL_REPLY_IN_HEAD)
        rc = sl__receive_reply(&piece, &reply, conn, deadline, err);
    rc = rc == SL_OK ? check_tunnel(&reply.response, err)
                     : sl__with_fault(err, SL_FAULT_REJECTED, rc);
    sl__http_response_free(&reply.response);
    return rc;
}

static sl_status connect_to_proxy(struct sl__conn **out, const struct sl__route *route,
                                  struct sl__dns *dns, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__conn_open_tcp(out, dns, &route->proxy->endpoint, deadline, err);

    if (rc == SL_OK && !route->forwarded)
        rc = open_tunnel(*out, route, deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "the proxy in %s", route->proxy->variable);
    return rc;
}

sl_status sl__route_connect(struct sl__conn **out, const struct sl__route *route,
                            struct sl__dns *dns, sl_deadline deadline, sl_error *err)
{
    sl_status rc = route->tls ? sl__tls_load(route->tls, deadline, err) : SL_OK;

    *out = NULL;
    if (rc != SL_OK)
        return rc;
    if (route->unix_path)
        rc = sl__conn_open_unix(out, route->unix_path, deadline, err);
    else if (route->proxy)
        rc = connect_to_proxy(out, route, dns, deadline, err);
    else
        rc = sl__conn_open_tcp(out, dns, &route->server, deadline, err);
    if (rc == SL_OK && route->tls)
        rc = sl__conn_start_tls(*out, route->tls, &route->server, deadline, err);
    if (rc != SL_OK) {
        sl__conn_close(*out);
        *out = NULL;
    }
    return sl__closed_as(err, SL_ECONNECT, rc);
}
