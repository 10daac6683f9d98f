#include "providers/kubernetes/client.h"

#include "net/ascii.h"
#include "net/fault.h"
#include "net/url.h"
#include "providers/cloud_values.h"
#include "providers/kubernetes/exec_plugin.h"

#include <time.h>
#include <unistd.h>

#define PAGE_SIZE_TEXT "250"

enum {
    TOKEN_FILE_MS = 60 * 1000,
    SHORTEST_LOGIN_MS = 10 * 1000, /* in case the plugin's clock and ours disagree */
    QUOTA_RACE_MS = 100,
    MOST_PAGES = 10000,
};

/* One set of credentials. It lives in the configuration's arena. */
struct sl__kube_login {
    struct sl__api api;
    const char *certificate; /* a plugin's, which `api.http` shows */
    sl_deadline expires;
    bool has_worked;
    struct sl__kube_login *earlier;
};

/* Admission answers 403 for several things, and only its words tell them apart. */
static void refine(const struct sl__http_response *response, sl_error *err)
{
    int status = response->status;

    if (status == 401) {
        sl__error_recode(err, SL_EAUTH_KEY);
        sl__error_suggest(err, "Check the kubeconfig's credentials with `kubectl get pods`.");
    } else if (status == 403 && sl__api_mentions(response, "exceeded quota")) {
        sl__error_recode(err, SL_EQUOTA);
        err->fault = SL_FAULT_RATE_LIMIT;
    } else if ((status == 403 && sl__api_mentions(response, "status unknown for quota")) ||
               (status == 409 && sl__api_mentions(response, "resourcequotas"))) {
        sl__error_recode(err, SL_ERATE_LIMIT);
        err->fault = SL_FAULT_RATE_LIMIT;
        err->retry_after_ms = QUOTA_RACE_MS;
    } else if (status == 410 ||
               (status == 403 && sl__api_mentions(response, "error looking up service account"))) {
        sl__error_recode(err, SL_EPROVIDER); /* a list has expired, or the namespace is new */
        err->fault = SL_FAULT_REJECTED;
    } else if (status == 403 && sl__api_mentions(response, " cannot ")) {
        sl__error_suggest(err, "Grant the role in docs/kubernetes.md.");
    } else if (status == 400 || status == 403 || status == 422) {
        sl__error_recode(err, SL_EPROVIDER_CONFIG);
    }
}

/* ---- Credentials ---- */

static sl_status open_http(struct sl__http **out, struct sl__kube_client *client,
                           const struct sl__value *granted, sl_error *err)
{
    struct sl__kubeconfig *config = &client->config;
    const char *proxy[] = {NULL, NULL};
    struct sl__http_opts opts = {
        .base_url = config->server,
        .tls = config->tls,
        .env = config->proxy_url ? proxy : (const char *const *)environ,
        .max_calls = client->cloud->terms.most_creating,
        .max_streams = client->cloud->terms.most_live + 1, /* the watch */
    };

    if (config->proxy_url &&
        !(proxy[0] = sl__arena_printf(&config->arena, "https_proxy=%s", config->proxy_url)))
        return sl__no_memory(err);
    if (*sl__member(granted, "clientCertificateData")) {
        opts.tls.cert_pem = sl__member(granted, "clientCertificateData");
        opts.tls.key_pem = sl__member(granted, "clientKeyData");
    }
    return sl__http_open(out, &opts, err);
}

/* `granted` is a plugin's answer, or NULL. A new certificate takes new connections. */
static sl_status adopt(struct sl__kube_client *client, const char *token,
                       const struct sl__value *granted, sl_deadline expires, sl_error *err)
{
    struct sl__arena *arena = &client->config.arena;
    struct sl__kube_login *earlier = client->login;
    struct sl__kube_login *login = sl__arena_alloc(arena, 1, sizeof *login);
    const char *header = *token ? sl__arena_printf(arena, "Bearer %s", token) : NULL;
    const char *certificate = sl__arena_string(arena, sl__member(granted, "clientCertificateData"));

    if (!login || !certificate || (*token && !header))
        return sl__no_memory(err);
    if (!sl__ascii_all_word(sl__text(token), "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"))
        return sl_fail(err, SL_EAUTH_KEY, "the token has a character that no token has");
    *login = (struct sl__kube_login){
        .api = {.credential = {"Authorization", header},
                .secret = header ? header + strlen("Bearer ") : NULL,
                .request_ms = client->cloud->request_ms,
                .refine = refine},
        .certificate = certificate,
        .expires = expires,
        .earlier = earlier,
    };

    sl_status rc = SL_OK;
    if (earlier && sl__same(earlier->certificate, certificate))
        login->api.http = earlier->api.http;
    else
        rc = open_http(&login->api.http, client, granted, err);
    if (rc == SL_OK)
        client->login = login;
    return rc;
}

