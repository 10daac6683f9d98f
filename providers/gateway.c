#include "providers/gateway.h"

#include "net/allow_list.h"
#include "net/proxy_request.h"
#include "net/route.h"
#include "providers/tunnel.h"
#include "runtime/error.h"
#include "runtime/map.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HEAD_MS = 60 * 1000,
    CONNECT_MS = 30 * 1000,
    ADDRESS_MS = 5 * 1000,      /* for one that has others after it */
    PROXIED_LOOKUP_MS = 2000,   /* behind a proxy, there may be no name server that answers */
    HALF_CLOSED_MS = 60 * 1000, /* of silence from a server, once the command has no more to say */
    LINGER_MS = 5 * 1000,       /* for a command to finish sending, once it has had its answer */
    MOST_WARNINGS = 100,        /* of one subject, and subjects */
};

struct gateway {
    const char *const *allowed;
    struct sl__origin origin;
    struct sl__map warnings; /* how many each subject has had */
    struct sl__dns dns;
    struct sl__proxies proxies;
    struct sl__arena arena;
};

/* One connection of a command's. */
struct visit {
    struct gateway *gateway;
    struct sl__tunnel *tunnel;
    struct sl__proxy_request request;
    sl_bytes unread; /* from the tunnel */
    bool said_all;
    struct sl__conn *server;
};

/* ---- Reaching the server. What the list forbids is SL_EUNSUPPORTED. ---- */

static sl_status check_addresses(const struct visit *visit, const struct sl__addresses *addresses,
                                 sl_error *err)
{
    uint16_t port = visit->request.server.port;

    for (const struct sl__ip *ip = addresses->list; ip < addresses->list + addresses->count; ip++) {
        if (!sl__allow_list_admits(visit->gateway->allowed, ip, port))
            return sl_fail(err, SL_EUNSUPPORTED,
                           "it leads to %s, which is not public and not in network.allow",
                           sl__endpoint_at(ip, port).host);
    }
    return SL_OK;
}

/* By address, since a second look-up could give one that has not been checked. */
static sl_status connect_directly(struct visit *visit, sl_deadline deadline, sl_error *err)
{
    const struct sl__endpoint *server = &visit->request.server;
    struct sl__dns *dns = &visit->gateway->dns;
    struct sl__addresses addresses;
    sl_status rc = sl__dns_resolve(&addresses, dns, server->host, deadline, err);

    if (rc == SL_OK)
        rc = check_addresses(visit, &addresses, err);
    if (rc != SL_OK)
        return rc;
    for (size_t i = 0; i < addresses.count && !visit->server; i++) {
        struct sl__endpoint checked = sl__endpoint_at(&addresses.list[i], server->port);
        sl_deadline share = i + 1 < addresses.count ? sl_after_ms(ADDRESS_MS) : deadline;

        rc = sl__conn_open_tcp(&visit->server, dns, &checked, SL_MIN(share, deadline), err);
        if (rc == SL_OK)
            sl__dns_prefer(dns, server->host, &addresses.list[i]);
    }
    return rc;
}

/* A name that cannot be looked up from here is left to the proxy's own rules. */
static sl_status connect_by_proxy(struct visit *visit, const struct sl__proxy *proxy,
                                  sl_deadline deadline, sl_error *err)
{
    struct sl__route route = {
        .server = visit->request.server,
        .proxy = proxy,
        .forwarded = !visit->request.is_connect,
    };
    struct sl__dns *dns = &visit->gateway->dns;
    struct sl__addresses addresses;
    sl_status rc =
        sl__dns_resolve(&addresses, dns, route.server.host, sl_after_ms(PROXIED_LOOKUP_MS), err);

    if (rc == SL_OK)
        rc = check_addresses(visit, &addresses, err);
    else if (rc == SL_ECONNECT || rc == SL_ETIMEDOUT)
        rc = SL_OK;
    return rc == SL_OK ? sl__route_connect(&visit->server, &route, dns, deadline, err) : rc;
}

static sl_status send_head(struct visit *visit, const struct sl__proxy *proxy, sl_deadline deadline,
                           sl_error *err)
{
    struct sl__buffer head = {0};
    sl_status rc = sl__explain(err, sl__proxy_request_head(&head, &visit->request, proxy));

    if (rc == SL_OK)
        rc = sl__conn_write(visit->server, sl__buffer_bytes(&head), deadline, err);
    sl__buffer_free(&head);
    return rc;
}

