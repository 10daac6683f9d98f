/* The `e2b` provider. */
#include "providers/e2b/e2b.h"

#include "net/url.h"
#include "providers/builtin.h"
#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_PAGES = 10000,
};

static const char *const facts[] = {"isolation=virtual machine", NULL};

static void close_e2b(void *state)
{
    struct sl__e2b *e2b = state;

    sl__http_close(e2b->api.http);
    sl__http_close(e2b->envd);
    sl__buffer_free(&e2b->packed_guest);
    sl__arena_free(&e2b->strings);
    free(e2b);
}

static sl_status open_clients(struct sl__e2b *e2b, const struct sl__settings *settings,
                              sl_error *err)
{
    struct sl__http_opts envd = {
        .base_url = sl__settings_get(settings, "sandbox_url"),
        .tls.ca_file = sl__settings_get(settings, "tls_ca"),
        .env = (const char *const *)environ,
        .max_calls = e2b->cloud.terms.most_creating,
        .max_streams = e2b->cloud.terms.most_live,
    };
    sl_status rc =
        sl__e2b_api_open(&e2b->api, settings, e2b->cloud.terms.most_creating, &e2b->strings, err);

    e2b->has_sandbox_url = envd.base_url != NULL;
    e2b->domain = sl__arena_string(&e2b->strings, sl__settings_get(settings, "domain"));
    if (rc == SL_OK && !e2b->domain)
        rc = sl__no_memory(err);
    return rc == SL_OK ? sl__http_open(&e2b->envd, &envd, err) : rc;
}

static sl_status open_e2b(void **state, sl_provider_info *info, const struct sl__settings *settings,
                          sl_deadline deadline, sl_error *err)
{
    struct sl__e2b *e2b = calloc(1, sizeof *e2b);

    if (!e2b)
        return sl__no_memory(err);

    sl_status rc = sl__cloud_read(&e2b->cloud, settings, err);
    if (rc == SL_OK)
        rc = open_clients(e2b, settings, err);
    if (rc == SL_OK) /* this tries the key, and leaves a connection and a TLS session to reuse */
        rc = sl__api_call(NULL, &e2b->api, (struct sl__api_request){"GET", "/v2/sandboxes?limit=1"},
                          deadline, err);
    if (rc == SL_OK)
        rc = sl__pack_guest(&e2b->packed_guest, NULL, err);
    if (rc != SL_OK) {
        close_e2b(e2b);
        return rc;
    }
    info->default_jobs = SL__CLOUD_JOBS;
    info->facts = facts;
    *state = e2b;
    return SL_OK;
}

static sl_status visit_row(void *context, const struct sl__value *row,
                           struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    const struct sl__query *query = context;
    struct sl__e2b_id id;
    struct sl__record record = {
        .id = id.text,
        .state = sl__member(row, "state"),
        .created = sl__cloud_time(sl__member(row, "startedAt")),
    };

    if (!sl__labels_read(&record, sl__value_get(row, "metadata"), query))
        return SL_OK;

    sl_status rc = sl__e2b_take_id(&id, row, err);
    return rc == SL_OK ? query->visit(query->context, &record, err) : rc;
}

/* `page` has the reply before this one, if there was one, and is replaced. */
static sl_status list_page(struct sl__http_response *page, const struct sl__e2b *e2b,
                           const struct sl__query *query, sl_deadline deadline, sl_error *err)
{
    const char *value = query->token ? query->token : query->batch;
    struct sl__buffer target = {0};
    char filter[96];

    /* E2B unescapes the filter three times, which changes none of these characters. */
    snprintf(filter, sizeof filter, "%s=%s", query->token ? SL__LABEL_TOKEN : SL__LABEL_BATCH,
             value ? value : "");
    sl__buffer_puts(&target, "/v2/sandboxes");
    sl__url_add_query(&target, "metadata", value ? filter : NULL);
    sl__url_add_query(&target, "nextToken", sl__http_header(page, "X-Next-Token"));
    sl__http_response_free(page);

    struct sl__api_request request = {.target = sl__api_target(&target)};
    sl_status rc = sl__api_exchange(page, &e2b->api, request, deadline, err);
    if (rc == SL_OK)
        rc = sl__json_reply_rows(sl__buffer_bytes(&page->body), visit_row, (void *)query, err);
    sl__buffer_free(&target);
    return rc;
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    struct sl__http_response page = {0};
    sl_status rc = SL_OK;

    for (size_t pages = 0; rc == SL_OK; pages++) {
        const char *next = sl__http_header(&page, "X-Next-Token");

        if (pages > 0 && (!next || !*next))
            break;
        rc = pages < MOST_PAGES ? list_page(&page, state, query, deadline, err)
                                : sl_fail(err, SL_EPROTOCOL, "E2B's list of sandboxes never ends");
    }
    sl__http_response_free(&page);
    return rc;
}

/* To E2B a snapshot is a template. */
static sl_status remove_snapshot(void *state, const char *snapshot, sl_deadline deadline,
                                 sl_error *err)
{
    const struct sl__e2b *e2b = state;
    struct sl__buffer target = {0};

    sl__buffer_puts(&target, "/templates/");

    sl_status rc = sl__explain(err, sl__url_escape(&target, sl__text(snapshot)));
    if (rc == SL_OK)
        rc = sl__api_call(NULL, &e2b->api, (struct sl__api_request){"DELETE", target.data},
                          deadline, err);
    sl__buffer_free(&target);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

const struct sl__driver sl__e2b_driver = {
    .info = {"e2b", "Virtual machines on E2B",
             SL__CLOUD_CAPABILITIES | SL_CAN_PORTS | SL_CAN_SUSPEND},
    .settings = sl__e2b_settings,
    .options = sl__e2b_options,
    .advice_for = SL_CAN_LIMIT_MEMORY | SL_CAN_LIMIT_CPUS,
    .advice =
        "E2B sets CPU and memory in the template. Build one of that size with `sandloop "
        "template build`, name it with --image, and drop the limit (--set sandbox.memory=null).",
    .open = open_e2b,
    .close = close_e2b,
    .terms = sl__cloud_terms,
    .check = sl__e2b_check,
    .create = sl__e2b_create,
    .destroy = sl__e2b_destroy,
    .renew = sl__e2b_renew,
    .address = sl__e2b_address,
    .list = list,
    .remove = sl__e2b_remove,
    .pause = sl__e2b_pause,
    .resume = sl__e2b_resume,
    .snapshot = sl__e2b_snapshot,
    .remove_snapshot = remove_snapshot,
    .place = (const char *const[]){"domain", "api_url", "api_key", NULL},
    .let_go = sl__e2b_let_go,
    .suspend = sl__e2b_suspend,
    .revive = sl__e2b_revive,
};