static sl_status log_in_by_file(struct sl__kube_client *client, sl_error *err)
{
    struct sl__kube_login *login = client->login;
    struct sl__buffer token = {0};
    sl_status rc = sl__kubeconfig_read_word(&token, client->config.token_file, err);

    if (rc == SL_OK && login && login->expires && sl__same(login->api.secret, token.data))
        login->expires = sl_after_ms(TOKEN_FILE_MS);
    else if (rc == SL_OK)
        rc = adopt(client, token.data, NULL, sl_after_ms(TOKEN_FILE_MS), err);
    sl__buffer_free(&token);
    return rc;
}

static sl_deadline expiry_of(const struct sl__value *granted)
{
    int64_t when = sl__cloud_time(sl__member(granted, "expirationTimestamp"));
    int64_t left_ms = 1000 * (when - time(NULL));

    return when ? sl_after_ms((uint64_t)SL_MAX(left_ms, SHORTEST_LOGIN_MS)) : SL_FOREVER;
}

static sl_status log_in(struct sl__kube_client *client, sl_error *err)
{
    const struct sl__kubeconfig *config = &client->config;
    struct sl__json_reply granted;

    if (config->token_file)
        return log_in_by_file(client, err);
    if (config->token || !config->exec)
        return adopt(client, config->token ? config->token : "", NULL, SL_FOREVER, err);

    sl_status rc = sl__exec_plugin_run(&granted, config, err);
    if (rc == SL_OK)
        rc = adopt(client, sl__member(granted.value, "token"), granted.value,
                   expiry_of(granted.value), err);
    sl__arena_free(&granted.arena);
    return rc;
}

static bool is_logged_in(const struct sl__kube_client *client)
{
    return client->login && sl_now() < client->login->expires;
}

/* One task renews for all. What has worked before is taken to fail only for the moment. */
static sl_status current_login(struct sl__kube_login **out, struct sl__kube_client *client,
                               sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    if (!is_logged_in(client) &&
        (rc = sl__unsent(err, sl_semaphore_acquire(client->renewal, deadline))) == SL_OK) {
        if (!is_logged_in(client) && (rc = log_in(client, err)) != SL_OK)
            sl__error_classify(err, client->login ? SL_FAULT_REJECTED : SL_FAULT_PERMANENT);
        sl_semaphore_release(client->renewal);
    }
    *out = client->login;
    return rc;
}

/* Credentials that are refused after having worked have expired early, and may be replaced. */
static sl_status note_result(const struct sl__kube_client *client, struct sl__kube_login *login,
                             sl_status rc, sl_error *err)
{
    login->has_worked |= rc == SL_OK;
    if (rc != SL_EAUTH_KEY || !login->has_worked ||
        !(client->config.token_file || client->config.exec))
        return rc;
    login->expires = 0;
    sl__error_recode(err, SL_EAUTH_EXPIRED);
    return sl__with_fault(err, SL_FAULT_REJECTED, SL_EAUTH_EXPIRED);
}

sl_status sl__kube_client_open(struct sl__kube_client *client, const struct sl__cloud *cloud,
                               const struct sl__settings *settings, sl_error *err)
{
    *client = (struct sl__kube_client){.cloud = cloud};

    sl_status rc = sl__kubeconfig_load(&client->config, settings, err);
    return rc == SL_OK ? sl_semaphore_open(&client->renewal, 1, err) : rc;
}

