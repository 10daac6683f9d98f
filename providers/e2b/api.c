#include "providers/e2b/api.h"

#include "runtime/error.h"

#include <strings.h>
#include <unistd.h>

const struct sl__setting sl__e2b_settings[] = {
    {"api_key", "E2B_API_KEY", .secret = true},
    {"domain", "E2B_DOMAIN", "e2b.app"},
    {"api_url", "E2B_API_URL"},
    {"sandbox_url", "E2B_SANDBOX_URL"},
    {"debug", "E2B_DEBUG", "false"},
    {"tls_ca", "SANDLOOP_E2B_TLS_CA"},
    {"request_timeout", "SANDLOOP_E2B_REQUEST_TIMEOUT", "20s"},
    {"outage_timeout", "SANDLOOP_E2B_OUTAGE_TIMEOUT", "2m"},
    {"lease", "SANDLOOP_E2B_LEASE", "5m"},
    {"landing_time", "SANDLOOP_E2B_LANDING_TIME", "70s"}, /* what E2B allows a request */
    {NULL},
};

/* A key that was pasted, or read from a file, often has white space around it. */
static sl_status read_key(struct sl__e2b_api *api, const char *given, sl_error *err)
{
    sl_bytes key = sl__text(given ? given + strspn(given, " \t\r\n") : "");

    while (key.size > 0 && strchr(" \t\r\n", key.data[key.size - 1]))
        key.size--;
    if (key.size == 0)
        return sl_fail(err, SL_EAUTH_MISSING, "api_key is not set: E2B_API_KEY supplies it");
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] <= ' ' || key.data[i] > '~')
            return sl_fail(err, SL_EAUTH_KEY,
                           "api_key (E2B_API_KEY) has a character that no key has");
    }
    api->key = sl__arena_bytes(&api->strings, key);
    return SL_OK;
}

sl_status sl__e2b_api_open(struct sl__e2b_api *api, const struct sl__settings *settings,
                           size_t calls, sl_error *err)
{
    struct sl__http_opts opts = {
        .base_url = sl__settings_get(settings, "api_url"),
        .tls.ca_file = sl__settings_get(settings, "tls_ca"),
        .env = (const char *const *)environ,
        .max_calls = calls,
        .max_streams = calls,
    };

    *api = (struct sl__e2b_api){0};
    /* To the SDKs it means that nothing is created, so ignoring it would cost its user money. */
    if (strcasecmp(sl__settings_get(settings, "debug"), "true") == 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "E2B_DEBUG is not supported: set E2B_API_URL and E2B_SANDBOX_URL instead");
    api->domain = sl__arena_string(&api->strings, sl__settings_get(settings, "domain"));
    if (api->domain && !opts.base_url)
        opts.base_url = sl__arena_printf(&api->strings, "https://api.%s", api->domain);

    sl_status rc = read_key(api, sl__settings_get(settings, "api_key"), err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&api->request_ms, settings, "request_timeout", err);
    if (rc == SL_OK)
        rc = api->strings.failed ? sl__no_memory(err) : sl__http_open(&api->http, &opts, err);
    return rc;
}

void sl__e2b_api_close(struct sl__e2b_api *api)
{
    sl__http_close(api->http);
    sl__arena_free(&api->strings);
    api->http = NULL;
}

static bool mentions(const struct sl__http_response *response, const char *words)
{
    return strstr(sl__buffer_bytes(&response->body).data, words) != NULL;
}

/* Only the words tell a full quota from a throttle at E2B's edge: neither has Retry-After. */
static sl_status refine(const struct sl__http_response *response, sl_status rc, sl_error *err)
{
    if (response->status == 401)
        rc = SL_EAUTH_KEY;
    else if (response->status == 429 && (mentions(response, "concurrent E2B sandboxes") ||
                                         mentions(response, "concurrent template builds")))
        rc = SL_EQUOTA;
    else if (response->status == 503 && (mentions(response, "sandbox_capacity_unavailable") ||
                                         mentions(response, "sandbox_no_compatible_node")))
        sl__error_classify(err, SL_FAULT_REJECTED);
    sl__error_recode(err, rc);
    return rc;
}

sl_status sl__e2b_exchange(struct sl__http_response *out, const struct sl__e2b_api *api,
                           struct sl__e2b_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_request plain = {
        .method = request.method,
        .target = request.target,
        .headers = SL_HTTP_HEADERS({"X-API-Key", api->key},
                                   {"Content-Type", request.json ? "application/json" : NULL}),
        .body = request.json ? sl__buffer_bytes(request.json) : (sl_bytes){0},
        .slow = request.slow,
    };
    sl_deadline patience = request.slow ? SL_FOREVER : sl_after_ms(api->request_ms);
    sl_status rc = request.target ? SL_OK : sl__no_memory(err);

    *out = (struct sl__http_response){0};
    if (rc == SL_OK && request.json)
        rc = sl__explain(err, request.json->status);
    if (rc == SL_OK)
        rc = sl__http_call(out, api->http, &plain, SL_MIN(deadline, patience), err);
    if (request.status)
        *request.status = out->status;
    if (rc != SL_OK)
        return rc;
    rc = sl__json_reply_check(out, api->key, err);
    return rc == SL_OK ? SL_OK : refine(out, rc, err);
}

sl_status sl__e2b_call(struct sl__json_reply *out, const struct sl__e2b_api *api,
                       struct sl__e2b_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response response;
    sl_status rc = sl__e2b_exchange(&response, api, request, deadline, err);

    if (out)
        *out = (struct sl__json_reply){0};
    if (out && rc == SL_OK)
        rc = sl__json_reply_parse(out, sl__buffer_bytes(&response.body), err);
    sl__http_response_free(&response);
    return rc;
}
