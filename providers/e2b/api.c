#include "providers/e2b/api.h"

#include "providers/cloud.h"
#include "runtime/error.h"

#include <strings.h>
#include <unistd.h>

const struct sl__setting sl__e2b_settings[] = {
    {"api_key", "E2B_API_KEY", .secret = true},
    {"domain", "E2B_DOMAIN", "e2b.app"},
    {"api_url", "E2B_API_URL"},
    {"sandbox_url", "E2B_SANDBOX_URL"},
    {"debug", "E2B_DEBUG", "false"},
    SL__CLOUD_SETTINGS("E2B", "70s"), /* what E2B allows a request */
    {NULL},
};

/* Only the words tell a full quota from a throttle at E2B's edge: neither has Retry-After. */
static void refine(const struct sl__http_response *response, sl_error *err)
{
    if (response->status == 401)
        sl__error_recode(err, SL_EAUTH_KEY);
    else if (response->status == 429 && (sl__api_mentions(response, "concurrent E2B sandboxes") ||
                                         sl__api_mentions(response, "concurrent template builds")))
        sl__error_recode(err, SL_EQUOTA);
    else if (response->status == 503 &&
             (sl__api_mentions(response, "sandbox_capacity_unavailable") ||
              sl__api_mentions(response, "sandbox_no_compatible_node")))
        sl__error_classify(err, SL_FAULT_REJECTED);
}

sl_status sl__e2b_api_open(struct sl__api *api, const struct sl__settings *settings, size_t calls,
                           struct sl__arena *strings, sl_error *err)
{
    struct sl__http_opts opts = {
        .base_url = sl__settings_get(settings, "api_url"),
        .tls.ca_file = sl__settings_get(settings, "tls_ca"),
        .env = (const char *const *)environ,
        .max_calls = calls,
        .max_streams = calls,
    };

    *api = (struct sl__api){.refine = refine};
    /* To the SDKs it means that nothing is created, so ignoring it would cost its user money. */
    if (strcasecmp(sl__settings_get(settings, "debug"), "true") == 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "E2B_DEBUG is not supported: set E2B_API_URL and E2B_SANDBOX_URL instead");
    if (!opts.base_url)
        opts.base_url =
            sl__arena_printf(strings, "https://api.%s", sl__settings_get(settings, "domain"));

    sl_status rc = sl__api_read_secret(&api->secret, settings, "api_key", strings, err);
    api->credential = (struct sl__http_header){"X-API-Key", api->secret};
    if (rc == SL_OK)
        rc = sl__settings_duration(&api->request_ms, settings, "request_timeout", err);
    if (rc == SL_OK)
        rc = strings->failed ? sl__no_memory(err) : sl__http_open(&api->http, &opts, err);
    return rc;
}