static sl_status reach_server(struct visit *visit, sl_error *err)
{
    const struct sl__proxy_request *request = &visit->request;
    sl_deadline deadline = sl_after_ms(CONNECT_MS);
    const struct sl__proxy *proxy;

    if (!sl__allow_list_names(visit->gateway->allowed, &request->server))
        return sl_fail(err, SL_EUNSUPPORTED, "it is not in network.allow");

    sl_status rc = sl__proxies_choose(&proxy, &visit->gateway->proxies, &request->server,
                                      request->is_connect, err);
    if (rc == SL_OK)
        rc = proxy ? connect_by_proxy(visit, proxy, deadline, err)
                   : connect_directly(visit, deadline, err);
    if (rc != SL_OK)
        return rc;
    if (!request->is_connect)
        return send_head(visit, proxy, deadline, err);
    return sl__explain(
        err, sl__tunnel_write(visit->tunnel, sl__text("HTTP/1.1 200 OK\r\n\r\n"), deadline));
}

/* ---- Carrying bytes. A command has a time limit of its own, so it may be silent at will. ---- */

/* *body is what the server is to get of it. */
static sl_status hear_command(sl_bytes *body, struct visit *visit, sl_deadline deadline,
                              sl_error *err)
{
    sl_status rc =
        visit->unread.size ? SL_OK : sl__tunnel_read(&visit->unread, visit->tunnel, deadline);

    visit->said_all = rc == SL_OK && visit->unread.size == 0;
    if (rc != SL_OK || visit->said_all)
        return sl__explain(err, rc ? rc : SL_ECLOSED);
    return sl__proxy_request_feed(body, &visit->request, &visit->unread, err);
}

static sl_status carry_out(void *context, sl_error *err)
{
    struct visit *visit = context;
    bool server_listens = true; /* if it stops, its answer may say why */
    sl_bytes body;

    while (hear_command(&body, visit, SL_FOREVER, err) == SL_OK) {
        if (server_listens)
            server_listens = sl__conn_write(visit->server, body, SL_FOREVER, err) == SL_OK;
    }
    if (visit->said_all)
        sl__conn_shutdown(visit->server, sl_after_ms(LINGER_MS), err);
    else
        sl__conn_cut(visit->server);
    return SL_OK;
}

static sl_status carry_back(struct visit *visit, sl_error *err)
{
    for (;;) {
        bool half_closed = visit->said_all;
        sl_bytes bytes;
        sl_status rc = sl__conn_peek(&bytes, visit->server, sl_after_ms(HALF_CLOSED_MS), err);

        if (rc == SL_ETIMEDOUT && !half_closed)
            continue;
        if (rc == SL_OK)
            rc = sl__tunnel_write(visit->tunnel, bytes, SL_FOREVER);
        if (rc != SL_OK || bytes.size == 0)
            return rc;
        sl__conn_consume(visit->server, bytes.size);
    }
}

static void carry(struct visit *visit, sl_error *err)
{
    sl_scope *scope;

    if (sl_scope_open(&scope, err) != SL_OK)
        return;
    if (sl_scope_spawn(scope, carry_out, visit, err) == SL_OK && carry_back(visit, err) == SL_OK)
        sl_scope_wait(scope, sl_after_ms(LINGER_MS));
    sl_scope_cancel(scope);
    sl_scope_close(scope, err);
}

/* ---- Saying no ---- */

/* A program that tries one host again and again must not silence the news of the next. */
static void warn(struct gateway *gateway, const char *subject, const char *text)
{
    struct sl__map *warnings = &gateway->warnings;
    uint64_t *count = warnings->count < MOST_WARNINGS ? sl__map_put(warnings, sl__text(subject))
                                                      : sl__map_get(warnings, sl__text(subject));
    char key[sizeof "network." + sizeof(struct sl__authority)];

    snprintf(key, sizeof key, "network.%s", subject);
    if (count && (*count)++ < MOST_WARNINGS)
        sl__warn(&gateway->origin, key, "%s", text);
}

