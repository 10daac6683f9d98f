/* The client: its settings, and where each request goes. */
#include "net/http.h"

#include "net/fault.h"
#include "net/http_stream.h"
#include "runtime/pairs.h"

#include <stdlib.h>

struct sl__http {
    struct sl__arena arena;
    const char *unix_path;
    struct sl__url base; /* its scheme is empty if there is none */
    struct sl__proxies proxies;
    struct sl__tls *tls;
    struct sl__pool pool;
};

static sl_status parse_http_url(struct sl__url *out, const char *text, sl_error *err)
{
    sl_status rc = sl__url_parse(out, sl__text(text), err);

    if (rc == SL_OK && !sl__same(out->scheme, "http") && !sl__same(out->scheme, "https"))
        return sl_fail(err, SL_EINVAL, "bad URL: its scheme is %s, not http or https", out->scheme);
    if (rc == SL_OK && out->userinfo.size > 0)
        return sl_fail(err, SL_EINVAL, "bad URL: it may not have a user or a password");
    return rc;
}

static sl_status set_base(struct sl__http *http, const char *url, sl_error *err)
{
    static const char unix_scheme[] = "unix://";
    struct sl__url *base = &http->base;

    if (strncmp(url, unix_scheme, strlen(unix_scheme)) == 0) {
        http->unix_path = url + strlen(unix_scheme); /* as it is, like other clients of Docker */
        url = "http://localhost";
    }
    if (parse_http_url(base, url, err) != SL_OK)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s", err ? err->message : "");
    if (base->query.size > 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "bad URL: a service's address has no query");
    while (base->path.size > 0 && base->path.data[base->path.size - 1] == '/')
        base->path.size--;
    return SL_OK;
}

static sl_status configure(struct sl__http *http, const struct sl__http_opts *opts, sl_error *err)
{
    const char *base_url = sl__arena_string(&http->arena, opts->base_url);
    const char *roots = sl__pairs_get(opts->env, "SSL_CERT_FILE");
    struct sl__tls_opts tls = opts->tls;

    if (!tls.ca_file && roots && *roots)
        tls.ca_file = roots;
    sl__proxies_read(&http->proxies, &http->arena, opts->env);
    if (http->arena.failed)
        return sl__no_memory(err);

    sl_status rc = base_url ? set_base(http, base_url, err) : SL_OK;
    if (rc == SL_OK)
        rc = sl__tls_open(&http->tls, &tls, err);
    if (rc == SL_OK)
        rc = sl__pool_init(&http->pool, opts, err);
    return rc;
}

sl_status sl__http_open(struct sl__http **out, const struct sl__http_opts *opts, sl_error *err)
{
    struct sl__http *http = calloc(1, sizeof *http);
    sl_status rc = http ? configure(http, opts, err) : sl__no_memory(err);

    *out = rc == SL_OK ? http : NULL;
    if (rc != SL_OK)
        sl__http_close(http);
    return rc;
}

void sl__http_close(struct sl__http *http)
{
    if (!http)
        return;
    sl__pool_free(&http->pool);
    sl__tls_close(http->tls);
    sl__arena_free(&http->arena);
    free(http);
}

static sl_status route_to(struct sl__http_plan *plan, struct sl__http *http,
                          const struct sl__url *url, sl_error *err)
{
    struct sl__route *route = &plan->route;
    bool secure = sl__same(url->scheme, "https");

    route->server = url->endpoint;
    route->tls = secure ? http->tls : NULL;
    if (route->unix_path)
        return SL_OK;

    sl_status rc = sl__proxies_choose(&route->proxy, &http->proxies, &route->server, secure, err);
    /* Proxies often allow CONNECT to port 443 alone, but would not forward an upgrade. */
    route->forwarded = route->proxy && !secure && !plan->protocol;
    return rc;
}

static sl_status resolve(struct sl__http_plan *plan, struct sl__http *http, sl_error *err)
{
    const char *target = plan->request->target ? plan->request->target : "/";
    struct sl__url url = http->base;
    sl_bytes rest = sl__text(target);

    if (target[0] != '/') {
        sl_status rc = parse_http_url(&url, target, err);

        if (rc != SL_OK)
            return rc;
        if (url.path.size == 0)
            url.path = sl__text("/");
        rest = url.query;
    } else if (url.scheme[0]) {
        plan->route.unix_path = http->unix_path;
    } else {
        return sl_fail(err, SL_EINVAL, "a client without a base URL needs whole URLs");
    }
    sl__buffer_append(&plan->target, url.path.data, url.path.size);
    if (sl__buffer_append(&plan->target, rest.data, rest.size) != SL_OK)
        return sl__unsent(err, plan->target.status);
    return route_to(plan, http, &url, err);
}

static sl_status start(struct sl__http_stream **out, struct sl__http *http, struct sl__lane *lane,
                       const struct sl__http_request *request, const char *protocol,
                       sl_deadline deadline, sl_error *err)
{
    struct sl__http_plan plan = {
        .request = request,
        .method = request->method ? request->method : "GET",
        .protocol = protocol,
    };
    sl_status rc = resolve(&plan, http, err);

    *out = NULL;
    if (rc == SL_OK)
        rc = sl__http_stream_open(out, lane, &plan, deadline, err);
    sl__buffer_free(&plan.target);
    return rc;
}

sl_status sl__http_start(struct sl__http_stream **out, struct sl__http *http,
                         const struct sl__http_request *request, sl_deadline deadline,
                         sl_error *err)
{
    return start(out, http, &http->pool.streams, request, NULL, deadline, err);
}

sl_status sl__http_upgrade(struct sl__conn **out, struct sl__http_response *response,
                           struct sl__http *http, const struct sl__http_request *request,
                           const char *protocol, sl_deadline deadline, sl_error *err)
{
    struct sl__lane *lane = protocol || request->slow ? &http->pool.streams : &http->pool.calls;
    struct sl__http_stream *stream;

    *out = NULL;
    *response = (struct sl__http_response){0};
    if (request->upload != SL_UPLOAD_NONE)
        return sl_fail(err, SL_EINVAL, "only a stream can have an upload");

    sl_status rc = start(&stream, http, lane, request, protocol, deadline, err);
    return rc == SL_OK ? sl__http_stream_collect(response, out, stream, deadline, err) : rc;
}

sl_status sl__http_call(struct sl__http_response *out, struct sl__http *http,
                        const struct sl__http_request *request, sl_deadline deadline, sl_error *err)
{
    struct sl__conn *never_switched;

    return sl__http_upgrade(&never_switched, out, http, request, NULL, deadline, err);
}