void sl__kube_client_close(struct sl__kube_client *client)
{
    for (const struct sl__kube_login *login = client->login; login; login = login->earlier) {
        if (!login->earlier || login->earlier->api.http != login->api.http)
            sl__http_close(login->api.http);
    }
    sl_semaphore_close(client->renewal);
    sl__arena_free(&client->config.arena);
}

/* ---- Calls ---- */

sl_status sl__kube_call(struct sl__json_reply *out, struct sl__kube_client *client,
                        struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__kube_login *login;
    sl_status rc = current_login(&login, client, deadline, err);

    if (out)
        *out = (struct sl__json_reply){0};
    if (rc != SL_OK)
        return rc;
    return note_result(client, login, sl__api_call(out, &login->api, request, deadline, err), err);
}

/* `page` has the reply before this one, if there was one, and is replaced. */
static sl_status turn_page(struct sl__json_reply *page, struct sl__kube_client *client,
                           const char *list, sl_deadline deadline, sl_error *err)
{
    const char *next = sl__member(sl__value_get(page->value, "metadata"), "continue");
    struct sl__buffer target = {0};

    sl__buffer_puts(&target, list);
    sl__url_add_query(&target, "limit", PAGE_SIZE_TEXT);
    sl__url_add_query(&target, "continue", *next ? next : NULL);
    sl__arena_free(&page->arena);

    sl_status rc = sl__kube_call(
        page, client, (struct sl__api_request){.target = sl__api_target(&target)}, deadline, err);
    sl__buffer_free(&target);
    if (rc == SL_OK && !*sl__member(sl__value_get(page->value, "metadata"), "resourceVersion"))
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EPROTOCOL, "the server's reply is not a list"));
    return rc;
}

sl_status sl__kube_list(struct sl__buffer *version, struct sl__kube_client *client,
                        const char *target, sl__row_fn on_item, void *context, sl_deadline deadline,
                        sl_error *err)
{
    struct sl__json_reply page = {0};
    const struct sl__value *metadata = NULL;
    sl_status rc = target ? SL_OK : sl__no_memory(err);

    for (size_t pages = 0; rc == SL_OK && (!metadata || *sl__member(metadata, "continue"));
         pages++) {
        rc = pages < MOST_PAGES ? turn_page(&page, client, target, deadline, err)
                                : sl_fail(err, SL_EPROTOCOL, "the server's list never ends");
        metadata = sl__value_get(page.value, "metadata");
        SL_VALUE_EACH (item, sl__value_get(page.value, "items")) {
            if (rc == SL_OK)
                rc = on_item(context, item, NULL, err);
        }
    }
    if (rc == SL_OK && version) {
        sl__buffer_truncate(version, 0);
        rc = sl__explain(err, sl__buffer_puts(version, sl__member(metadata, "resourceVersion")));
    }
    sl__arena_free(&page.arena);
    return rc;
}

sl_status sl__kube_stream(struct sl__http_stream **out, struct sl__kube_client *client,
                          struct sl__api_request request, sl_error *err)
{
    struct sl__kube_login *login;
    sl_status rc = current_login(&login, client, SL_FOREVER, err);

    *out = NULL;
    if (rc != SL_OK)
        return rc;
    rc = sl__api_start(out, &login->api, request, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = sl__api_await(&login->api, *out, sl_after_ms(login->api.request_ms), err);
    return note_result(client, login, rc, err);
}

sl_status sl__kube_upgrade(struct sl__websocket **out, int *status, struct sl__kube_client *client,
                           const char *target, const char *protocol, sl_error *err)
{
    struct sl__http_response response;
    struct sl__kube_login *login = NULL;
    sl_status rc = target ? current_login(&login, client, SL_FOREVER, err) : sl__no_memory(err);

    *out = NULL;
    *status = 0;
    if (rc != SL_OK)
        return rc;

    const struct sl__api *api = &login->api;
    struct sl__websocket_request request = {target, api->credential, protocol, api->request_ms};
    rc = sl__websocket_open(out, &response, api->http, &request, sl_after_ms(api->request_ms), err);
    if (rc == SL_OK)
        rc = sl__api_check(api, &response, err);
    *status = response.status;
    sl__http_response_free(&response);
    return note_result(client, login, rc, err);
}