static void answer(struct visit *visit, const char *status, const char *text)
{
    sl_deadline deadline = sl_after_ms(HEAD_MS);
    struct sl__buffer reply = {0};
    sl_status rc = sl__buffer_printf(&reply,
                                     "HTTP/1.1 %s\r\nContent-Type: text/plain\r\n"
                                     "Connection: close\r\n\r\nsandloop: %s\n",
                                     status, text);

    if (rc == SL_OK)
        rc = sl__tunnel_write(visit->tunnel, sl__buffer_bytes(&reply), deadline);
    sl__buffer_free(&reply);
    if (rc == SL_OK)
        rc = sl__tunnel_write(visit->tunnel, (sl_bytes){0}, deadline);
    /* To close on a command that is still sending would show it a reset in place of the answer. */
    for (sl_bytes rest = {.size = 1}; rc == SL_OK && rest.size > 0;)
        rc = sl__tunnel_read(&rest, visit->tunnel, sl_after_ms(LINGER_MS));
}

/* Only the user is told why: the reason may name an address or a proxy on the host's network. */
static void turn_away(struct visit *visit, const char *subject, const sl_error *why)
{
    bool refused = why->status == SL_EUNSUPPORTED || !visit->request.server.port;
    char text[sizeof why->message + sizeof(struct sl__authority) + 64];
    int told = snprintf(text, sizeof text, "the sandbox %s %s",
                        refused ? "was refused" : "could not reach", subject);

    snprintf(text + told, sizeof text - (size_t)told, ": %s", why->message);
    warn(visit->gateway, subject, text);
    text[told] = '\0';
    answer(visit, refused ? "403 Forbidden" : "502 Bad Gateway", text);
}

static void serve(void *context, struct sl__tunnel *tunnel)
{
    struct visit visit = {.gateway = context, .tunnel = tunnel};
    sl_deadline deadline = sl_after_ms(HEAD_MS);
    sl_status rc = SL_OK;
    sl_error err;
    sl_bytes none;

    sl__proxy_request_init(&visit.request);
    while (rc == SL_OK && visit.request.phase == SL_REQUEST_IN_HEAD)
        rc = hear_command(&none, &visit, deadline, &err);

    if (rc == SL_EPROTOCOL || rc == SL_EUNSUPPORTED)
        turn_away(&visit, "a request", &err);
    else if (rc == SL_OK && reach_server(&visit, &err) == SL_OK)
        carry(&visit, &err);
    else if (rc == SL_OK && !sl_cancelled())
        turn_away(&visit, sl__endpoint_format(&visit.request.server, 0).text, &err);
    sl__conn_close(visit.server);
    sl__proxy_request_free(&visit.request);
}

/* ---- Opening ---- */

static void release(void *context)
{
    struct gateway *gateway = context;

    sl__map_free(&gateway->warnings);
    sl__dns_free(&gateway->dns);
    sl__arena_free(&gateway->arena);
    free(gateway);
}

/* A name of loopback means the sandbox itself, unless it is listed: then it means the host. */
static const char *own_names(struct gateway *gateway)
{
    static const struct sl__endpoint names[] = {{"localhost"}, {"127.0.0.1"}, {"::1"}};
    const char *list = "";

    for (size_t i = 0; list && i < SL_COUNT(names); i++) {
        if (!sl__allow_list_names(gateway->allowed, &names[i]))
            list =
                sl__arena_printf(&gateway->arena, "%s%s%s", list, *list ? "," : "", names[i].host);
    }
    return list;
}

sl_status sl__gateway_check(const sl_sandbox_opts *opts, sl_error *err)
{
    if (opts->network == SL_NETWORK_ALLOW && sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EUNSUPPORTED, "network.allow needs exec: guest");
    return sl__allow_list_check(opts->allow_hosts, err);
}

sl_status sl__gateway_open(struct sl__channel *channel, const struct sl__order *order,
                           sl_deadline deadline, sl_error *err)
{
    if (order->opts.network != SL_NETWORK_ALLOW)
        return SL_OK;

    struct gateway *gateway = calloc(1, sizeof *gateway);
    if (!gateway)
        return sl__no_memory(err);
    gateway->allowed = order->opts.allow_hosts;
    gateway->origin = (struct sl__origin){order->origin.sink, order->origin.attempt};
    sl__proxies_read(&gateway->proxies, &gateway->arena, (const char *const *)environ);

    struct sl__tunnel_server server = {serve, release, gateway, own_names(gateway)};
    if (gateway->arena.failed) {
        release(gateway);
        return sl__no_memory(err);
    }
    sl_status rc = sl__tunnels_open(channel, server, deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "open the sandbox's proxy port");
    return rc;
}
