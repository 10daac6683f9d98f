/* The `daytona` provider. */
#include "providers/daytona/daytona.h"

#include "net/ascii.h"
#include "net/url.h"
#include "providers/builtin.h"
#include "providers/labels.h"
#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LONGEST_RETRY_SECONDS = 3600
};

static const char *const facts[] = {"isolation=remote container", NULL};

static const struct sl__setting settings_table[] = {
    {"api_key", "DAYTONA_API_KEY", .secret = true},
    {"api_url", "DAYTONA_API_URL", "https://app.daytona.io/api"},
    {"target", "DAYTONA_TARGET"},
    SL__CLOUD_SETTINGS("DAYTONA", "70s"),
    {NULL},
};

/* Each limit has a Retry-After of its own. */
static void read_retry_after(const struct sl__http_response *response, sl_error *err)
{
    static const char *const names[] = {"Retry-After-sandbox-create",
                                        "Retry-After-sandbox-lifecycle",
                                        "Retry-After-authenticated", "Retry-After-anonymous"};

    for (size_t i = 0; i < SL_COUNT(names); i++) {
        const char *value = sl__http_header(response, names[i]);
        uint32_t seconds;

        if (value && sl__ascii_number(&seconds, sl__text(value), LONGEST_RETRY_SECONDS))
            err->retry_after_ms = SL_MAX(err->retry_after_ms, (uint64_t)seconds * 1000);
    }
}

/* Only the words tell a full quota, or a full region, from a bad request. */
static void refine(const struct sl__http_response *response, sl_error *err)
{
    if (response->status == 401) {
        sl__error_recode(err, SL_EAUTH_KEY);
    } else if (response->status == 429) {
        read_retry_after(response, err);
    } else if (sl__api_mentions(response, "Total ") &&
               sl__api_mentions(response, " limit exceeded")) {
        sl__error_recode(err, SL_EQUOTA);
        sl__error_classify(err, SL_FAULT_RATE_LIMIT);
    } else if (response->status == 409 || sl__api_mentions(response, "No available runners")) {
        sl__error_classify(err, SL_FAULT_REJECTED);
    }
}

static sl_status visit(const struct sl__query *query, const struct sl__value *sandbox,
                       sl_error *err)
{
    const char *state = sl__member(sandbox, "state");
    struct sl__cloud_id id;
    struct sl__record record = {
        .id = id.text,
        .state = sl__same(state, "started") ? "running" : state,
        .created = sl__cloud_time(sl__member(sandbox, "createdAt")),
    };

    if (sl__same(sl__member(sandbox, "desiredState"), "destroyed") ||
        !sl__labels_read(&record, sl__value_get(sandbox, "labels"), query))
        return SL_OK;

    sl_status rc = sl__cloud_take_id(&id, sandbox, "id", err);
    return rc == SL_OK ? query->visit(query->context, &record, err) : rc;
}

/* The list may not have a new sandbox yet, but its name finds it. */
static sl_status find(const struct sl__daytona *daytona, const struct sl__query *query,
                      sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply reply;
    sl_status rc =
        sl__daytona_get(&reply, daytona, sl__cloud_name(query->token).text, deadline, err);

    if (rc == SL_OK)
        rc = visit(query, reply.value, err);
    sl__arena_free(&reply.arena);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

static const char *next_cursor(const struct sl__value *page)
{
    return sl__member(page, "nextCursor");
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    const struct sl__daytona *daytona = state;
    struct sl__buffer target = {0};
    char labels[96];

    if (query->token)
        return find(daytona, query, deadline, err);
    snprintf(labels, sizeof labels, "{\"" SL__LABEL_BATCH "\":\"%s\"}",
             query->batch ? query->batch : "");
    sl__buffer_puts(&target, "/sandbox?limit=200&name=" SL__CLOUD_NAME_PREFIX);
    sl__url_add_query(&target, "labels", query->batch ? labels : NULL);

    struct sl__cloud_pages pages = {&daytona->api, target.data, "items", next_cursor, visit};
    sl_status rc =
        target.status ? sl__no_memory(err) : sl__cloud_list(&pages, query, deadline, err);
    sl__buffer_free(&target);
    return rc;
}

static void close_daytona(void *state)
{
    struct sl__daytona *daytona = state;

    sl__http_close(daytona->api.http);
    sl__arena_free(&daytona->strings);
    free(daytona);
}

static sl_status open_daytona(void **state, sl_provider_info *info,
                              const struct sl__settings *settings, sl_deadline deadline,
                              sl_error *err)
{
    struct sl__daytona *daytona = calloc(1, sizeof *daytona);

    if (!daytona)
        return sl__no_memory(err);
    daytona->api.refine = refine;
    daytona->is_plain = strncasecmp(sl__settings_get(settings, "api_url"), "http:", 5) == 0;
    daytona->target = sl__arena_string(&daytona->strings, sl__settings_get(settings, "target"));

    sl_status rc = sl__cloud_read(&daytona->cloud, settings, err);
    if (rc == SL_OK)
        rc = sl__api_read_secret(&daytona->api.secret, settings, "api_key", &daytona->strings, err);
    if (rc == SL_OK)
        rc = sl__cloud_connect(&daytona->api, &daytona->cloud, settings, &daytona->strings, err);
    if (rc == SL_OK) /* this tries the key */
        rc = sl__api_call(NULL, &daytona->api, (struct sl__api_request){"GET", "/sandbox?limit=1"},
                          deadline, err);
    if (rc != SL_OK) {
        close_daytona(daytona);
        return rc;
    }
    info->default_jobs = SL__CLOUD_JOBS;
    info->facts = facts;
    *state = daytona;
    return SL_OK;
}

const struct sl__driver sl__daytona_driver = {
    .info = {"daytona", "Sandboxes on Daytona", SL__CLOUD_CAPABILITIES | SL_CAN_LIMIT_CPUS},
    .settings = settings_table,
    .options = sl__daytona_options,
    .advice_for = SL_CAN_LIMIT_MEMORY | SL_CAN_LIMIT_DISK,
    .advice = "Daytona sizes a sandbox in whole GiB. Name an image, set sandbox.options.memory_gib "
              "or disk_gib, and drop the limit (--set sandbox.memory=null).",
    .open = open_daytona,
    .close = close_daytona,
    .terms = sl__cloud_terms,
    .check = sl__daytona_check,
    .create = sl__daytona_create,
    .destroy = sl__daytona_destroy,
    .renew = sl__daytona_renew,
    .list = list,
    .remove = sl__daytona_remove,
};
